export { expandClaim } from "./claim.js"
export { expandCsiVolume } from "./csi-volume.js"
export { expandStatefulSet } from "./stateful-set.js"
export { expandVolume } from "./store-volume.js"
