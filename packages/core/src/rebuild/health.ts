import { quoted } from "../outcome/invalid-input.js"
import { parseSelector } from "../selectors/parse.js"
import { matchesSelector } from "../selectors/selector.js"
import { isClaimBound } from "../workloads/claims.js"
import { conditionOf, controllerOf, epochMsOf, isTerminating, named } from "../workloads/objects.js"
import { claimNamesOf, isPodReady } from "../workloads/pods.js"
import type { PersistentVolumeClaim, Pod } from "../workloads/views.js"
import type { PeerClaims, RebuildObservation, Scene } from "./observation.js"
import type { RebuildRecord } from "./record.js"
import { firstOf } from "./steps.js"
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

type HealthScene = Pick<Scene, "request" | "replica" | "now" | "healthyUids">

/** Ready for long enough that the workload's controller counts it. */
export function isAvailable(pod: Pod, { replica, now }: HealthScene): boolean {
  const minReadyMs = (replica?.minReadySeconds ?? 0) * 1000
  const readySince = epochMsOf(conditionOf(pod, "Ready")?.lastTransitionTime) ?? now
  return isPodReady(pod) && (minReadyMs === 0 || readySince + minReadyMs <= now)
}

export function isHealthy(pod: Pod, scene: HealthScene): boolean {
  if (isTerminating(pod)) return false
  if (scene.request.isHealthy) return scene.healthyUids?.includes(pod.metadata.uid) === true
  const label = scene.replica?.healthLabel
  return isAvailable(pod, scene) && (label === undefined || Boolean(pod.metadata.labels?.[label]))
}

function howLost(claim: PersistentVolumeClaim | undefined, peer: Pod): string | undefined {
  if (!claim) return "is gone"
  if (isTerminating(claim)) return "is Terminating"
  if (!isClaimBound(claim)) return "is not Bound"
  // A pod is scheduled only once its claims exist, so a younger claim is not the one that it runs on.
  const scheduledAt = epochMsOf(conditionOf(peer, "PodScheduled")?.lastTransitionTime) ?? Infinity
  return (epochMsOf(claim.metadata.creationTimestamp) ?? 0) > scheduledAt ? "was made again under its pod" : undefined
}

/** Why the peer's next restart would take its data. The pod may well be Ready until then. */
const whyDataIsLost = (peer: Pod, claims: readonly PersistentVolumeClaim[]): string | undefined =>
  firstOf(claimNamesOf(peer), (name) => {
    const how = howLost(named(claims, name), peer)
    return how && `Claim ${quoted(name)} ${how}`
  })

/** The peers that count towards `minHealthy`, among those whose claims have been read. */
export function countPeers(
  peers: readonly Pod[],
  peerClaims: PeerClaims,
  scene: HealthScene
): { readonly healthy: number; readonly losses: readonly string[] } {
  const vetted = peers.filter((peer) => peerClaims.has(peer.metadata.name) && isHealthy(peer, scene))
  const losses = vetted.flatMap((peer) => whyDataIsLost(peer, peerClaims.get(peer.metadata.name) ?? []) ?? [])
  return { healthy: vetted.length - losses.length, losses }
}

/** The peers whose claims to read next: no more than `minHealthy` needs, so that a large workload costs no more. */
export function peersToVet(peers: readonly Pod[], peerClaims: PeerClaims, scene: HealthScene): Pod[] {
  const missing = Math.max(0, scene.request.minHealthy - countPeers(peers, peerClaims, scene).healthy)
  return peers.filter((peer) => !peerClaims.has(peer.metadata.name) && isHealthy(peer, scene)).slice(0, missing)
}

/** Whether this is a pod after the old one, far enough along for its health to be worth asking about. */
export const hasStartedAnew = (pod: Pod | undefined, record: RebuildRecord): pod is Pod =>
  pod !== undefined &&
  pod.metadata.uid !== record.pod.uid &&
  !isTerminating(pod) &&
  (pod.status?.phase === "Running" || isPodReady(pod))
