export { PortError, type PortErrorFields, type PortErrorReason } from "./port-error.js"
