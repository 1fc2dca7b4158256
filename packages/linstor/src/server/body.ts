import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import * as Either from "effect/Either"
import type * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { parseJson } from "../wire/index.js"

const MAX_BODY_BYTES = 1024 * 1024

const tooLarge = (): InvalidInputError =>
  new InvalidInputError("BodyTooLarge", "The body is larger than 1 MiB.", "Send fewer or shorter properties at once.")

const malformed = (problem: string): InvalidInputError =>
  new InvalidInputError("MalformedRequest", `${problem}.`, "Send what LINSTOR's REST API describes for this route.")

/** Refuses a body by the length that it announces, without reading any of it. */
export function checkAnnouncedLength(request: Request): void {
  if (Number(request.headers.get("content-length")) > MAX_BODY_BYTES) throw tooLarge()
}

async function readText(request: Request): Promise<string> {
  const chunks: Uint8Array[] = []
  let length = 0
  const reader = (request.body as ReadableStream<Uint8Array> | null)?.getReader()
  try {
    for (let next = await reader?.read(); next?.value; next = await reader?.read()) {
      // The stream is left open: cancelling it would close the connection before the answer is out.
      if ((length += next.value.length) > MAX_BODY_BYTES) break
      chunks.push(next.value)
    }
    if (length <= MAX_BODY_BYTES) return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks))
  } catch {
    throw malformed("The body was cut short, or is not UTF-8")
  }
  throw tooLarge()
}

/** A parser or decoder would drop this key without a word. JSON may spell any of its characters as an escape. */
const namesPrototype = (text: string): boolean =>
  /"__proto__"\s*:/.test(text.replace(/\\u([\da-f]{4})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16))))

/** Names the field and never its value, which may be a passphrase. */
function problemOf(issue: ParseResult.ParseIssue, path: readonly PropertyKey[] = []): string {
  const field = path.length === 0 ? "The body" : `The field ${quoted(path.join("."))}`
  switch (issue._tag) {
    case "Pointer":
      return problemOf(issue.issue, path.concat(issue.path))
    case "Composite":
      return problemOf("_tag" in issue.issues ? issue.issues : issue.issues[0], path)
    case "Refinement":
    case "Transformation":
      return problemOf(issue.issue, path)
    case "Unexpected":
      return `${field} is unknown`
    case "Missing":
      return `${field} is missing`
    default:
      return `${field} has the wrong type, or is out of range`
  }
}

/** Reads a JSON body whatever its content type, since python-linstor sends none. An empty body is `{}`. */
export async function readBody<A, I>(request: Request, schema: Schema.Schema<A, I>): Promise<A> {
  const text = await readText(request)
  const json = text.trim() === "" ? {} : parseJson(text)
  if (namesPrototype(text)) throw malformed('The field "__proto__" is unknown')
  const decoded = Schema.decodeUnknownEither(schema)(json, { onExcessProperty: "error" })
  if (Either.isLeft(decoded)) throw malformed(problemOf(decoded.left.issue))
  return decoded.right
}

const carriesValue = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.values(value).some(carriesValue) : Boolean(value)

export const notImplemented = (what: string, remedy: string): InvalidInputError =>
  new InvalidInputError("NotImplemented", `This server does not implement ${what}.`, remedy)

/** Refuses fields that LINSTOR knows and this server cannot honour, if they carry a value. */
export function refuseFields<Body extends object>(body: Body, ...fields: readonly (keyof Body & string)[]): void {
  const field = fields.find((name) => carriesValue(body[name]))
  if (field === undefined) return
  throw notImplemented(`the field ${quoted(field)}, and will not ignore it`, "Leave the field out, or leave it empty.")
}

export function wholeNumber(what: string, text: string): number {
  if (/^\d{1,10}$/.test(text)) return Number(text)
  throw malformed(`The ${what} ${quoted(text)} is not a whole number`)
}
