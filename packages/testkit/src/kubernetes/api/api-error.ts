import { kinds, type Kind } from "@volguard/core"
import { PortError, type PortErrorFields, type PortErrorReason } from "@volguard/runtime"

/** A Kubernetes `Status` that reports a failure. */
export class ApiError extends Error {
  override readonly name = "ApiError"

  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
    readonly about: { readonly kind?: Kind; readonly name?: string; readonly fields?: readonly string[]
 readonly refusal?: Pick<PortErrorFields, "code" | "remedy"> } = {}
  ) {
    super(message)
  }
}

export const notFound = (kind: Kind, name: string): ApiError =>
  new ApiError(404, "NotFound", `${kind.plural} "${name}" not found`, { kind, name })

export const namespaceNotFound = (name: string): ApiError =>
  new ApiError(404, "NotFound", `namespaces "${name}" not found`, {
    kind: kinds.Namespace,
    name,
    refusal: { code: "NamespaceNotFound", remedy: "Create the namespace, or name another." }
  })

export const kindNotServed = (what: string): ApiError =>
  new ApiError(404, "NotFound", `the simulated cluster does not serve ${what}`, {
    refusal: { code: "KindNotServed", remedy: "Name the kind in the simulator's `kinds`." }
  })

export const conflict = (kind: Kind, name: string, cause: string): ApiError =>
  new ApiError(409, "Conflict", `Operation cannot be fulfilled on ${kind.plural} "${name}": ${cause}`, { kind, name })

export const forbidden = (kind: Kind, name: string, cause: string): ApiError =>
  new ApiError(403, "Forbidden", `${kind.plural} "${name}" is forbidden: ${cause}`, { kind, name })

export const badRequest = (message: string): ApiError => new ApiError(400, "BadRequest", message)

export function invalid(kind: Kind, name: string, fields: readonly string[], cause: string): ApiError {
  const message = `${kind.kind} "${name}" is invalid: ${fields.join(", ")}: ${cause}`
  return new ApiError(422, "Invalid", message, { kind, name, fields })
}

/** As the real adapter has it, a 404 means absence only where it is about the object that was asked for. */
function portReason({ status, reason, about }: ApiError): PortErrorReason {
  if (about.refusal) return "Refused"
  if (status === 409) return reason === "AlreadyExists" ? "AlreadyExists" : "Conflict"
  if (status === 404) return "NotFound"
  if (status === 410) return "Expired"
  if (status === 403) return "Forbidden"
  return status === 429 || status >= 500 ? "Unavailable" : "Invalid"
}

export const toPortError = (error: ApiError): PortError =>
  new PortError({
    reason: portReason(error),
    message: error.message,
    status: error.status,
    ...error.about.refusal,
    ...(error.about.fields && { fields: error.about.fields })
  })
