import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { isNode, LineCounter, parseDocument, visit, type Document } from "yaml"
import { Kubeconfig } from "./schema.js"

export const MAX_KUBECONFIG_BYTES = 16 * 1024 * 1024

/** One parsed kubeconfig, which can still point at its own lines. */
export interface KubeconfigFile {
  readonly path: string
  readonly content: Kubeconfig
  /** An error at the line of `field`, or of the nearest parent that the file has. It never quotes the file. */
  errorAt(field: readonly PropertyKey[], problem: string, remedy?: string): InvalidInputError
}

const LISTS = ["clusters", "users", "contexts"] as const

function offsetOf(document: Document, field: readonly PropertyKey[]): number {
  for (let depth = field.length; depth > 0; depth--) {
    const node = document.getIn(field.slice(0, depth), true)
    if (isNode(node) && node.range) return node.range[0]
  }
  return 0
}

const fieldName = (field: readonly PropertyKey[]): string =>
  field
    .map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`))
    .join("")
    .slice(1)

/** Reads a kubeconfig's bytes: YAML or JSON, in UTF-8 or in the UTF-16 that PowerShell writes. */
export function parseKubeconfig(path: string, bytes: Uint8Array): KubeconfigFile {
  const lineCounter = new LineCounter()
  const errorAtOffset = (offset: number, problem: string, remedy = "Correct that line."): InvalidInputError =>
    new InvalidInputError(
      "InvalidKubeconfig",
      `The kubeconfig ${quoted(path)}, line ${Math.max(lineCounter.linePos(offset).line, 1)}: ${problem}.`,
      remedy
    )

  const text = new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes).replace(/\r\n?/g, "\n")
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true, logLevel: "error" })
  const [flaw] = document.errors
  // The parser's own message may quote a token.
  if (flaw) throw errorAtOffset(flaw.pos[0], `this is not valid YAML (${flaw.code.toLowerCase().replaceAll("_", " ")})`)
  // No field is a number, and a cluster may well be called 1234.
  visit(document, {
    Scalar: (_key, node) => void (typeof node.value === "number" && (node.value = node.source))
  })

  const errorAt: KubeconfigFile["errorAt"] = (field, problem, remedy) =>
    errorAtOffset(offsetOf(document, field), problem, remedy)
  const data = Either.getOrThrowWith(
    Either.try((): unknown => document.toJS()),
    () => errorAt([], "its YAML aliases cannot be resolved", "Write the aliased values out.")
  )
  const content = Either.getOrThrowWith(Schema.decodeUnknownEither(Kubeconfig)(data ?? {}), (error) => {
    const issue = ParseResult.ArrayFormatter.formatErrorSync(error).reduce((deepest, next) =>
      next.path.length > deepest.path.length ? next : deepest
    )
    if (issue.path.length === 0 || issue.path[0] === "kind") {
      return errorAt(issue.path, "this is not a kubeconfig", "Name a file of kind Config. If it is base64, decode it.")
    }
    return errorAt(
      issue.path,
      `${fieldName(issue.path)} ${issue._tag === "Missing" ? "is missing" : "has the wrong type"}`
    )
  })

  for (const list of LISTS) {
    const seen = new Set<string>()
    for (const [index, { name }] of (content[list] ?? []).entries()) {
      if (seen.has(name)) throw errorAt([list, index], `${list} has a second ${quoted(name)}`, "Remove or rename one.")
      seen.add(name)
    }
  }
  return { path, content, errorAt }
}
