import { resumeTable } from "./resume-table.js"

resumeTable(["DRBD", "STORAGE"])
