export { decideLease, type LeaseCandidate, type LeaseStep } from "./decide.js"
