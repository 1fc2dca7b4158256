export { CsiDriver } from "./port.js"
