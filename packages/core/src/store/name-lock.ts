import { isFields } from "../json/fields.js"
import { isText } from "../copy/stored.js"
import type { JournalRecord } from "../journal/record.js"
import { foldName } from "../names/name.js"
import { refuse, wait, type Json, type Refuse, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Leftover } from "../outcome/leftover.js"

/** How long a name's lock outlives a holder that has stopped renewing it. */
export const NAME_LOCK_TTL_MS = 15_000

/** A lease on one name of a store that has no conditional write. */
export interface NameLock {
  readonly holder: string
  readonly operation: string
  /** Epoch milliseconds. */
  readonly expiresAt: number
}

const FORMAT = 1

export const nameLockPrefix = (storeId: string): string => `store-lock/${storeId}/`
export const nameLockKey = (storeId: string, name: string): string => nameLockPrefix(storeId) + foldName(name)

export const nameLockValue = (holder: string, operation: string, now: number): Json => ({
  format: FORMAT,
  holder,
  operation,
  expiresAt: now + NAME_LOCK_TTL_MS
})

export function readNameLock({ value }: JournalRecord): NameLock | undefined {
  if (!isFields(value)) return undefined
  const { format, holder, operation, expiresAt } = value
  const valid = format === FORMAT && isText(holder) && isText(operation) && typeof expiresAt === "number"
  return valid ? { holder, operation, expiresAt } : undefined
}

/** Gives nothing if `holder` may take the lock: it is its own, or has run out. */
export function judgeNameLock(
  name: string,
  record: JournalRecord,
  holder: string,
  now: number
): Wait | Refuse | undefined {
  const lock = readNameLock(record)
  if (lock === undefined) {
    const message = `The journal's lock ${quoted(record.key)} is damaged, or of a newer format.`
    return refuse("UnreadableLock", message, "If a newer volguard wrote it, upgrade. Otherwise remove that record.")
  }
  if (lock.holder === holder || lock.expiresAt <= now) return undefined
  return wait("NameLocked", `Another runner's ${lock.operation} holds the lock on ${quoted(name)}.`, {
    retryAfterMs: 500
  })
}

export function nameLockLeftover(storeId: string, record: JournalRecord, now: number): Leftover | undefined {
  const lock = readNameLock(record)
  if (lock === undefined || lock.expiresAt > now) return undefined
  const locked = record.key.slice(nameLockPrefix(storeId).length)
  return {
    name: `store-lock/${locked}`,
    operation: lock.operation,
    message: `A runner died holding the lock on ${quoted(locked)}. It has run out, and blocks nothing.`,
    remedy: `Remove it with \`volguard cleanup store-lock/${locked}\`.`
  }
}
