import { formatSelector, kinds, parseSelector, type JournalRecord, type StatefulSet } from "@volguard/core"
import {
  claimsToGrow,
  needsNoSurvey,
  quoted,
  setRecordKey,
  setWorkload,
  type SetAndRecord,
  type SetGoal,
  type SetObserved,
  type StoredSetRecord
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Sighting } from "../cluster/await-change.js"
import type { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import { observeLock } from "../locking/workload-lock.js"
import { PortError } from "../ports/port-error.js"
import { readers } from "../workloads/readers.js"
import { attachmentSightings, observeSurroundings } from "./claim.js"
import { decodeRecord, SetRecordSchema } from "./schemas.js"

/** Names a StatefulSet. */
export interface SetName {
  readonly name: string
  readonly namespace: string
}

/** An observation, and what to watch for it to change. */
export type Watched<Observed> = Observed & { readonly sightings: readonly Sighting[] }

/** A record may bring back only the set that its key names. */
export function readSetRecord(found: JournalRecord, namespace: string): Effect.Effect<StoredSetRecord, PortError> {
  const ofThisSet = SetRecordSchema.pipe(
    Schema.filter(({ name, saved }) => {
      const metadata = saved?.set.metadata ?? { name, namespace }
      return found.key === setRecordKey(name) && metadata.name === name && metadata.namespace === namespace
    })
  )
  return Effect.map(decodeRecord(ofThisSet, found), (value) => ({ value, version: found.version }))
}

const MAX_REREADS = 5

export const NOTHING_AROUND = { claims: [], classes: [], quotas: [], volumes: [], attachments: [] }

/**
 * Reads the record and then the set, so that a saved manifest is never newer than the set that it is compared with.
 * A set that is missing may be in another runner's hands, so that is believed only if the record held still meanwhile.
 */
const readRecordAndSet = (
  cluster: Cluster,
  { name, namespace }: SetName
): Effect.Effect<Pick<SetAndRecord, "record" | "set">, PortError> =>
  Effect.gen(function* () {
    const getRecord = configMapJournal(cluster, namespace).get(setRecordKey(name))
    const getSet = readers.statefulSets.get(cluster, name, namespace)
    for (let attempt = 0; attempt < MAX_REREADS; attempt++) {
      const found = yield* getRecord
      const set = yield* getSet
      const standing = set !== undefined && set.metadata.deletionTimestamp === undefined
      if (!standing && (yield* getRecord)?.version !== found?.version) continue
      // With no record before or after, a whole expansion could have come and gone in between.
      if (!standing && !found && (yield* getSet)?.metadata.uid !== set?.metadata.uid) continue
      return { record: found && (yield* readSetRecord(found, namespace)), set }
    }
    return yield* new PortError({ reason: "Conflict", message: `StatefulSet ${quoted(name)} keeps changing.` })
  })

const podQueryOf = (set: StatefulSet, namespace: string): { namespace: string; labelSelector: string } => ({
  namespace,
  labelSelector: formatSelector(parseSelector(set.spec.selector))
})

/** Reads what it takes to leave a set in order. */
export const observeSetAndRecord = (
  cluster: Cluster,
  target: SetName
): Effect.Effect<Watched<SetAndRecord>, PortError> =>
  Effect.gen(function* () {
    const { name, namespace } = target
    const { record, set } = yield* readRecordAndSet(cluster, target)
    const lock = yield* observeLock(configMapJournal(cluster, namespace), setWorkload(name), record?.value.lockToken)
    // By name, since the pod that holds our finalizer must be found even if it has lost its labels.
    const stop = record?.value.stop
    const stopped = stop && (yield* readers.pods.get(cluster, stop.name, namespace))
    const sightings = [{ query: { kind: kinds.StatefulSet, namespace, name }, seen: [set] }]
    return { name, record, set, lock, pods: stopped ? [stopped] : [], sightings }
  })

export const observeSet = (cluster: Cluster, goal: SetGoal): Effect.Effect<Watched<SetObserved>, PortError> =>
  Effect.gen(function* () {
    const { namespace } = goal
    const base = yield* observeSetAndRecord(cluster, goal)
    const set = base.set ?? base.record?.value.saved?.set
    // No list may delay the set's return, or stop it by failing.
    if (set === undefined || needsNoSurvey(goal, base)) return { ...base, ...NOTHING_AROUND }

    const claims = yield* readers.claims.list(cluster, { namespace })
    const podQuery = podQueryOf(set, namespace)
    const ownPods = yield* readers.pods.list(cluster, podQuery)
    const strayed = base.pods.filter((pod) => !ownPods.some(({ metadata }) => metadata.name === pod.metadata.name))
    const members = claimsToGrow(set, goal.template, claims)
    const around = yield* observeSurroundings(cluster, goal, members, [...ownPods, ...strayed])
    const sightings = [
      ...base.sightings,
      { query: { kind: kinds.PersistentVolumeClaim, namespace }, seen: claims },
      { query: { kind: kinds.Pod, ...podQuery }, seen: ownPods },
      ...attachmentSightings(around)
    ]
    return { ...base, ...around, claims, sightings }
  })
