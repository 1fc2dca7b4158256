export { validated } from "./define.js"
export { outcomeOfError } from "./drive.js"
export { fromPass, passOf, type Pass, type PassResult, type Session } from "./operation.js"
