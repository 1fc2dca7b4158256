import { parseSelector } from "../selectors/parse.js"
import { matchesSelector } from "../selectors/selector.js"
import { conditionOf, controllerOf, epochMsOf, isTerminating, named } from "../workloads/objects.js"
import { claimNamesOf, isPodReady } from "../workloads/pods.js"
import type { Pod } from "../workloads/views.js"
import type { RebuildObservation, Scene } from "./observation.js"
import type { RebuildRecord } from "./record.js"
import type { ReplicaView } from "./workload-kind.js"

/** Whether the workload controls the pod, or would adopt it. */
export function belongsTo(pod: Pod, workload: RebuildObservation["workload"], replica: ReplicaView): boolean {
  const owner = controllerOf(pod)
  const controlled = !owner || owner.uid === workload?.metadata.uid || owner.kind === replica.podOwnerKind
  return controlled && matchesSelector(parseSelector(replica.selector), pod.metadata.labels)
}

/** The other replicas among `pods`. One that a scale-down is about to take is not among them. */
export function peersAmong<P extends Pod>(
  pods: readonly P[],
  workload: RebuildObservation["workload"],
  replica: ReplicaView
): P[] {
  const wanted = new Set(replica.peers)
  return pods.filter((pod) => wanted.has(pod.metadata.name) && belongsTo(pod, workload, replica))
}

/** Ready for long enough that the workload's controller counts it. */
export function isAvailable(pod: Pod, { replica, now }: Scene): boolean {
  const minReadyMs = (replica?.minReadySeconds ?? 0) * 1000
  const readySince = epochMsOf(conditionOf(pod, "Ready")?.lastTransitionTime) ?? now
  return isPodReady(pod) && (minReadyMs === 0 || readySince + minReadyMs <= now)
}

export function isHealthy(pod: Pod, scene: Scene): boolean {
  if (isTerminating(pod)) return false
  if (scene.request.isHealthy) return scene.healthyUids?.includes(pod.metadata.uid) === true
  const label = scene.replica?.healthLabel
  return isAvailable(pod, scene) && (label === undefined || Boolean(pod.metadata.labels?.[label]))
}

/** A claim of this peer that is Terminating or gone. The pod may well be Ready, until a restart takes its data. */
export const lostClaimOf = (peer: Pod, { checks }: Scene): string | undefined =>
  claimNamesOf(peer).find((name) => {
    const claim = named(checks?.peerClaims ?? [], name)
    return !claim || isTerminating(claim)
  })

/** Whether this is a pod after the old one, far enough along for its health to be worth asking about. */
export const hasStartedAnew = (pod: Pod | undefined, record: RebuildRecord): pod is Pod =>
  pod !== undefined &&
  pod.metadata.uid !== record.pod.uid &&
  !isTerminating(pod) &&
  (pod.status?.phase === "Running" || isPodReady(pod))
