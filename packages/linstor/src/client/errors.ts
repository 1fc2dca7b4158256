import { PortError, type PortErrorFields } from "@volguard/runtime"
import { isRejection } from "@volguard/runtime/internal"
import { codeOf, errorsOf, RetCode, severityOf, type ApiCallRc, type Envelope } from "../wire/index.js"
import type { HttpReply, HttpRequest } from "./transport.js"

type Judgement = Pick<PortErrorFields, "reason" | "code" | "remedy">

const MAX_SERVER_TEXT = 1000

/** A server's words, on one line and of bounded length. */
const plain = (text: string): string =>
  text
    .slice(0, MAX_SERVER_TEXT)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()

const sentenceOf = ({ message, cause, details }: ApiCallRc): string =>
  [message, cause ?? details].flatMap((text) => plain(text ?? "") || []).join(": ")

const within = (code: number, first: number): boolean => code >= first && code < first + 100

/** Our own server answers every refusal with 409. These are no lost race: a fresh read would show nothing new. */
function isFirmRefusal({ ret_code, obj_refs }: ApiCallRc): boolean {
  const [ours, code] = [obj_refs?.VolguardCode, codeOf(ret_code)]
  return (
    ours !== undefined && (code === RetCode.Unknown || code === RetCode.InvalidLayerStack || ours === "NeededByCopy")
  )
}

/** LINSTOR gives most errors HTTP 500 and a code; blockstor gives an exact status and often no code. */
function judge(method: HttpRequest["method"], status: number, entry: ApiCallRc | undefined): Judgement {
  const code = entry && codeOf(entry.ret_code)
  if (status === 409 && entry && isFirmRefusal(entry)) return { reason: "Refused", code: "ControllerRejected" }
  if (status === 401 || status === 403) {
    const remedy = "Give a token or a client certificate that the controller accepts."
    return { reason: "Forbidden", code: "ControllerDenied", remedy }
  }
  if (status >= 300 && status < 400) {
    return { reason: "Failed", code: "ControllerRedirected", remedy: "Name the controller by its https:// address." }
  }
  if ([408, 429, 502, 503, 504].includes(status) || code === RetCode.NodeOffline || code === RetCode.NotUpToDate) {
    return { reason: "Unavailable", code: "ControllerBusy", remedy: "Check the controller and its satellites." }
  }
  // Without an envelope this is not the controller speaking, and even a 404 proves nothing.
  if (code === undefined) {
    return { reason: "Failed", code: "ControllerReplyMalformed", remedy: "Check that the URL names a controller." }
  }
  if (status === 507 || code === RetCode.NoSpace) {
    return { reason: "Failed", code: "NoSpace", remedy: "Make room in the storage pool, then repeat the request." }
  }
  if (status === 501 || code === RetCode.SnapshotsUnsupported) {
    return { reason: "Refused", code: "ControllerUnsupported", remedy: "Use a controller and pool that support it." }
  }
  if (code === RetCode.MasterKeyNotFound) {
    return { reason: "Refused", code: "ControllerLocked", remedy: "Enter the controller's master passphrase." }
  }
  const lacksPlace: number[] = [
    RetCode.TooFewNodes,
    RetCode.NodeNotFound,
    RetCode.PoolNotFound,
    RetCode.DefaultPoolNotFound
  ]
  if (lacksPlace.includes(code)) {
    const remedy = "Bring enough nodes with room online, then repeat the request."
    return { reason: "Failed", code: "ControllerCannotPlace", remedy }
  }
  if (status === 404 || within(code, 300)) return { reason: "NotFound" }
  if (status === 409 || within(code, 500) || code === RetCode.InUse) {
    return { reason: method === "POST" && code !== RetCode.InUse ? "AlreadyExists" : "Conflict" }
  }
  if ((status >= 400 && status < 500) || within(code, 200)) return { reason: "Invalid", code: "ControllerRejected" }
  return { reason: "Failed", code: "ControllerFailed", remedy: "Read the controller's error reports." }
}

/** The error that a reply stands for, whatever its HTTP status; `undefined` if it is a success. */
export function errorOf(request: HttpRequest, reply: HttpReply, envelope: Envelope): PortError | undefined {
  const { status, retryAfterMs } = reply
  const errors = errorsOf(envelope)
  if (status >= 200 && status < 300 && errors.length === 0) return undefined
  const first = errors[0] ?? envelope[0]
  const judgement = judge(request.method, status, first)
  // A refusal promises that nothing changed, and LINSTOR can commit first and fail on a satellite afterwards.
  const hasCommitted = errors.length > 0 && envelope.some(({ ret_code }) => severityOf(ret_code) === "success")
  const said = first ? sentenceOf(first) : `HTTP ${status}`
  return new PortError({
    ...judgement,
    ...(hasCommitted && isRejection(judgement) && { reason: "Failed" }),
    ...(first?.correction && { remedy: plain(first.correction) }),
    message: `The controller at ${reply.origin} answered ${request.method} /v1/${request.path} with: ${said}`,
    status,
    ...(retryAfterMs !== undefined && { retryAfterMs })
  })
}

export const malformedReply = (request: HttpRequest, reply: HttpReply, problem: string): PortError =>
  new PortError({
    reason: "Failed",
    code: "ControllerReplyMalformed",
    message: `The reply from ${reply.origin} to ${request.method} /v1/${request.path} is not LINSTOR's: ${problem}`,
    remedy: "Check that the URL names a controller.",
    status: reply.status
  })

export const conflict = (message: string): PortError => new PortError({ reason: "Conflict", message })

export const notFound = (message: string): PortError => new PortError({ reason: "NotFound", message })

export const alreadyExists = (message: string): PortError => new PortError({ reason: "AlreadyExists", message })
