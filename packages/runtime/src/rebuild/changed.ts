import type { KubeObject, Pod } from "@volguard/core"
import { awaitLock, hasStartedAnew } from "@volguard/core/internal"
import type { ParsedRebuildRequest, RebuildObservation, RebuildRecord } from "@volguard/core/internal"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { awaitChange, type Sighting } from "../cluster/await-change.js"
import type { Cluster } from "../cluster/port.js"
import { firstOf } from "../loop/race.js"
import type { PortError } from "../ports/port-error.js"
import { sightingOf } from "../workloads/lookups.js"
import { readers } from "../workloads/readers.js"

/** The objects whose change can end the present wait. A wait for the lock has none, and goes by the clock. */
function rebuildSightings(
  { namespace, fromSnapshots }: ParsedRebuildRequest,
  observed: RebuildObservation
): Sighting[] {
  const record = observed.stored?.record
  if (awaitLock(observed.lock, record?.lockToken)) return []
  if (!record) {
    return Object.values(fromSnapshots ?? {}).map((name) =>
      sightingOf(readers.snapshots, name, observed.snapshots, namespace)
    )
  }
  const { claims, volumes, helperPod, pod } = observed
  const committed = record.phase === "committed"
  const podName = committed ? record.pod.name : record.helperPod
  return [
    ...(podName ? [sightingOf(readers.pods, podName, [pod, helperPod], namespace)] : []),
    ...record.claims.flatMap(({ name, temporary, restored }) => [
      sightingOf(readers.claims, committed ? name : (temporary ?? name), claims, namespace),
      ...(restored ? [sightingOf(readers.volumes, restored.name, volumes)] : [])
    ])
  ]
}

const awaitNewPod = (cluster: Cluster, namespace: string, record: RebuildRecord): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const query = readers.pods.ref(record.pod.name, namespace)
    // Not decoded: it only ends a wait, and the next observation is.
    const isUp = (pod: KubeObject): boolean => hasStartedAnew(pod as Pod, record)
    const { items, resourceVersion } = yield* cluster.list(query)
    if (items.some(isUp)) return
    const up = yield* Deferred.make<void>()
    const watch = cluster.watch(query, resourceVersion, (event) => {
      if (event.type !== "Bookmark" && isUp(event.object)) Deferred.unsafeDone(up, Effect.void)
    })
    yield* firstOf([Deferred.await(up), Effect.zipRight(watch, Effect.never)])
  })

/**
 * Ends when the present wait is worth judging again. Without a backup, the dozen writes that bring a pod back call for
 * nothing, so one watch sleeps through them, and stalls are found when the wait's timer ends it.
 */
export function awaitRebuildChange(
  cluster: Cluster,
  request: ParsedRebuildRequest,
  observed: RebuildObservation
): Effect.Effect<void, PortError> {
  const record = observed.stored?.record
  return record?.phase === "committed" && !record.helperPod && !hasStartedAnew(observed.pod, record)
    ? awaitNewPod(cluster, request.namespace, record)
    : awaitChange(cluster, rebuildSightings(request, observed))
}
