export type * from "./manager.js"
export { deviceManager } from "./device-manager.js"
