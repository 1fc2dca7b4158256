export type { JournalRecord } from "./record.js"
