import { refuse, type Refuse } from "../outcome/decision.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { formatSize, parseSize, type Size } from "../quantity/quantity.js"

/** The size to grow to, and optional limits that stop a slip such as `500Ti`. Growth cannot be undone. */
export interface Growth {
  readonly size: Size
  /** Refuses to grow anything beyond this. */
  readonly maxSize?: Size
  /** Refuses to grow anything to more than this many times its present size. */
  readonly maxGrowth?: number
}

/** A {@link Growth} that has been checked. */
export interface Goal {
  readonly sizeBytes: bigint
  readonly maxBytes?: bigint
  readonly maxGrowth?: number
}

export const GROWTH_FIELDS = ["size", "maxSize", "maxGrowth"] as const

const MAX_FACTOR = 1_000_000

export function parseGrowth({ size, maxSize, maxGrowth }: Growth): Goal {
  if (maxGrowth !== undefined && !(typeof maxGrowth === "number" && maxGrowth > 1 && maxGrowth <= MAX_FACTOR)) {
    throw new InvalidInputError(
      "InvalidGrowthLimit",
      `The growth limit ${quoted(String(maxGrowth))} is not a factor above 1 and up to ${MAX_FACTOR}.`,
      "Give a factor such as 1.5 or 4."
    )
  }
  return { sizeBytes: parseSize(size), maxBytes: maxSize === undefined ? undefined : parseSize(maxSize), maxGrowth }
}

/** Refuses growth beyond the goal's limits. `subject` starts a sentence, as in `Claim "data"`. */
export function judgeGrowth(goal: Goal, subject: string, currentBytes: bigint): Refuse | undefined {
  const { sizeBytes, maxBytes, maxGrowth } = goal
  const byFactor = maxGrowth && (currentBytes * BigInt(Math.round(maxGrowth * 1e6))) / 1_000_000n
  const limit = [maxBytes, byFactor].find((bytes) => typeof bytes === "bigint" && sizeBytes > bytes)
  if (typeof limit !== "bigint") return undefined
  return refuse(
    "GrowthLimitExceeded",
    `${subject} would grow from ${formatSize(currentBytes)} to ${formatSize(sizeBytes)}, ` +
      `past the limit of ${formatSize(limit)}.`,
    "Check the size, since a volume never shrinks again. If it is right, raise the limit."
  )
}
