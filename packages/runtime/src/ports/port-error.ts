import * as Data from "effect/Data"

/**
 * What the loop does about an error:
 *
 * - `Conflict`, `AlreadyExists`, `NotFound`, `Expired`: the read behind the call is out of date. Look again.
 * - `Unavailable`: an outage or a lost reply, so a write may have landed or may still land. Back off and retry.
 * - `Failed`: worth repeating once someone has helped, as with a full disk. Ends the call as `failed`.
 * - `Forbidden`, `Invalid`, `Refused`: the backend said no and changed nothing. Ends the call as `refused`.
 */
export type PortErrorReason =
  "Conflict" | "AlreadyExists" | "NotFound" | "Expired" | "Unavailable" | "Failed" | "Forbidden" | "Invalid" | "Refused"

/** The fields of a {@link PortError}. None may hold a secret. */
export interface PortErrorFields {
  readonly reason: PortErrorReason
  /** Names the object and the cause. */
  readonly message: string
  /** The outcome's code, where one more exact than `reason` exists. */
  readonly code?: string
  readonly remedy?: string
  /** The backend's own number for the error: an HTTP status, a gRPC code or an exit status. */
  readonly status?: number
  /** The fields that the backend objected to. */
  readonly fields?: readonly string[]
  /** How long the backend asked to be left alone. */
  readonly retryAfterMs?: number
}

/** The one error that ports fail with. */
export class PortError extends Data.TaggedError("PortError")<PortErrorFields> {}

/** Whether the error only says that the read behind the call is out of date. */
export const isStale = ({ reason }: PortError): boolean =>
  reason === "Conflict" || reason === "AlreadyExists" || reason === "NotFound" || reason === "Expired"

/** Whether the backend said no and changed nothing. */
export const isRejection = ({ reason }: Pick<PortError, "reason">): boolean =>
  reason === "Forbidden" || reason === "Invalid" || reason === "Refused"

/** The message of anything thrown. */
export const messageOf = (cause: unknown): string => (cause instanceof Error ? cause.message : String(cause))
