import { parseQuantity } from "@volguard/core"
import { badRequest } from "./api-error.js"

const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
const DECIMAL = ["", "k", "M", "G", "T", "P", "E"]
const LARGEST = 2n ** 63n - 1n

function inLargestUnit(bytes: bigint, base: bigint, units: readonly string[]): string {
  let power = 0
  let count = bytes
  while (count !== 0n && count % base === 0n && power < units.length - 1) [count, power] = [count / base, power + 1]
  return `${count}${units[power] ?? ""}`
}

/** A size as the API server rewrites it: `1024Mi` as `1Gi`, `0.1Gi` as `107374182400m`. */
export function canonicalQuantity(value: unknown): string {
  const text = String(value)
  if (/^[1-9]\d?Gi$/.test(text)) return text
  const [, digits, suffix = ""] = /^\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$/.exec(text) ?? []
  if (digits === undefined || text.length > 40) throw badRequest(`quantities must match the regular expression: ${text}`)
  if (/^([nu]|[eE][+-]?\d+)$/.test(suffix)) return text
  const [whole = "", fraction = ""] = digits.split(".")
  const binary = suffix.endsWith("i")
  const unit = binary ? 1024n ** BigInt(BINARY.indexOf(suffix)) * 1000n : 1000n ** BigInt(DECIMAL.indexOf(suffix) + 1)
  const scale = 10n ** BigInt(fraction.length)
  const thousandths = (BigInt(whole + fraction) * unit + scale - 1n) / scale
  if (thousandths % 1000n !== 0n) return `${thousandths}m`
  const bytes = thousandths / 1000n
  if (!binary) return inLargestUnit(bytes, 1000n, DECIMAL)
  return inLargestUnit(bytes > LARGEST ? LARGEST : bytes, 1024n, BINARY)
}

/** Negative, zero or positive as `a` is less than, equal to or more than `b`. */
export const compareSizes = (a: string, b: string): number => (a === b ? 0 : Number(parseQuantity(a) - parseQuantity(b)))
