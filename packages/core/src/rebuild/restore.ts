// Fills temporary claims from the backup, while the old data stays where it is.
import { kinds } from "../cluster/kinds.js"
import type { KubeObject } from "../cluster/object.js"
import { refuse, wait, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isClaimBound, whyNotFilled } from "../workloads/claims.js"
import { epochMsOf, isTerminating, named } from "../workloads/objects.js"
import { whyPodWaits } from "../workloads/pods.js"
import type { PersistentVolume, PersistentVolumeClaim, Pod } from "../workloads/views.js"
import { creation, deletionOf } from "../workloads/writes.js"
import { judgeSnapshot, judgeSnapshotIdentities } from "./backup.js"
import { judgeFit } from "./fit.js"
import { judgeTemplates, refuseUnwanted } from "./guards.js"
import { FILLS_ANNOTATION, helperPod, isMarked, temporaryClaim } from "./helpers.js"
import type { RecordedScene } from "./observation.js"
import { needsConsumer } from "./placement.js"
import { amend, firstOf, send, type Next, type RebuildStep } from "./steps.js"
import type { ReplicaView } from "./workload-kind.js"

const sinceMade = ({ metadata }: KubeObject): { since?: number } => ({ since: epochMsOf(metadata.creationTimestamp) })

export function removeHelperPod(pod: Pod): Decision<RebuildStep> {
  const name = quoted(pod.metadata.name)
  return isTerminating(pod)
    ? wait("HelperPodTerminating", `Waiting for the helper pod ${name} to go.`)
    : send("DeleteHelperPod", deletionOf(kinds.Pod, pod), `Delete the helper pod ${name}`)
}

function judgeNames(
  temporaries: readonly PersistentVolumeClaim[],
  { record, helperPod }: RecordedScene
): Refuse | undefined {
  const foreign = [...temporaries, helperPod].find((object) => object && !isMarked(object, record))
  if (foreign === undefined) return undefined
  const message = `${quoted(foreign.metadata.name)} has the name of one of this rebuild's helpers, but not its label.`
  return refuse("HelperNotOurs", message, "Put the volguard/rebuild label back, or clean up and use a new id.")
}

const createMissingClaim = (replica: ReplicaView, scene: RecordedScene): Next =>
  firstOf(scene.record.claims, (recorded): Next => {
    const name = quoted(recorded.temporary ?? "")
    const claim = named(scene.claims, recorded.temporary)
    const template = replica.claims.find((each) => each.name === recorded.name)
    if (claim && isTerminating(claim)) return wait("ClaimTerminating", `Waiting for the temporary claim ${name} to go.`)
    if (claim || !template) return undefined
    const write = creation(kinds.PersistentVolumeClaim, temporaryClaim(recorded, template, scene))
    return judgeSnapshot(recorded, scene) ?? send("CreateTemporaryClaim", write, `Create the temporary claim ${name}`)
  })

function awaitRestorePod(pod: Pod): Next {
  const name = quoted(pod.metadata.name)
  if (pod.status?.phase === "Succeeded") return undefined
  if (pod.status?.phase !== "Failed") {
    return wait("Restoring", `Waiting for the restore pod ${name} to succeed${whyPodWaits(pod)}.`, sinceMade(pod))
  }
  return refuse(
    "RestoreFailed",
    `The restore pod ${name} failed. The old data is untouched.`,
    "Read its logs. To run it again on the same volumes, delete it and repeat the request; otherwise clean up."
  )
}

function boundVolume(claim: PersistentVolumeClaim, { volumes }: RecordedScene): PersistentVolume | undefined {
  const volume = isClaimBound(claim) ? named(volumes, claim.spec.volumeName) : undefined
  return volume?.spec.claimRef?.uid === claim.metadata.uid ? volume : undefined
}

function judgeFilled(volume: PersistentVolume): Refuse | undefined {
  const reason = whyNotFilled(volume)
  if (reason === undefined) return undefined
  return refuse(
    "BackupNotRestored",
    `Volume ${quoted(volume.metadata.name)} ${reason}, so it does not hold the snapshot. The old data is untouched.`,
    "Clean up. Snapshots need a CSI class with no free volumes waiting in it; a restore pod works on any class."
  )
}

function recordRestored(
  temporaries: readonly PersistentVolumeClaim[],
  replica: ReplicaView,
  scene: RecordedScene
): Decision<RebuildStep> {
  const unbound = temporaries.find((claim) => !boundVolume(claim, scene))
  if (unbound) {
    const cause = scene.helperPod ? whyPodWaits(scene.helperPod) : ""
    const message = `Waiting for the temporary claim ${quoted(unbound.metadata.name)} to be bound${cause}.`
    return wait("Restoring", message, sinceMade(unbound))
  }
  const volumes = temporaries.flatMap((claim) => boundVolume(claim, scene) ?? [])
  const claims = scene.record.claims.map((recorded, index) => {
    const volume = volumes[index]
    const restored = volume && {
      name: volume.metadata.name,
      uid: volume.metadata.uid,
      claimUid: volume.spec.claimRef?.uid ?? "",
      reclaimPolicy: volume.spec.persistentVolumeReclaimPolicy ?? "Retain"
    }
    return { ...recorded, restored }
  })
  return (
    (scene.request.fromSnapshots && firstOf(volumes, judgeFilled)) ??
    judgeFit(volumes, replica, scene) ??
    amend("RecordRestored", scene, { claims }, "Record the restored volumes and their reclaim policies")
  )
}

export function decideRestore(scene: RecordedScene): Decision<RebuildStep> {
  const { record, request, replica, helperPod: pod } = scene
  if (!replica) return refuseUnwanted(scene)
  const temporaries = record.claims.flatMap(({ temporary }) => named(scene.claims, temporary) ?? [])
  const refusal =
    judgeTemplates(record, replica) ?? judgeNames(temporaries, scene) ?? judgeSnapshotIdentities(record, scene)
  if (refusal) return refusal

  const fills = temporaries.flatMap((claim) => (isTerminating(claim) ? [] : claim.metadata.uid)).join()
  // A pod that is told to stop may exit with 0 half-way, so one being deleted has not succeeded.
  if (pod && (isTerminating(pod) || pod.metadata.annotations?.[FILLS_ANNOTATION] !== fills)) return removeHelperPod(pod)
  const claimStep = createMissingClaim(replica, scene)
  if (claimStep) return claimStep

  if (!pod && (request.restorePod || (needsConsumer(replica, scene) && !temporaries.every(isClaimBound)))) {
    const description = `Create the ${request.restorePod ? "restore" : "no-op"} pod ${quoted(record.helperPod ?? "")}`
    return send("CreateHelperPod", creation(kinds.Pod, helperPod(fills, replica, scene)), description)
  }
  return (pod && request.restorePod && awaitRestorePod(pod)) ?? recordRestored(temporaries, replica, scene)
}
