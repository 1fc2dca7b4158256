import { GrpcStatus, grpcStatusName } from "@volguard/core/internal"
import { PortError, type PortErrorReason } from "../ports/port-error.js"

function reasonOf(status: number): PortErrorReason {
  switch (status) {
    case GrpcStatus.PERMISSION_DENIED:
    case GrpcStatus.UNAUTHENTICATED:
      return "Forbidden"
    case GrpcStatus.INVALID_ARGUMENT:
    case GrpcStatus.OUT_OF_RANGE:
      return "Invalid"
    // No read of ours lies behind a CSI call, so looking again would not help.
    case GrpcStatus.NOT_FOUND:
    case GrpcStatus.FAILED_PRECONDITION:
    case GrpcStatus.UNIMPLEMENTED:
      return "Refused"
    default:
      return "Unavailable"
  }
}

/** The port's error for a gRPC status. `call` names the method and, if there is one, the volume. */
export const csiError = (call: string, status: number, detail: string): PortError =>
  new PortError({ reason: reasonOf(status), status, message: `${call} gave ${grpcStatusName(status)}: ${detail}` })
