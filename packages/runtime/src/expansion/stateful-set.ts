import { refuse, type ExpandStatefulSetRequest, type Leftover } from "@volguard/core"
import {
  awayWarning,
  decideSetExpansion,
  decideWindDown,
  isAway,
  orphanedLockLeftover,
  parseNamespace,
  parseObjectName,
  parseSetGoal,
  predictSetStep,
  SET_RECORD_PREFIX,
  setExpansionLeftover,
  type SetAndRecord,
  type SetGoal,
  type SetObserved,
  type SetStep
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { awaitChange } from "../cluster/await-change.js"
import { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import { listLocks } from "../locking/workload-lock.js"
import { defineOperation, validated } from "../loop/define.js"
import { outcomeOfError } from "../loop/drive.js"
import { fromPass, passOf, type Operation, type Pass } from "../loop/operation.js"
import { PortError } from "../ports/port-error.js"
import { defineCleanup, nothingToClean } from "./cleanup.js"
import { NOTHING_AROUND, observeSet, observeSetAndRecord, readSetRecord, type Watched } from "./observe-set.js"
import { EVICTION_BLOCKED, performSetStep } from "./perform-set.js"

const changed = ({ sightings }: Watched<unknown>): Effect.Effect<void, PortError, Cluster> =>
  Effect.flatMap(Cluster, (cluster) => awaitChange(cluster, sightings))

function setbackOf(error: PortError): SetObserved["setback"] {
  if (error.code === EVICTION_BLOCKED) return "EvictionBlocked"
  const outcome = outcomeOfError(error, [])
  return outcome.outcome === "refused" ? refuse(outcome.code, outcome.message, outcome.remedy) : undefined
}

const withWarning = ({ reason, code, message, remedy, retryAfterMs }: PortError, warning: string): PortError =>
  new PortError({ reason, code, remedy, retryAfterMs, message: `${message.replace(/\.?$/, ".")} ${warning}` })

/** When the API server says no, that is decided on like any observation: the set must not be left deleted for it. */
const passFor =
  (goal: SetGoal): Pass<Cluster> =>
  (session) =>
    Effect.suspend(() => {
      let setback: SetObserved["setback"]
      let away = false
      const observe = Effect.flatMap(Cluster, (cluster): Effect.Effect<Watched<SetObserved>, PortError> =>
        // Winding down reads less, so that it works even if it was a read that was forbidden.
        typeof setback === "object"
          ? Effect.map(observeSetAndRecord(cluster, goal), (base) => ({ ...base, ...NOTHING_AROUND }))
          : observeSet(cluster, goal)
      )
      const operation = defineOperation<Watched<SetObserved>, SetStep, Cluster>({
        name: "expand",
        observe: Effect.map(observe, (observed) => {
          away = isAway(observed)
          return { ...observed, setback }
        }),
        decide: (observed, moment) => decideSetExpansion(goal, observed, moment),
        perform: (step) =>
          Effect.gen(function* () {
            away ||= step._tag === "DeleteSet"
            yield* performSetStep(yield* Cluster, goal, step)
            if (setback === "EvictionBlocked") setback = undefined
          }),
        predict(observed, step) {
          const next = predictSetStep(observed, step)
          return next && { ...next, sightings: [] }
        },
        changed
      })
      const attempt: ReturnType<Pass<Cluster>> = Effect.catchAll(passOf(operation)(session), (error) => {
        if (typeof setback === "object") return error
        setback = setbackOf(error)
        return setback === undefined ? error : attempt
      })
      return Effect.mapError(attempt, (error) => (away ? withWarning(error, awayWarning(goal.name)) : error))
    })

/**
 * Grows every claim of one of a StatefulSet's claim templates, and then the template, which Kubernetes allows only by
 * deleting the set and creating it again. No pod restarts, unless the request allows downtime.
 *
 * Safe to interrupt: the manifest is saved in a ConfigMap before the delete, and any later request or cleanup puts the
 * set back.
 */
export const expandStatefulSet = (request: ExpandStatefulSetRequest): Operation<Cluster> =>
  validated("expand", () => fromPass("expand", passFor(parseSetGoal(request))))

/** The expansions of StatefulSets in a namespace that have not ended, and the locks that have outlived theirs. */
export const listExpansionLeftovers = ({
  namespace
}: {
  readonly namespace: string
}): Effect.Effect<readonly Leftover[], PortError, Cluster> =>
  Effect.gen(function* () {
    const journal = configMapJournal(yield* Cluster, namespace)
    const records = yield* Effect.forEach(yield* journal.list(SET_RECORD_PREFIX), (found) =>
      readSetRecord(found, namespace)
    )
    const locks = (yield* listLocks(journal)).filter(
      ({ orphaned, holder }) => orphaned && holder.operation === "expand"
    )
    return [...records.map(({ value }) => setExpansionLeftover(value)), ...locks.map(orphanedLockLeftover)]
  })

/** Ends the expansion of a StatefulSet where it stands: puts the set back if it is deleted, and releases its lock. */
export const cleanupExpansion = (request: { readonly id: string; readonly namespace: string }): Operation<Cluster> =>
  validated("cleanup", () => {
    const { id } = request
    const namespace = parseNamespace(request.namespace)
    if (!id.startsWith(SET_RECORD_PREFIX))
      return fromPass("cleanup", () => Effect.succeed({ verdict: nothingToClean(id) }))
    const target = { name: parseObjectName("a StatefulSet", id.slice(SET_RECORD_PREFIX.length)), namespace }
    return defineCleanup<Watched<SetAndRecord>, SetStep, Cluster>(id, {
      observe: Effect.flatMap(Cluster, (cluster) => observeSetAndRecord(cluster, target)),
      decide: decideWindDown,
      perform: (step) => Effect.flatMap(Cluster, (cluster) => performSetStep(cluster, target, step)),
      changed
    })
  })
