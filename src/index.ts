/**
 * The Promise API: build an operation from a request, then `run`, `step` or `plan` it on the ports that it needs.
 *
 * @module volguard
 */
export {
  act,
  done,
  formatSize,
  InvalidInputError,
  parseSize,
  refuse,
  toCondition,
  vclusterPreset,
  volumeStatus,
  wait
} from "@volguard/core"
export type {
  ClaimFillRequest,
  CloneVolumeRequest,
  Condition,
  CreateGroupRequest,
  CreateSnapshotRequest,
  CreateVolumeRequest,
  Decision,
  DeleteGroupRequest,
  DeleteSnapshotRequest,
  DeleteVolumeRequest,
  ExpandClaimRequest,
  ExpandCsiVolumeRequest,
  ExpandStatefulSetRequest,
  ExpandVolumeRequest,
  ExportVolumeRequest,
  Leftover,
  Outcome,
  RebuildRequest,
  RestoreVolumeRequest,
  Size
} from "@volguard/core"
export {
  cleanup,
  cloneClaim,
  cloneVolume,
  createGroup,
  createSnapshot,
  createVolume,
  deleteGroup,
  deleteSnapshot,
  deleteVolume,
  expandClaim,
  expandCsiVolume,
  expandStatefulSet,
  expandVolume,
  exportVolume,
  listLeftovers,
  mirrorStorageClasses,
  PortError,
  rebuildReplica,
  restoreClaim,
  restoreVolume
} from "@volguard/runtime"
export type {
  Cluster,
  CsiDriver,
  Journal,
  MirrorRequest,
  Operation,
  ProgressEvent,
  RunOptions,
  StepOptions,
  Store
} from "@volguard/runtime"
export * from "@volguard/runtime/promise"
export { openCluster, openStore, type EmbeddedStoreOptions, type OpenClusterOptions } from "./open.js"
