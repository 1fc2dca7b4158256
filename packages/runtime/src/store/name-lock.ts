import type { JournalRecord, Wait } from "@volguard/core"
import { judgeNameLock, NAME_LOCK_TTL_MS, nameLockKey, nameLockValue, quoted } from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { Journal } from "../journal/port.js"
import { isStale, PortError } from "../ports/port-error.js"
import { Store } from "./port.js"

const RELEASE_TIMEOUT_MS = 2000

/** The journal that locks names, if the store needs one and the caller gave one. */
export const lockingJournal: Effect.Effect<Journal | undefined, never, Store> = Effect.flatMap(Store, (store) =>
  store.capabilities.conditionalWrites
    ? Effect.succeed(undefined)
    : Effect.map(Effect.serviceOption(Journal), Option.getOrUndefined)
)

/** One runner's lease on a name. Both parts do nothing where there is no {@link lockingJournal}. */
export interface NameLease {
  /** Takes it until the scope closes, or gives a wait. */
  readonly hold: Effect.Effect<Wait | undefined, PortError, Store | Scope.Scope>
  /** Renews it, and fails if it was lost. A runner that was paused for too long finds out here, before it writes. */
  readonly confirm: Effect.Effect<void, PortError>
}

export function nameLease(operation: string, name: string, holder: string): NameLease {
  const renewing = Effect.unsafeMakeSemaphore(1)
  let held: { readonly journal: Journal; readonly record: JournalRecord } | undefined

  const write = (journal: Journal, key: string, over: JournalRecord | undefined) =>
    Effect.gen(function* () {
      const value = nameLockValue(holder, operation, yield* Clock.currentTimeMillis)
      held = { journal, record: yield* over ? journal.replace(key, over.version, value) : journal.create(key, value) }
    })

  // Not reported as stale: the loop has to start a new pass, and take the lock again.
  const lost = new PortError({
    reason: "Unavailable",
    code: "LockLost",
    message: `The ${operation} lost its lock on ${quoted(name)}.`
  })

  const confirm = renewing
    .withPermits(1)(Effect.suspend(() => (held ? write(held.journal, held.record.key, held.record) : Effect.void)))
    .pipe(Effect.mapError((error) => (isStale(error) ? lost : error)))

  const release = Effect.suspend(() => {
    const last = held
    held = undefined
    return last ? last.journal.remove(last.record.key, last.record.version) : Effect.void
  }).pipe(Effect.interruptible, Effect.timeout(RELEASE_TIMEOUT_MS), Effect.ignore)

  const hold = Effect.gen(function* () {
    const journal = yield* lockingJournal
    if (journal === undefined) return undefined
    const key = nameLockKey((yield* Store).capabilities.id, name)
    const found = yield* journal.get(key)
    const verdict = found && judgeNameLock(name, found, holder, yield* Clock.currentTimeMillis)
    if (verdict?._tag === "Wait") return verdict
    if (verdict) {
      const { code, message, remedy } = verdict
      return yield* new PortError({ reason: "Refused", code, message, remedy })
    }
    yield* Effect.addFinalizer(() => release)
    yield* write(journal, key, found)
    yield* Effect.forkScoped(Effect.forever(Effect.delay(Effect.ignore(confirm), NAME_LOCK_TTL_MS / 3)))
    return undefined
  })

  return { hold, confirm }
}
