import type { JournalRecord, LockStep, WorkloadLock, WorkloadName } from "@volguard/core"
import { carriesToken, LOCK_KEY_PREFIX, lockKeyOf, quoted } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Journal } from "../journal/port.js"
import { PortError } from "../ports/port-error.js"
import { quickGuard } from "../workloads/quick-check.js"

const FORMAT = 1

const isLock = quickGuard(
  Schema.Struct({
    format: Schema.Literal(FORMAT),
    workload: Schema.Struct({ kind: Schema.String, name: Schema.String }),
    holder: Schema.Struct({
      operation: Schema.String,
      id: Schema.String,
      recordKey: Schema.String,
      token: Schema.String
    })
  })
)

function judge(
  journal: Journal,
  { key, value, version }: JournalRecord,
  ownToken?: string
): Effect.Effect<WorkloadLock, PortError> {
  if (!isLock(value)) {
    return new PortError({
      reason: "Refused",
      code: "UnreadableRecord",
      message: `The journal record ${quoted(key)} is not a lock of format ${FORMAT}.`,
      remedy: "If a newer volguard wrote it, upgrade. If it was edited, put back what it held."
    })
  }
  const { workload, holder } = value
  if (holder.token === ownToken) return Effect.succeed({ workload, holder, version, orphaned: false })
  // The record must be read after the lock: one read before it may predate the token.
  return Effect.map(journal.get(holder.recordKey), (record) => ({
    workload,
    holder,
    version,
    orphaned: !carriesToken(record, holder.token)
  }))
}

/** Reads a workload's lock. `ownToken`, from the caller's own record, saves a read when the lock is the caller's. */
export const observeLock = (
  journal: Journal,
  workload: WorkloadName,
  ownToken?: string
): Effect.Effect<WorkloadLock | undefined, PortError> =>
  Effect.flatMap(journal.get(lockKeyOf(workload)), (found) =>
    found ? judge(journal, found, ownToken) : Effect.succeed(undefined)
  )

export const listLocks = (journal: Journal): Effect.Effect<readonly WorkloadLock[], PortError> =>
  Effect.flatMap(journal.list(LOCK_KEY_PREFIX), (all) => Effect.forEach(all, (found) => judge(journal, found)))

export function performLockStep(journal: Journal, step: LockStep): Effect.Effect<unknown, PortError> {
  const { kind, name } = step.workload
  const key = lockKeyOf(step.workload)
  return step._tag === "TakeLock"
    ? journal.create(key, { format: FORMAT, workload: { kind, name }, holder: { ...step.holder } })
    : journal.remove(key, step.version)
}
