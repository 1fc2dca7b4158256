import { InvalidInputError } from "@volguard/core"
import { isInteger, parse, stringify } from "lossless-json"

export const MAX_JSON_DEPTH = 64

const QUOTE = 0x22
const BACKSLASH = 0x5c
/** A number of 16 digits or more, which a double may round. A match inside a string only costs speed. */
const LONG_NUMBER = /[:,[]\s*-?\d{16}/
const MAX_INT64_LENGTH = 20

function nestsTooDeep(text: string): boolean {
  let depth = 0
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at)
    if (char === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++
    } else if (char === 0x5b || char === 0x7b) {
      if (++depth > MAX_JSON_DEPTH) return true
    } else if (char === 0x5d || char === 0x7d) {
      depth--
    }
  }
  return false
}

const exactNumber = (digits: string): number | bigint =>
  isInteger(digits) && digits.length <= MAX_INT64_LENGTH && !Number.isSafeInteger(Number(digits))
    ? BigInt(digits)
    : Number(digits)

/** Like `JSON.parse`, but a 64-bit integer that a double cannot hold comes back as a `bigint`. */
export function parseJson(text: string): unknown {
  if (nestsTooDeep(text)) {
    throw new InvalidInputError("JsonTooDeep", `The JSON nests deeper than ${MAX_JSON_DEPTH} levels.`, "Flatten it.")
  }
  try {
    return LONG_NUMBER.test(text) ? parse(text, undefined, exactNumber) : JSON.parse(text)
  } catch {
    // The parser's own message quotes the text, which may hold a passphrase.
    throw new InvalidInputError("MalformedJson", "The body is not valid JSON.", "Send one JSON value, in UTF-8.")
  }
}

/** Like `JSON.stringify`, but writes a `bigint` with all its digits. Slower: use it where a `ret_code` can occur. */
export const stringifyJson = (value: unknown): string => stringify(value) ?? "null"
