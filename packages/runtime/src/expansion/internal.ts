export { cleanupCsiExpansion, listCsiExpansionLeftovers } from "./csi-volume.js"
export { cleanupExpansion, listExpansionLeftovers } from "./stateful-set.js"
