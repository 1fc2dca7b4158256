export { decideClaimExpansion } from "./claim/decide.js"
export type {
  ClaimExpansionObserved,
  ClaimRequestStep,
  ClaimSurroundings,
  ExpandClaimRequest,
  ResourceQuota,
  VolumeAttachment
} from "./claim/model.js"
export { decideCsiExpansion, type CsiExpansionObserved, type CsiExpansionStep } from "./csi/decide.js"
export { advanceCsiProgress, type CsiCallEvent, type CsiProgress } from "./csi/progress.js"
export type { CsiVolume, ExpandCsiVolumeRequest } from "./csi/request.js"
export type { Growth } from "./growth.js"
export type { ExpandStatefulSetRequest } from "./stateful-set/model.js"
export { decideVolumeExpansion, type ExpandVolumeRequest } from "./volume.js"
