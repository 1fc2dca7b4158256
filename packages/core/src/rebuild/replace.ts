// From the commit on: the old claims and pod go, and their replacements are judged.
import { kinds } from "../cluster/kinds.js"
import { describeWorkload } from "../locking/workload-lock.js"
import { refuse, wait, type Decision, type Refuse, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isClaimBound } from "../workloads/claims.js"
import { HOSTNAME_LABEL } from "../workloads/nodes.js"
import { epochMsOf, isTerminating, named } from "../workloads/objects.js"
import { claimNamesOf, hasPodEnded, whyPodWaits } from "../workloads/pods.js"
import type { PersistentVolumeClaim, Pod } from "../workloads/views.js"
import { deletionOf, patchOf } from "../workloads/writes.js"
import { claimOnRestoredVolume, giveBack, restoredVolume } from "./hand-off.js"
import { belongsTo, isHealthy } from "./health.js"
import { isMarked } from "./helpers.js"
import { condemnedClaims, workloadKindOf, type RecordedScene } from "./observation.js"
import { placementOf } from "./placement.js"
import { isCondemned, type RecordedClaim } from "./record.js"
import { awaitPod, clearNudge, removePod, unstickStranded, unstickWithoutClaim } from "./stalls.js"
import { amend, firstOf, send, type Next, type RebuildStep } from "./steps.js"

const MAX_STRAY_CLAIMS = 3

const START_OVER = "Nothing more is deleted under this id. Remove the cause, clean up, and rebuild under a new id."

/** The claim now under the recorded name, unless it is one that has to go. */
function replacementOf(recorded: RecordedClaim, { claims }: RecordedScene): PersistentVolumeClaim | undefined {
  const claim = named(claims, recorded.name)
  return isCondemned(recorded, claim?.metadata.uid) ? undefined : claim
}

function judgeLabels(recorded: RecordedClaim, { metadata }: PersistentVolumeClaim): Refuse | undefined {
  const missing = Object.entries(recorded.labels).find(([key, value]) => metadata.labels?.[key] !== value)
  if (missing === undefined) return undefined
  const label = quoted(missing.join("="))
  const message = `The new claim ${quoted(recorded.name)} lacks the label ${label}, so the workload did not make it.`
  return refuse("ForeignReplacement", message, `Add the label if the claim is right. ${START_OVER}`)
}

function judgeVolume(recorded: RecordedClaim, claim: PersistentVolumeClaim, scene: RecordedScene): Refuse | undefined {
  const old = recorded.volume
  if (!old || claim.spec.volumeName !== old.name) return undefined
  // A local provisioner wipes a disk and offers it again under the same name, as a new object.
  const volume = named(scene.volumes, old.name)
  if (!volume || volume.metadata.uid !== old.uid) return undefined
  const message = `The new claim ${quoted(recorded.name)} is bound to the old volume ${quoted(old.name)}.`
  return refuse("OldVolumeReused", message, START_OVER)
}

/** An empty `volumeName` is not another volume: that claim may be about to take the restored one. */
function condemnStray(recorded: RecordedClaim, claim: PersistentVolumeClaim, scene: RecordedScene): Next {
  const { volumeName } = claim.spec
  const { restored, strayUids = [] } = recorded
  if (!restored || !volumeName || volumeName === restored.name) return undefined
  const name = quoted(recorded.name)
  if (strayUids.length >= MAX_STRAY_CLAIMS) {
    const message = `Claim ${name} keeps being bound to other volumes than the restored ${quoted(restored.name)}, which is kept.`
    return refuse(
      "RestoredVolumePassedOver",
      message,
      "Find what binds it, then delete the claim and the pod and repeat."
    )
  }
  const claims = scene.record.claims.map((each) =>
    each === recorded ? { ...recorded, strayUids: [...strayUids, claim.metadata.uid] } : each
  )
  const description = `Record that claim ${name} was made on volume ${quoted(volumeName)} and must be replaced too`
  return amend("RecordStrayClaim", scene, { claims }, description)
}

const judgeReplacements = (scene: RecordedScene): Next =>
  firstOf(scene.record.claims, (recorded): Next => {
    const claim = replacementOf(recorded, scene)
    if (!claim || isTerminating(claim)) return undefined
    return judgeLabels(recorded, claim) ?? condemnStray(recorded, claim, scene) ?? judgeVolume(recorded, claim, scene)
  })

function place(scene: RecordedScene): Next {
  const { record, workload } = scene
  const patch = placementOf(record, scene)
  const kind = workloadKindOf(scene.request, record.workload)?.kind
  if (typeof patch !== "object" || !workload || !kind) return undefined
  const description = `Tell ${describeWorkload(record.workload)} to make pod ${quoted(record.pod.name)} on node ${quoted(record.node?.name ?? "")}`
  return send("PlaceReplica", patchOf(kind, workload, patch), description)
}

function awaitClaimGone({ metadata }: PersistentVolumeClaim, { claimUsers = [] }: RecordedScene): Wait {
  const holders =
    claimUsers.length > 0
      ? `pod ${claimUsers.map(quoted).join(", ")}`
      : (metadata.finalizers ?? []).map(quoted).join(", ") || "nothing"
  return wait("ClaimTerminating", `Waiting for claim ${quoted(metadata.name)} to go. It is held by ${holders}.`, {
    since: epochMsOf(metadata.deletionTimestamp)
  })
}

/** An unscheduled pod holds no claim, and deleting it would only bring another, for as long as the claim stays. */
function isInTheWay({ metadata, spec }: Pod, { record }: RecordedScene): boolean {
  // One that was made before the wanted node was written would start on any node.
  const predatesPlacement =
    record.node !== undefined &&
    spec.nodeSelector?.[HOSTNAME_LABEL] !== record.node.hostname &&
    (epochMsOf(metadata.creationTimestamp) ?? 0) <= (record.committedAt ?? 0)
  return Boolean(spec.nodeName) || predatesPlacement
}

/** Claims before the pod: the other way round, the next pod starts on the old claim. */
function removeOld(scene: RecordedScene): Next {
  const { record, pod } = scene
  const condemned = condemnedClaims(record, scene.claims)
  const mustGo = (found: Pod): boolean =>
    found.metadata.uid === record.pod.uid ||
    (isInTheWay(found, scene) && condemned.some(({ metadata }) => claimNamesOf(found).includes(metadata.name)))
  const placed = !pod || mustGo(pod) || condemned.length > 0 ? place(scene) : undefined
  if (placed) return placed
  const standing = condemned.find((claim) => !isTerminating(claim))
  if (standing) {
    const { name, uid } = standing.metadata
    const description = `Delete claim ${quoted(name)} (UID ${uid})`
    return send("DeleteClaim", deletionOf(kinds.PersistentVolumeClaim, standing), description)
  }
  if (pod && mustGo(pod)) return removePod(pod, scene)
  return condemned[0] && awaitClaimGone(condemned[0], scene)
}

function awaitClaim(recorded: RecordedClaim, pod: Pod, scene: RecordedScene): Next {
  const claim = replacementOf(recorded, scene)
  if (!claim) return unstickWithoutClaim(pod, recorded.name, scene)
  if (isTerminating(claim)) return awaitClaimGone(claim, scene)
  if (isClaimBound(claim) && (!recorded.restored || claimOnRestoredVolume(recorded, scene))) return undefined
  return wait("ClaimUnbound", `Waiting for the new claim ${quoted(recorded.name)} to be bound${whyPodWaits(pod)}.`, {
    since: epochMsOf(claim.metadata.creationTimestamp)
  })
}

function judgeNewPod(pod: Pod, scene: RecordedScene): Next {
  const { record, replica, workload } = scene
  const name = quoted(pod.metadata.name)
  const unmounted = record.claims.some((recorded) => !claimNamesOf(pod).includes(recorded.name))
  if (unmounted || (replica && !belongsTo(pod, workload, replica))) {
    const message = `The new pod ${name} is not a pod of ${describeWorkload(record.workload)} on the new claims.`
    return refuse("ForeignReplacement", message, "Delete that pod, so that the workload makes its own, and repeat.")
  }
  return unstickStranded(pod, scene) ?? judgeNode(pod, scene)
}

function judgeNode(pod: Pod, { record }: RecordedScene): Refuse | undefined {
  const { nodeName } = pod.spec
  if (!record.node || !nodeName || nodeName === record.node.name) return undefined
  // The workload is about to make another, which may well be on the right node.
  if (hasPodEnded(pod)) return undefined
  const message = `The new pod ${quoted(pod.metadata.name)} is on node ${quoted(nodeName)}, not on ${quoted(record.node.name)}.`
  return refuse("WrongNode", message, START_OVER)
}

function finish(scene: RecordedScene): Decision<RebuildStep> {
  const { record } = scene
  const policyStep = firstOf(record.claims, (recorded) => {
    const volume = restoredVolume(recorded, scene)
    return volume && recorded.restored && isMarked(volume, record)
      ? giveBack(volume, recorded.restored.reclaimPolicy)
      : undefined
  })
  const claims = record.claims.map((recorded) => {
    const claim = replacementOf(recorded, scene)
    return { ...recorded, replacement: claim && { uid: claim.metadata.uid, volume: claim.spec.volumeName ?? "" } }
  })
  const changes = { phase: "finished", lockToken: undefined, claims } as const
  return policyStep ?? clearNudge(scene) ?? amend("RecordFinished", scene, changes, "Record the rebuild as finished")
}

export function decideReplace(scene: RecordedScene): Decision<RebuildStep> {
  const { record, pod } = scene
  const next = removeOld(scene) ?? judgeReplacements(scene)
  if (next) return next
  if (!pod) return awaitPod(scene)
  const unsettled = judgeNewPod(pod, scene) ?? firstOf(record.claims, (recorded) => awaitClaim(recorded, pod, scene))
  if (unsettled) return unsettled
  if (isHealthy(pod, scene)) return finish(scene)
  return wait(
    "PodUnhealthy",
    `Waiting for the new pod ${quoted(pod.metadata.name)} to be healthy${whyPodWaits(pod)}.`,
    {
      since: epochMsOf(pod.metadata.creationTimestamp)
    }
  )
}
