import type { Live, PersistentVolumeClaim, Pod, WorkloadLock } from "@volguard/core"
import {
  awaitLock,
  checksBeforeLock,
  claimNamesOf,
  condemnedClaims,
  epochMsOf,
  hasRebuildEnded,
  hasStartedAnew,
  isTerminating,
  judgeSameRebuild,
  pinnedVolumesAwaited,
  replicaOf,
  workloadKindOf,
  type ParsedRebuildRequest,
  type RebuildObservation,
  type RebuildRecord,
  type StoredRebuild
} from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import { observeLock } from "../locking/workload-lock.js"
import type { PortError } from "../ports/port-error.js"
import { both, getEach } from "../workloads/lookups.js"
import { readers } from "../workloads/readers.js"
import { findWorkload, getWorkload } from "./find-workload.js"
import { askHealth, withChecks, withSurroundings } from "./observe-checks.js"

type Observing = Effect.Effect<RebuildObservation, PortError>

const NOTHING = { claims: [], volumes: [], snapshots: [], classes: [], nodes: [] } as const

/** The volumes, claims and helper pod that the record names, each read after the one before. */
export const readRecordedObjects = (
  cluster: Cluster,
  namespace: string,
  record: RebuildRecord
): Effect.Effect<Pick<RebuildObservation, "volumes" | "claims" | "helperPod">, PortError> =>
  Effect.gen(function* () {
    const restored = record.claims.map(({ restored }) => restored?.name)
    const volumes = yield* getEach(cluster, readers.volumes, restored)
    const names = record.claims.flatMap(({ name, temporary }) => [name, temporary])
    const claims = yield* getEach(cluster, readers.claims, names, namespace)
    const [helperPod] = yield* getEach(cluster, readers.pods, [record.helperPod], namespace)
    return { volumes, claims, helperPod }
  })

/**
 * From the commit on, the order matters twice. A pod holds an old claim only if that claim is seen after the pod
 * is, and a pod is healthy on the new claims only if it is seen after the old ones have gone.
 */
const readReplica = (
  cluster: Cluster,
  namespace: string,
  record: RebuildRecord
): Effect.Effect<Pick<RebuildObservation, "volumes" | "claims" | "helperPod" | "pod">, PortError> =>
  Effect.gen(function* () {
    const readPod = readers.pods.get(cluster, record.pod.name, namespace)
    if (record.phase === "started") {
      const [objects, pod] = yield* both(readRecordedObjects(cluster, namespace, record), readPod)
      return { ...objects, pod }
    }
    const anyOld = (claims: readonly Live<PersistentVolumeClaim>[]): boolean =>
      condemnedClaims(record, claims).length > 0
    const first = yield* readRecordedObjects(cluster, namespace, record)
    const pod = yield* readPod
    if (!pod || pod.metadata.uid === record.pod.uid || !anyOld(first.claims)) return { ...first, pod }
    const second = yield* readRecordedObjects(cluster, namespace, record)
    return { ...second, pod: anyOld(second.claims) ? pod : yield* readPod }
  })

const observeNew = (cluster: Cluster, request: ParsedRebuildRequest): Observing =>
  Effect.gen(function* () {
    const { namespace, name } = request
    const pod = yield* readers.pods.get(cluster, name, namespace)
    const found = yield* findWorkload(cluster, request, pod)
    const replica = replicaOf(request, found)
    const [lock, claims] = yield* both(
      observeLock(configMapJournal(cluster, namespace), found.workloadName),
      getEach(cluster, readers.claims, replica?.claims.map((claim) => claim.name) ?? [], namespace)
    )
    const observed = { ...NOTHING, ...found, pod, lock, claims }
    if (!replica || awaitLock(lock)) return observed
    return yield* withChecks(cluster, request, replica, observed)
  })

/** Listing a namespace's pods is dear, so it is left until an old claim has outstayed the replica's pod. */
const findClaimUsers = (
  cluster: Cluster,
  { namespace, stallGraceMs }: ParsedRebuildRequest,
  claim: PersistentVolumeClaim
): Effect.Effect<readonly string[], PortError> =>
  Effect.gen(function* () {
    const deletedAt = epochMsOf(claim.metadata.deletionTimestamp) ?? Infinity
    if ((yield* Clock.currentTimeMillis) < deletedAt + stallGraceMs) return []
    const pods: readonly Pod[] = yield* readers.pods.list(cluster, { namespace })
    const holders = pods.filter((pod) => pod.spec.nodeName && claimNamesOf(pod).includes(claim.metadata.name))
    return holders.map(({ metadata }) => metadata.name)
  })

const withAftermath = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  record: RebuildRecord,
  observed: RebuildObservation
): Observing =>
  Effect.gen(function* () {
    const { pod, claims } = observed
    const [old] = condemnedClaims(record, claims)
    const forcible = request.allowForceDelete && pod && isTerminating(pod)
    const strandable = !old && pinnedVolumesAwaited(record, observed).length > 0
    const nodes = forcible || strandable ? yield* getEach(cluster, readers.nodes, [pod?.spec.nodeName]) : []
    if (old)
      return { ...observed, nodes, claimUsers: pod?.spec.nodeName ? [] : yield* findClaimUsers(cluster, request, old) }
    const reused = record.claims.flatMap(({ volume }) =>
      volume && claims.some(({ spec }) => spec.volumeName === volume.name) ? volume.name : []
    )
    const volumes = [...observed.volumes, ...(yield* getEach(cluster, readers.volumes, reused))]
    return {
      ...observed,
      nodes,
      volumes,
      healthyUids: yield* askHealth(request, hasStartedAnew(pod, record) ? [pod] : [])
    }
  })

const observeRecorded = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  stored: StoredRebuild,
  taken?: WorkloadLock
): Observing =>
  Effect.gen(function* () {
    const { namespace } = request
    const { record } = stored
    const base = { ...NOTHING, stored, workloadName: record.workload }
    const kind = workloadKindOf(request, record.workload)?.kind
    if (!kind || judgeSameRebuild(record, request)) return base

    const readLock = observeLock(configMapJournal(cluster, namespace), record.workload, record.lockToken)
    if (hasRebuildEnded(record)) {
      const names = record.claims.map(({ snapshot }) => snapshot?.name)
      return { ...base, lock: yield* readLock, snapshots: yield* getEach(cluster, readers.snapshots, names, namespace) }
    }
    const readRest = both(
      readReplica(cluster, namespace, record),
      getWorkload(cluster, kind, record.workload.name, namespace)
    )
    const [[objects, workload], lock] = taken ? [yield* readRest, taken] : yield* both(readRest, readLock)
    const observed = { ...base, lock, workload, ...objects }
    if (record.phase === "committed") return yield* withAftermath(cluster, request, record, observed)

    const replica = replicaOf(request, observed)
    const held = lock?.holder.token === record.lockToken
    if (!replica || (!held && (lock || !checksBeforeLock(record)))) return observed
    const restoring = held && record.claims.some(({ temporary, restored }) => temporary && !restored)
    return yield* (restoring ? withSurroundings : withChecks)(cluster, request, replica, observed)
  })

/** Reads all but the record, and the lock too unless it is given. */
export const observeRebuild = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  { stored, lock }: Pick<RebuildObservation, "stored" | "lock">
): Observing => (stored ? observeRecorded(cluster, request, stored, lock) : observeNew(cluster, request))
