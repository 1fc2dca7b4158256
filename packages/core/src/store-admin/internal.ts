export {
  copyUnderWay,
  decideAbandonment,
  isFinalRefusal,
  isServedCopy,
  isUnfinishedCopy,
  judgeCloneProgress
} from "./copies.js"
export { decideDefinition, decideDefinitionChange, parseDefinitionRequest } from "./definitions.js"
export type { DefinitionObservation, DefinitionRequest } from "./definitions.js"
export { readGroupSettings, type PlacementFilter } from "./group-settings.js"
export {
  decideGroupChange,
  decideGroupDefinition,
  decideVolumeGroupAddition,
  decideVolumeGroupRemoval,
  parseGroupChange,
  type GroupRequest,
  type VolumeGroupRequest
} from "./groups.js"
export { parseKeyValuesName, parsePassphrase, parseVolumeNumber } from "./inputs.js"
export {
  decidePlacement as decideReplicaPlacement,
  needsOfPlacement,
  parsePlacementRequest,
  type PlacementRequest
} from "./placement.js"
export * from "./refusals.js"
export type { StackSupport } from "./stack-guard.js"
export type { AdminStep } from "./steps.js"
export {
  decideReplicaRemoval,
  decideVolumeAddition,
  decideVolumeEdit,
  decideVolumeRemoval,
  judgeShrink,
  parseVolumeRequest,
  type VolumeRequest as NumberedVolumeRequest
} from "./volumes.js"
