export { journalPort, simulateJournal, type SimulatedJournal } from "./simulate.js"
