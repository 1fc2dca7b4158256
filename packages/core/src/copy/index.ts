export { decideCopy } from "./decide.js"
export type { CopyObservation, RemovalBlockers } from "./observation.js"
export { internalSnapshotName } from "./snapshot-marker.js"
