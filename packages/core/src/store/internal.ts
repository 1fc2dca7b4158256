export { definitionRef, snapshotRef } from "./writes.js"
export { decideCreation, needsOfCreation, parseCreation, shapeOfCreation, type CreationObservation } from "./create.js"
export { decideExport, parseExportRequest } from "./export.js"
export { decideGroup, decideGroupDeletion, parseGroupRequest } from "./groups.js"
export { snapshotLeftover, storeLeftovers, volumeLeftover } from "./leftovers.js"
export {
  judgeNameLock,
  NAME_LOCK_TTL_MS,
  nameLockKey,
  nameLockLeftover,
  nameLockPrefix,
  nameLockValue
} from "./name-lock.js"
export { predictCopy, predictDefinition } from "./predict.js"
export { judgeKey, judgeLayerSupport } from "./readiness.js"
export {
  decideSnapshotDeletion,
  decideVolumeDeletion,
  isSnapshotOf,
  type SnapshotDeletionObservation,
  type VolumeDeletionObservation
} from "./removal.js"
export { decideSnapshot, parseSnapshotRequest } from "./snapshots.js"
export { diskfulReplicas, judgeReadable, judgeUnfinished, volumeNotFound } from "./status.js"
