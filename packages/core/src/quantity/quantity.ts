import { InvalidInputError, quoted } from "../outcome/invalid-input.js"

/** A size as a caller may give it: bytes, or text such as `"1.5Gi"`, `"1e9"`, `"10GiB"` or `"10GB"`. */
export type Size = bigint | string

/** The largest size that Kubernetes, CSI and LINSTOR can all carry. */
export const MAX_SIZE_BYTES = 2n ** 63n - 1n

const MAX_LENGTH = 64
const MAX_EXPONENT = 64
const BINARY = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
const DECIMAL = ["k", "M", "G", "T", "P", "E"]
const FRACTIONAL = ["m", "u", "n"]
const EXAMPLES = "Write a size such as 10Gi, 1.5Ti, 10GB or 1e9."

interface Ratio {
  readonly numerator: bigint
  readonly denominator: bigint
}

const invalid = (text: string, problem: string, remedy = EXAMPLES): InvalidInputError =>
  new InvalidInputError("InvalidSize", `The size ${quoted(text)} ${problem}.`, remedy)

function split(text: string): { readonly digits: string; readonly suffix: string } {
  if (text.length > MAX_LENGTH) throw invalid(text, `is longer than ${MAX_LENGTH} characters`)
  const [, digits, suffix = ""] = /^\+?(\d+\.?\d*|\.\d+)(.*)$/s.exec(text) ?? []
  if (digits === undefined) throw invalid(text, text.startsWith("-") ? "is negative" : "does not start with a number")
  return { digits, suffix }
}

const powerOfTen = (exponent: number): Ratio => ({
  numerator: 10n ** BigInt(Math.max(exponent, 0)),
  denominator: 10n ** BigInt(Math.max(-exponent, 0))
})

function unitOf(text: string, suffix: string): Ratio {
  if (suffix === "") return powerOfTen(0)
  if (BINARY.includes(suffix)) return { numerator: 1024n ** BigInt(BINARY.indexOf(suffix) + 1), denominator: 1n }
  if (DECIMAL.includes(suffix)) return powerOfTen(3 * (DECIMAL.indexOf(suffix) + 1))
  if (FRACTIONAL.includes(suffix)) return powerOfTen(-3 * (FRACTIONAL.indexOf(suffix) + 1))
  if (!/^[eE][+-]?\d+$/.test(suffix)) throw invalid(text, "has an unknown unit")
  const exponent = Number(suffix.slice(1))
  if (Math.abs(exponent) > MAX_EXPONENT) throw invalid(text, `has an exponent beyond ${MAX_EXPONENT}`)
  return powerOfTen(exponent)
}

/** Rounds up to a whole byte, as Kubernetes does. */
function bytesOf(digits: string, unit: Ratio): bigint {
  const [whole = "", fraction = ""] = digits.split(".")
  const numerator = BigInt(whole + fraction) * unit.numerator
  const denominator = 10n ** BigInt(fraction.length) * unit.denominator
  return (numerator + denominator - 1n) / denominator
}

/**
 * Reads a quantity as the Kubernetes API writes it, such as `107374182400m`, into bytes, rounding up.
 *
 * @throws {@link InvalidInputError} if it is negative or not a quantity.
 */
export function parseQuantity(text: string): bigint {
  const { digits, suffix } = split(text)
  const bytes = bytesOf(digits, unitOf(text, suffix))
  return bytes > MAX_SIZE_BYTES ? MAX_SIZE_BYTES : bytes
}

function typedUnit(text: string, digits: string, typed: string): Ratio {
  const suffix = typed.replace(/^ /, "")
  const unit = suffix.replace(/^([KMGTPE]i|[kMGTPE]|)B$/, "$1")
  const prefix = /^([kmgtpe])i?b?$/i.exec(suffix)?.[1]?.toUpperCase()
  if (prefix !== undefined && !BINARY.includes(unit) && !DECIMAL.includes(unit)) {
    const decimal = prefix === "K" ? "k" : prefix
    throw invalid(
      text,
      suffix === "m" ? "is ambiguous: to Kubernetes, m means thousandths of a byte" : "is ambiguous",
      `Type ${digits}${prefix}i for powers of 1024, or ${digits}${decimal} for powers of 1000.`
    )
  }
  if (FRACTIONAL.includes(unit)) throw invalid(text, "counts fractions of a byte")
  return unitOf(text, unit)
}

/**
 * Reads a size that a person gave into exact bytes. A fraction of a byte is rounded up.
 *
 * @throws {@link InvalidInputError} if it is malformed, ambiguous (`10gb`, `100m`), zero or beyond 2^63 - 1.
 */
export function parseSize(size: Size): bigint {
  const text = String(size).trim()
  const { digits, suffix } = split(text)
  const bytes = bytesOf(digits, typedUnit(text, digits, suffix))
  if (bytes === 0n) throw invalid(text, "is zero")
  if (bytes > MAX_SIZE_BYTES) throw invalid(text, "is beyond 2^63 - 1 bytes", "Ask for less than 8Ei.")
  return bytes
}

/** Writes bytes as the shortest exact Kubernetes quantity, preferring a binary unit. */
export function formatSize(bytes: bigint): string {
  const exact = (base: bigint, units: readonly string[]): string[] =>
    units.flatMap((unit, index) => {
      const factor = base ** BigInt(index + 1)
      return bytes !== 0n && bytes % factor === 0n ? [`${bytes / factor}${unit}`] : []
    })
  return [...exact(1024n, BINARY), ...exact(1000n, DECIMAL)].reduce(
    (shortest, spelling) => (spelling.length < shortest.length ? spelling : shortest),
    String(bytes)
  )
}
