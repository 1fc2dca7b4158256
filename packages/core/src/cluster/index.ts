export { kinds } from "./kinds.js"
export * from "./object.js"
