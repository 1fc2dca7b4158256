export { isStale, messageOf } from "./port-error.js"
