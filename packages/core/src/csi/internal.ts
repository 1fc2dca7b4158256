export { checkAccess, checkNodePath, checkRange, checkVolumeId } from "./arguments.js"
export { CSI_ACCESS_MODES, CSI_VOLUME_STATES } from "./model.js"
export { GrpcStatus, grpcStatusName } from "./status.js"
