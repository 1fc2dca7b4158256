import { PortError, type PortErrorFields } from "@volguard/runtime"
import { recordOf, textOf } from "./decode.js"

/** What a failure says, from its `metav1.Status` if it has one. */
export interface Failure {
  readonly status: number
  readonly reason?: string
  readonly message?: string
  /** The plural and name of the object that it is about. */
  readonly about: { readonly kind?: string; readonly name?: string }
  readonly causes: readonly { readonly reason?: string; readonly field?: string }[]
  readonly retryAfterMs?: number
}

const MAX_MESSAGE_LENGTH = 2000

function retryAfterMsOf(header: string | undefined, seconds: unknown): number | undefined {
  if (header === undefined) return typeof seconds === "number" ? seconds * 1000 : undefined
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()
  return Number.isFinite(ms) ? Math.max(ms, 0) : undefined
}

export function decodeFailure(status: number, body: unknown, retryAfter?: string): Failure {
  const { reason, message, details } = recordOf(body)
  const { kind, name, causes, retryAfterSeconds } = recordOf(details)
  return {
    status,
    reason: textOf(reason),
    message: textOf(message)?.slice(0, MAX_MESSAGE_LENGTH),
    about: { kind: textOf(kind), name: textOf(name) },
    causes: (Array.isArray(causes) ? causes : [])
      .map(recordOf)
      .map((cause) => ({ reason: textOf(cause.reason), field: textOf(cause.field) })),
    retryAfterMs: retryAfterMsOf(retryAfter, retryAfterSeconds)
  }
}

export const isBudgetRefusal = ({ status, causes }: Failure): boolean =>
  status === 429 && causes.some(({ reason }) => reason === "DisruptionBudget")

type Classification = Pick<PortErrorFields, "reason" | "code" | "remedy">

/** A 404 also comes from a gateway, or for a kind that is not installed. Neither says that an object is absent. */
function classifyNotFound({ reason, about }: Failure, name: string | undefined): Classification {
  if (reason === "NotFound" && name !== undefined && about.name === name) return { reason: "NotFound" }
  if (reason === "NotFound" && about.kind === "namespaces") {
    if (name !== undefined) return { reason: "NotFound" }
    return { reason: "Refused", code: "NamespaceNotFound", remedy: "Create the namespace, or name another." }
  }
  return { reason: "Refused", code: "KindNotServed", remedy: "Install the kind's CRD, or check the server's URL." }
}

function classify(failure: Failure, name: string | undefined): Classification {
  switch (failure.status) {
    case 401:
      return { reason: "Forbidden", code: "Unauthorized", remedy: "Renew the credentials in the kubeconfig." }
    case 403:
      return { reason: "Forbidden" }
    case 404:
      return classifyNotFound(failure, name)
    case 409:
      return { reason: failure.reason === "AlreadyExists" ? "AlreadyExists" : "Conflict" }
    case 410:
      return { reason: "Expired" }
    case 422:
      // How the server answers a patch whose UID is that of a replaced object.
      return { reason: failure.causes.some(({ field }) => field === "metadata.uid") ? "Conflict" : "Invalid" }
    case 408:
    case 429:
      return { reason: "Unavailable" }
    default:
      return { reason: failure.status >= 500 ? "Unavailable" : failure.status >= 400 ? "Invalid" : "Failed" }
  }
}

/** `name` is that of the stored object that the request addressed, if it addressed one. */
export function errorOf(failure: Failure, purpose: string, name?: string): PortError {
  const { status, retryAfterMs } = failure
  const fields = failure.causes.flatMap(({ field }) => field ?? [])
  const cause = (failure.message ?? `the server answered ${status}`).replace(/\.$/, "")
  return new PortError({
    ...classify(failure, name),
    message: `Cannot ${purpose}: ${cause}.`,
    status,
    ...(fields.length > 0 && { fields }),
    ...(retryAfterMs !== undefined && { retryAfterMs })
  })
}
