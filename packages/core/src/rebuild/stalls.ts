// The ways in which a replica fails to come back by itself, and what gets it moving.
import { kinds } from "../cluster/kinds.js"
import { describeWorkload } from "../locking/workload-lock.js"
import { refuse, wait, type Decision } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isNodeReady, isReachableFrom } from "../workloads/nodes.js"
import { conditionOf, epochMsOf, isTerminating, named } from "../workloads/objects.js"
import type { PersistentVolume, Pod } from "../workloads/views.js"
import { deletionOf, patchOf } from "../workloads/writes.js"
import { judgeHalted, refuseUnwanted } from "./guards.js"
import { restoredVolume } from "./hand-off.js"
import { workloadKindOf, type RebuildObservation, type RecordedScene, type Scene } from "./observation.js"
import type { RebuildRecord } from "./record.js"
import { amend, send, type Next, type RebuildClusterStep, type RebuildStep } from "./steps.js"

const MAX_UNSTICKS = 3

/** On the workload, as `<mark>/<count>/<epoch ms>`. Any change to it ends the controller's backoff. */
const NUDGE_ANNOTATION = "volguard/nudge"

const isPending = (pod: Pod): boolean => (pod.status?.phase ?? "Pending") === "Pending"

/** Deletes the pod, by UID, and sees it out. */
export function removePod(pod: Pod, { request, nodes, now }: Scene): Decision<RebuildStep> {
  const name = quoted(pod.metadata.name)
  const deletion = deletionOf(kinds.Pod, pod)
  if (!isTerminating(pod)) return send("DeletePod", deletion, `Delete pod ${name} (UID ${pod.metadata.uid})`)
  const { nodeName } = pod.spec
  // A pod's deletionTimestamp is the end of its grace period.
  const overdue = (epochMsOf(pod.metadata.deletionTimestamp) ?? Infinity) <= now
  if (!overdue || !nodeName || pod.metadata.deletionGracePeriodSeconds === 0) {
    return wait("PodTerminating", `Waiting for pod ${name} to go.`)
  }
  const node = named(nodes, nodeName)
  if (request.allowForceDelete && !(node && isNodeReady(node))) {
    const description = `Force-delete pod ${name}, as node ${quoted(nodeName)} does not answer`
    return send("ForceDeletePod", { ...deletion, gracePeriodSeconds: 0 }, description)
  }
  const advice = request.allowForceDelete
    ? "which is still Ready"
    : "for which, if it is dead, there is --allow-force-delete"
  return wait("PodTerminating", `Pod ${name} is past its grace period on node ${quoted(nodeName)}, ${advice}.`)
}

interface Stall {
  readonly code: "ClaimMissing" | "PodStranded"
  /** Said during the grace period. */
  readonly waiting: string
  /** Reads after "the pod is stuck". */
  readonly how: string
  /** Where to look once making the pod again has not helped. */
  readonly advice: string
}

/** Deletes a new pod that cannot start, for the workload to make another. Each is recorded first, to keep count. */
function unstick(pod: Pod, stall: Stall, scene: RecordedScene): Decision<RebuildStep> {
  const { record, request, now } = scene
  const { stuckPodUids = [] } = record
  if (stuckPodUids.includes(pod.metadata.uid) || isTerminating(pod)) return removePod(pod, scene)
  const name = quoted(pod.metadata.name)
  const since = Math.max(epochMsOf(pod.metadata.creationTimestamp) ?? 0, record.committedAt ?? 0)
  if (now < since + request.stallGraceMs || !isPending(pod)) return wait(stall.code, stall.waiting, { since })
  if (stuckPodUids.length >= MAX_UNSTICKS) {
    return refuse(
      "RebuildStalled",
      `Pod ${name} was made again ${MAX_UNSTICKS} times, and is stuck ${stall.how}.`,
      `${stall.advice} Then delete the pod and repeat the request.`,
      { canClear: true }
    )
  }
  const changes = { stuckPodUids: [...stuckPodUids, pod.metadata.uid] }
  return amend("RecordStuckPod", scene, changes, `Record that pod ${name} is stuck ${stall.how}`)
}

/** A pod that was made while its old claim still existed may wait for ever for a new one. */
export function unstickWithoutClaim(pod: Pod, claim: string, scene: RecordedScene): Decision<RebuildStep> {
  const waiting = `Waiting for the workload to make claim ${quoted(claim)} for pod ${quoted(pod.metadata.name)}.`
  const how = `without claim ${quoted(claim)}`
  const advice = "Read the workload's events for the cause, such as a quota."
  return unstick(pod, { code: "ClaimMissing", waiting, how, advice }, scene)
}

/** A pod is still Pending while its init containers run, but kubelet makes its sandbox only once it has mounted. */
const awaitsMounts = (pod: Pod): boolean =>
  isPending(pod) && conditionOf(pod, "PodReadyToStartContainers")?.status !== "True"

/** The restored volumes that a pod has yet to start on, and that not every node reaches. Its node is read if any are. */
export function pinnedVolumesAwaited(record: RebuildRecord, seen: RebuildObservation): PersistentVolume[] {
  // kubelet fails a Pending pod on its way out.
  if (!seen.pod || !(awaitsMounts(seen.pod) || isTerminating(seen.pod))) return []
  const volumes = record.claims.flatMap((recorded) => restoredVolume(recorded, seen) ?? [])
  return volumes.filter(({ spec }) => spec.nodeAffinity?.required)
}

/**
 * When a claim takes its reserved volume while the scheduler is choosing, the scheduler keeps its choice without
 * asking whether that node reaches the volume. kubelet then never mounts it, and nothing moves the pod.
 */
export function unstickStranded(pod: Pod, scene: RecordedScene): Next {
  const { nodeName } = pod.spec
  if (!nodeName) return undefined
  const node = named(scene.nodes, nodeName)
  const volume = pinnedVolumesAwaited(scene.record, scene).find((each) => !node || !isReachableFrom(each, node))
  if (!volume) return undefined
  const fault = node ? `does not reach volume ${quoted(volume.metadata.name)}` : "is gone"
  const how = `on node ${quoted(nodeName)}, which ${fault}`
  const waiting = `The new pod ${quoted(pod.metadata.name)} is ${how}. It will be deleted if that lasts.`
  const advice = "Read the pod's events, and look for what sends it there, such as a nodeName in its template."
  return unstick(pod, { code: "PodStranded", waiting, how, advice }, scene)
}

function lastNudge(record: RebuildRecord, { workload }: Scene): { count: number; at: number } {
  const [mark, count, at] = workload?.metadata.annotations?.[NUDGE_ANNOTATION]?.split("/") ?? []
  return mark === record.mark
    ? { count: Number(count) || MAX_UNSTICKS, at: Number(at) || 0 }
    : { count: 0, at: record.committedAt ?? 0 }
}

function annotate(tag: RebuildClusterStep["_tag"], value: string | null, description: string, scene: Scene): Next {
  const kind = workloadKindOf(scene.request, scene.workloadName)?.kind
  const patch = { metadata: { annotations: { [NUDGE_ANNOTATION]: value } } }
  return kind && scene.workload && send(tag, patchOf(kind, scene.workload, patch), description)
}

const mayNudgeLand = ({ record, workload }: RecordedScene): boolean =>
  workload !== undefined && record.nudgeVersion === workload.metadata.resourceVersion

const nextNudge = (scene: RecordedScene): string =>
  `${scene.record.mark}/${lastNudge(scene.record, scene).count + 1}/${scene.now}`

/** Recorded first, so that the end of the rebuild knows of a nudge that is still on its way. */
function nudge(scene: RecordedScene): Next {
  const { record, workload, lastStep } = scene
  const name = describeWorkload(record.workload)
  if (mayNudgeLand(scene)) {
    // An admission webhook may drop the annotation, which leaves the version as it was.
    if (lastStep === "NudgeWorkload") return undefined
    return annotate("NudgeWorkload", nextNudge(scene), `Annotate ${name} to wake its controller`, scene)
  }
  // The workload changed under the record, which wakes its controller as well as a nudge would.
  if (lastStep === "RecordNudge") return undefined
  const changes = { nudgeVersion: workload?.metadata.resourceVersion }
  return amend("RecordNudge", scene, changes, `Record that ${name} is about to be annotated`)
}

/** The old claims are gone and there is no pod. The controller may be backing off from the time that they were not. */
export function awaitPod(scene: RecordedScene): Decision<RebuildStep> {
  const { record, request, replica, now } = scene
  const workload = describeWorkload(record.workload)
  const obstacle = replica ? judgeHalted(scene, replica) : refuseUnwanted(scene)
  const { count, at } = lastNudge(record, scene)
  const due = !obstacle && count < MAX_UNSTICKS && now >= at + request.stallGraceMs
  const next = due ? nudge(scene) : undefined
  const order = replica?.startsAfter.length ? " It does so only while the replicas before it are Ready." : ""
  const cause = obstacle ? ` ${obstacle.message}` : order
  return next ?? wait("PodMissing", `Waiting for ${workload} to make pod ${quoted(record.pod.name)}.${cause}`)
}

export function clearNudge(scene: RecordedScene): Next {
  const { record, workload, lastStep } = scene
  const name = describeWorkload(record.workload)
  if (workload?.metadata.annotations?.[NUDGE_ANNOTATION] !== undefined) {
    return annotate("ClearNudge", null, `Remove the wake-up annotation from ${name}`, scene)
  }
  // Sending it again uses its precondition up. If the server drops or rejects this one, it does so to the other too.
  if (!mayNudgeLand(scene) || lastStep === "FenceNudge") return undefined
  return annotate("FenceNudge", nextNudge(scene), `See that no delayed annotation can land on ${name}`, scene)
}
