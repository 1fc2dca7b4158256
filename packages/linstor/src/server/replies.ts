import { InvalidInputError, type Explanation, type Outcome, type Refuse } from "@volguard/core"
import { refuseMalformed, toOutcome } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import { outcomeOfError } from "@volguard/runtime/internal"
import { packRetCode, RetCode, stringifyJson, type Envelope, type RetCodeParts } from "../wire/index.js"
import { errorNumbers } from "./error-numbers.js"

export interface Reply {
  readonly status: number
  /** JSON. */
  readonly text: string
}

type Subject = NonNullable<RetCodeParts["subject"]>

/** Ends a route with an outcome other than the one that it was after. */
export class NotDone extends Error {
  constructor(readonly outcome: Outcome) {
    super(outcome.message)
  }
}

export const refused = (refusal: Refuse): NotDone => new NotDone(toOutcome(refusal, [], 0))

export const found = (value: unknown): Reply => ({ status: 200, text: JSON.stringify(value) })

/** For a body that holds a `ret_code`. */
export const reply = (status: number, body: unknown): Reply => ({ status, text: stringifyJson(body) })

export const envelopeOf = (
  parts: RetCodeParts,
  said: Partial<Explanation> & { readonly remedy?: string }
): Envelope => [
  {
    ret_code: packRetCode(parts),
    message: said.message,
    correction: said.remedy,
    obj_refs: said.code === undefined ? undefined : { VolguardCode: said.code }
  }
]

export const acknowledged = (status: number, code: number, message: string): Reply =>
  reply(status, envelopeOf({ severity: "success", code }, { message }))

export const warning = (subject: Subject, code: number, outcome: Outcome, status = 200): Reply =>
  reply(status, envelopeOf({ severity: "warning", code, subject }, outcome))

export const created = (subject: Subject, outcome: Outcome, status = 201): Reply =>
  reply(status, envelopeOf({ severity: "success", code: RetCode.Created, action: "create", subject }, outcome))

export const modified = (subject: Subject, outcome: Outcome): Reply =>
  reply(200, envelopeOf({ severity: "success", code: RetCode.Modified, action: "modify", subject }, outcome))

export const deleted = (subject: Subject, outcome: Outcome): Reply =>
  outcome.steps.length === 0
    ? warning(subject, RetCode.AlreadyAbsent, outcome)
    : reply(200, envelopeOf({ severity: "success", code: RetCode.Deleted, action: "delete", subject }, outcome))

export const isExpected = (error: unknown): boolean =>
  error instanceof NotDone || error instanceof InvalidInputError || error instanceof PortError

function outcomeOf(error: unknown): Outcome {
  if (error instanceof NotDone) return error.outcome
  if (error instanceof InvalidInputError) return toOutcome(refuseMalformed(error), [], 0)
  if (error instanceof PortError) return outcomeOfError(error, [])
  const message = "The server met an unexpected error, which its log describes."
  return { outcome: "failed", code: "InternalError", message, steps: [], retryAfterMs: 0 }
}

/** python-linstor reads any answer to a clone as the object, and golinstor reads any error as the bare envelope. */
const wantsCloneObject = ({ method, url, headers }: Request): boolean =>
  method === "POST" && /\/clone\/?(\?|$)/.test(url) && /^PythonLinstor\//.test(headers.get("user-agent") ?? "")

export function errorReply(error: unknown, request?: Request): Reply {
  const outcome = outcomeOf(error)
  const [status, code] = errorNumbers(outcome)
  const messages = envelopeOf({ severity: "error", code }, outcome)
  const asObject = request !== undefined && wantsCloneObject(request)
  return reply(status, asObject ? { location: "", source_name: "", clone_name: "", messages } : messages)
}

const EXTRA_HEADERS: Readonly<Record<number, Record<string, string>>> = {
  401: { "www-authenticate": "Bearer" },
  503: { "retry-after": "2" }
}

export const responseOf = ({ status, text }: Reply): Response =>
  new Response(text, {
    status,
    headers: {
      "content-type": "application/json",
      "content-length": String(Buffer.byteLength(text)),
      ...EXTRA_HEADERS[status]
    }
  })
