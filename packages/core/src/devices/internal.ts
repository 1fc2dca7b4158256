export { awaitsFormat } from "./bring-up.js"
export { decideDevice, deviceInUse, type DeviceGoal } from "./decide.js"
export { isInUse as isDeviceInUse, isUnfitted, usableBytesOf } from "./growth.js"
export { blockDepth, FILE_POOL, isFilesystem, recordOfCopy } from "./record.js"
export {
  backingBytesFor,
  drbdLayout,
  inWholeSectors,
  LUKS_HEADER_BYTES,
  roundUpTo,
  type DrbdLayout,
  type LayerCost
} from "./sizes.js"
export {
  decideAttach,
  decideDetach,
  parseAttachmentRequest,
  type AttachmentObservation,
  type AttachmentSighting,
  type AttachmentStep
} from "./attachment.js"
