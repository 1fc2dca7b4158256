export { configMapJournal } from "./config-map-journal.js"
export { Journal } from "./port.js"
