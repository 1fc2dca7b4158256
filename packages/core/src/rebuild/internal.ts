export { decideRebuildCleanup, rebuildLeftovers, type RebuildRemains } from "./cleanup.js"
export { checksBeforeLock, decideRebuild, judgeSameRebuild } from "./decide.js"
export { hasStartedAnew, peersAmong, peersToVet } from "./health.js"
export {
  condemnedClaims,
  replicaOf,
  workloadKindOf,
  type PeerClaims,
  type RebuildObservation,
  type StoredRebuild
} from "./observation.js"
export { templateClassName } from "./placement.js"
export { carryJournal, carryOver, predictRebuild } from "./predict.js"
export { hasRebuildEnded, REBUILD_KEY_PREFIX, REBUILD_LABEL, rebuildKeyOf, type RebuildRecord } from "./record.js"
export { asksForBackup, parseRebuildId, parseRebuildRequest, type ParsedRebuildRequest } from "./request.js"
export { InvalidRestorePodError, parseRestorePod } from "./restore-pod.js"
export { pinnedVolumesAwaited } from "./stalls.js"
export type { RebuildStep } from "./steps.js"
