import { PortError } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"

export const refusal = (fields: { code: string; message: string; remedy: string }): PortError =>
  new PortError({ reason: "Refused", ...fields })

export const failure = (fields: { code: string; message: string; remedy?: string; status?: number }): PortError =>
  new PortError({ reason: "Failed", ...fields })

export const noSpace = (cause: string): PortError =>
  failure({
    code: "NoSpace",
    message: `There is no room left: ${cause}.`,
    remedy: "Free some space and repeat the same request. No data was harmed."
  })

export const errnoOf = (cause: unknown): string | undefined =>
  cause instanceof Error && "code" in cause && typeof cause.code === "string" ? cause.code : undefined

/** Resolves to `undefined` if the path is not there. Any other error stays an error: unknown is not absent. */
export const unlessMissing = <A>(attempt: Promise<A>): Promise<A | undefined> =>
  attempt.catch((cause: unknown) => {
    if (errnoOf(cause) === "ENOENT") return undefined
    throw cause
  })

export function toPortError(cause: unknown): PortError {
  if (cause instanceof PortError) return cause
  const message = messageOf(cause)
  switch (errnoOf(cause)) {
    case "ENOSPC":
    case "EDQUOT":
      return noSpace(message)
    case "EFBIG":
      return refusal({
        code: "TooLargeForPool",
        message: `The filesystem cannot hold a file of that size: ${message}.`,
        remedy: "Ask for a smaller size, or use another pool."
      })
    case "EACCES":
    case "EPERM":
    case "EROFS":
      return refusal({
        code: "DeviceAccessDenied",
        message: `Access was denied: ${message}.`,
        remedy: "Run as a user who may write there."
      })
    default:
      return failure({ code: "DeviceError", message: `A device operation failed: ${message}.` })
  }
}
