export { cloneVolume, restoreVolume } from "./operations.js"
