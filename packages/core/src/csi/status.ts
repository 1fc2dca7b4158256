import type { CsiCall } from "./model.js"

/** gRPC's status codes. */
export const GrpcStatus = {
  CANCELLED: 1,
  UNKNOWN: 2,
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  ABORTED: 10,
  OUT_OF_RANGE: 11,
  UNIMPLEMENTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  DATA_LOSS: 15,
  UNAUTHENTICATED: 16
} as const

/** A code's name, or its number if gRPC defines none. */
export const grpcStatusName = (status: number): string =>
  Object.entries(GrpcStatus).find(([, number]) => number === status)?.[0] ?? `status ${status}`

/**
 * What a failed expansion call means:
 *
 * - `Retry`: it has ended, perhaps half done. Repeat it with backoff.
 * - `Wait`: it did nothing, and will work once the volume is released.
 * - `MayBeRunning`: it, or an earlier one, may yet take effect. Repeat it to learn the result.
 * - `Final`: it did nothing, and repeating it unchanged will not help.
 */
export type CsiErrorClass = "Retry" | "Wait" | "MayBeRunning" | "Final"

/** Classes the gRPC status of a failed call. `undefined` stands for a failure with no status, such as a lost reply. */
export function classifyCsiError(call: CsiCall, status: number | undefined): CsiErrorClass {
  switch (status) {
    case GrpcStatus.FAILED_PRECONDITION:
      // From the node it means that the filesystem cannot grow in this state, and the specification forbids a retry.
      return call === "ControllerExpandVolume" ? "Wait" : "Final"
    case GrpcStatus.INVALID_ARGUMENT:
    case GrpcStatus.NOT_FOUND:
    case GrpcStatus.PERMISSION_DENIED:
    case GrpcStatus.OUT_OF_RANGE:
    case GrpcStatus.UNIMPLEMENTED:
    case GrpcStatus.UNAUTHENTICATED:
      return "Final"
    case undefined:
    case GrpcStatus.CANCELLED:
    case GrpcStatus.DEADLINE_EXCEEDED:
    case GrpcStatus.RESOURCE_EXHAUSTED: // gRPC also gives this for a reply that is too large
    case GrpcStatus.ABORTED:
    case GrpcStatus.UNAVAILABLE:
      return "MayBeRunning"
    default:
      return "Retry"
  }
}
