export { quoted, refuseMalformed } from "./invalid-input.js"
export { toOutcome } from "./outcome.js"
