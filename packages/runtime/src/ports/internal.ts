export { isRejection, isStale, messageOf } from "./port-error.js"
