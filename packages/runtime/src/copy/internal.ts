export { restoreVolumeDefinitions, resumeCopy } from "./operations.js"
