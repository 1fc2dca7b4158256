export { csiError } from "./errors.js"
