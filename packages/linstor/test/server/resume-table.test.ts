import { resumeTable } from "./resume-table.js"

resumeTable(["STORAGE"])
