// Moves each restored volume from its temporary claim to the replica's claim name, without it ever being free for
// another claim to take or for its provisioner to delete.
import { kinds } from "../cluster/kinds.js"
import { refuse, wait, type Act, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isTerminating, named } from "../workloads/objects.js"
import type { PersistentVolume, PersistentVolumeClaim } from "../workloads/views.js"
import { deletionOf, patchOf, type ClusterWrite } from "../workloads/writes.js"
import { isMarked } from "./helpers.js"
import type { RebuildObservation, RecordedScene } from "./observation.js"
import { isCondemned, REBUILD_ID_ANNOTATION, REBUILD_LABEL, type RecordedClaim } from "./record.js"
import { removeHelperPod } from "./restore.js"
import { firstOf, send, type Next, type RebuildStep } from "./steps.js"

/** On a held volume, so that it can be told apart and put right even if the record is lost. */
const POLICY_ANNOTATION = "volguard/reclaim-policy"

type Seen = Pick<RebuildObservation, "claims" | "volumes">

export function restoredVolume({ restored }: RecordedClaim, { volumes }: Seen): PersistentVolume | undefined {
  const volume = named(volumes, restored?.name)
  return volume?.metadata.uid === restored?.uid ? volume : undefined
}

/** The replica's claim, if it is here to stay and the restored volume is its own. */
export function claimOnRestoredVolume(recorded: RecordedClaim, seen: Seen): PersistentVolumeClaim | undefined {
  const claim = named(seen.claims, recorded.name)
  if (!claim || isTerminating(claim) || isCondemned(recorded, claim.metadata.uid)) return undefined
  // Its provisioner goes by the phase, and would delete a volume that still said Released once the policy was back.
  const volume = restoredVolume(recorded, seen)
  return volume?.spec.claimRef?.uid === claim.metadata.uid && volume.status?.phase === "Bound" ? claim : undefined
}

/** A stale `uid` would leave the volume Released, and no `claimRef` at all would let any claim take it. */
export const reservation = (volume: PersistentVolume, namespace: string, name: string): ClusterWrite =>
  patchOf(kinds.PersistentVolume, volume, { spec: { claimRef: { namespace, name, uid: null, resourceVersion: null } } })

export const giveBack = (volume: PersistentVolume, reclaimPolicy: string): Act<RebuildStep> =>
  send(
    "RestoreReclaimPolicy",
    patchOf(kinds.PersistentVolume, volume, {
      metadata: {
        labels: { [REBUILD_LABEL]: null },
        annotations: { [REBUILD_ID_ANNOTATION]: null, [POLICY_ANNOTATION]: null }
      },
      spec: { persistentVolumeReclaimPolicy: reclaimPolicy }
    }),
    `Put the reclaim policy of volume ${quoted(volume.metadata.name)} back to ${reclaimPolicy}`
  )

export const deleteTemporaryClaim = (claim: PersistentVolumeClaim, onlyIf?: { uid: string }): Act<RebuildStep> =>
  send(
    "DeleteTemporaryClaim",
    deletionOf(kinds.PersistentVolumeClaim, claim, onlyIf),
    `Delete the temporary claim ${quoted(claim.metadata.name)}`
  )

const refuseLost = ({ name, restored }: RecordedClaim, what: string): Refuse =>
  refuse(
    "RestoredVolumeLost",
    `Volume ${quoted(restored?.name ?? "")}, restored for claim ${quoted(name)}, ${what}.`,
    "Something else changed it. Clean this rebuild up, and restore again under a new id."
  )

/** Sees that the volume outlives its claims, up to the moment that the replica's own claim has it. */
function retain(recorded: RecordedClaim, scene: RecordedScene): Next {
  const { record } = scene
  const { restored } = recorded
  const volume = restoredVolume(recorded, scene)
  if (!volume || !restored || isTerminating(volume)) return refuseLost(recorded, "has been deleted")
  const marked = isMarked(volume, record)
  if (marked && volume.spec.persistentVolumeReclaimPolicy === "Retain") return undefined
  if (record.phase === "committed" && claimOnRestoredVolume(recorded, scene)) return undefined
  // Unmarked and past its temporary claim, it has been given back already, perhaps by a faster runner.
  if (!marked && volume.spec.claimRef?.uid !== restored.claimUid)
    return refuseLost(recorded, "is no longer held for it")
  const patch = {
    metadata: {
      labels: { [REBUILD_LABEL]: record.mark },
      annotations: { [REBUILD_ID_ANNOTATION]: record.id, [POLICY_ANNOTATION]: restored.reclaimPolicy }
    },
    spec: { persistentVolumeReclaimPolicy: "Retain" }
  }
  const description = `Label volume ${quoted(restored.name)} and set it to Retain`
  return send("RetainVolume", patchOf(kinds.PersistentVolume, volume, patch), description)
}

/** Claims first: no pod starts on one that is being deleted, so a create that lands late cannot restore again. */
function removeHelpers({ record, claims, helperPod }: RecordedScene): Next {
  const claim = firstOf(record.claims, ({ temporary }) => {
    const found = named(claims, temporary)
    return found && isMarked(found, record) && !isTerminating(found) ? found : undefined
  })
  if (claim) return deleteTemporaryClaim(claim)
  return helperPod && isMarked(helperPod, record) ? removeHelperPod(helperPod) : undefined
}

function reserve(recorded: RecordedClaim, scene: RecordedScene): Next {
  const { namespace } = scene.request
  const volume = restoredVolume(recorded, scene)
  if (!volume) return undefined
  const { claimRef = {} } = volume.spec
  const name = quoted(volume.metadata.name)
  const phase = volume.status?.phase
  const ours = claimRef.namespace === namespace && [recorded.name, recorded.temporary].includes(claimRef.name)
  if (!ours && claimRef.uid) return refuseLost(recorded, `has gone to claim ${quoted(claimRef.name ?? "")}`)

  const forReplica = ours && claimRef.name === recorded.name
  // The claims were read after the volume, so a UID that they lack is gone for good. The phase alone can lag.
  const holder = scene.claims.find(({ metadata }) => metadata.uid === claimRef.uid)
  if (forReplica && holder) return undefined
  if (forReplica && !claimRef.uid) {
    return phase === "Available" ? undefined : wait("VolumeNotAvailable", `Waiting for volume ${name} to be Available.`)
  }
  if (claimRef.uid && (holder || phase !== "Released")) {
    return wait(
      "VolumeNotReleased",
      `Waiting for volume ${name} to be Released by claim ${quoted(claimRef.name ?? "")}.`
    )
  }
  const description = `Reserve volume ${name} for claim ${quoted(recorded.name)}`
  return send("ReserveVolume", reservation(volume, namespace, recorded.name), description)
}

/** `undefined` once every restored volume is reserved for its claim, or bound to it. */
export function decideHandOff(scene: RecordedScene): Next {
  const { claims } = scene.record
  const kept = firstOf(claims, (recorded) => retain(recorded, scene)) ?? removeHelpers(scene)
  if (kept) return kept
  const moves = claims.flatMap((recorded) => reserve(recorded, scene) ?? [])
  return moves.find(({ _tag }) => _tag !== "Wait") ?? moves[0]
}
