// One lock per workload. A lock counts only while its holder's record carries the same token:
//
//   1. write the record with a fresh `lockToken`    3. do the work
//   2. create the lock                              4. drop the token (or the record), then remove the lock
//
// A token is never used again, so a lock without one can never count again, and anyone may remove it. That covers a
// crash before the removal, and a create that lands after its operation has ended.
import type { JournalRecord } from "../journal/record.js"
import { act, wait, type Act, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Leftover } from "../outcome/leftover.js"

/** Names a workload within its namespace. Not by UID: an expansion deletes the set and makes it again. */
export interface WorkloadName {
  /** Such as `StatefulSet`. */
  readonly kind: string
  readonly name: string
}

/** The operation that holds a workload's lock. */
export interface LockHolder {
  /** `rebuild` or `expand`. */
  readonly operation: string
  /** The id that `cleanup` takes. */
  readonly id: string
  /** The key of the journal record whose top-level `lockToken` keeps the lock in force. */
  readonly recordKey: string
  readonly token: string
}

/** A workload's lock, as read from the journal. */
export interface WorkloadLock {
  readonly workload: WorkloadName
  readonly holder: LockHolder
  readonly version: string
  /** Its holder's record, read after the lock, no longer carries the token. */
  readonly orphaned: boolean
}

/** A write to a workload's lock. */
export type LockStep =
  | { readonly _tag: "TakeLock"; readonly workload: WorkloadName; readonly holder: LockHolder }
  | { readonly _tag: "ReleaseLock"; readonly workload: WorkloadName; readonly version: string }

export const LOCK_KEY_PREFIX = "lock/"

export const lockKeyOf = ({ kind, name }: WorkloadName): string => `${LOCK_KEY_PREFIX}${kind}/${name}`

export const describeWorkload = ({ kind, name }: WorkloadName): string => `${kind} ${quoted(name)}`

export function carriesToken(record: JournalRecord | undefined, token: string): boolean {
  const value = record?.value
  return typeof value === "object" && value !== null && "lockToken" in value && value.lockToken === token
}

/** The wait for a lock that is in force under any token but `ownToken`. Ask this before writing a first record. */
export function awaitLock(lock: WorkloadLock | undefined, ownToken?: string): Wait | undefined {
  if (lock === undefined || lock.orphaned || lock.holder.token === ownToken) return undefined
  const { operation, id } = lock.holder
  return wait(
    "WorkloadLocked",
    `${describeWorkload(lock.workload)} is locked by the ${operation} ${quoted(id)}, until that ends or is cleaned up.`,
    { details: { heldBy: { operation, id } } }
  )
}

/** Removes a lock that no longer counts, whoever took it. `undefined` if there is none such. */
export function decideUnlock(lock: WorkloadLock | undefined): Act<LockStep> | undefined {
  if (!lock?.orphaned) return undefined
  const { workload, version, holder } = lock
  return act(
    { _tag: "ReleaseLock", workload, version },
    `Release the lock of ${quoted(holder.id)} on ${describeWorkload(workload)}`
  )
}

/** The next move towards holding the lock, or `undefined` once it is held. The holder's record must exist already. */
export function decideLock(
  workload: WorkloadName,
  holder: LockHolder,
  lock: WorkloadLock | undefined
): Act<LockStep> | Wait | undefined {
  if (lock === undefined) return act({ _tag: "TakeLock", workload, holder }, `Lock ${describeWorkload(workload)}`)
  return decideUnlock(lock) ?? awaitLock(lock, holder.token)
}

/** The lock as a plan expects to find it after `step`. */
export const lockAfter = (step: LockStep): WorkloadLock | undefined =>
  step._tag === "TakeLock" ? { workload: step.workload, holder: step.holder, version: "", orphaned: false } : undefined

export const orphanedLockLeftover = ({ workload, holder }: WorkloadLock): Leftover => ({
  name: holder.id,
  operation: holder.operation,
  message: `The lock on ${describeWorkload(workload)} has outlived its operation. It blocks nothing.`,
  remedy: "Clean it up, or leave it for the next operation on that workload to remove."
})
