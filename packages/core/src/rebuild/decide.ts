import { awaitLock, decideLock, decideUnlock } from "../locking/workload-lock.js"
import { done, refuse, type Decision, type Done, type Moment, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { judgeSnapshotIdentities } from "./backup.js"
import { judgeFit } from "./fit.js"
import { judgeGuards } from "./guards.js"
import { decideHandOff, restoredVolume } from "./hand-off.js"
import { replicaOf, workloadKindOf, type RebuildObservation, type RecordedScene } from "./observation.js"
import { isAnyVolumeLost } from "./old-volumes.js"
import { hasBackup, hasRebuildEnded, holderOf, isRestored, rebuildKeyOf, type RebuildRecord } from "./record.js"
import { decideReplace } from "./replace.js"
import type { ParsedRebuildRequest } from "./request.js"
import { decideRestore } from "./restore.js"
import { decideStart, judgeNamedClaims } from "./start.js"
import { amend, type Next, type RebuildStep } from "./steps.js"

/** What the record is about, where the request means something else. Reads after "was used". */
function differenceFrom(record: RebuildRecord, request: ParsedRebuildRequest): string | undefined {
  const { pod, workload, node, claims } = record
  if (pod.name !== request.name) return `for pod ${quoted(pod.name)}`
  if ((request.workload ?? workload.name) !== workload.name || !workloadKindOf(request, workload)) {
    return `for a pod of ${workload.kind} ${quoted(workload.name)}`
  }
  const recorded = claims.flatMap(({ template, snapshot }) => (snapshot ? `${template}=${snapshot.name}` : []))
  const asked = Object.entries(request.fromSnapshots ?? {}).map((entry) => entry.join("="))
  if (
    recorded.sort().join() !== asked.sort().join() ||
    record.restorePodFingerprint !== request.restorePod?.fingerprint
  ) {
    if (!hasBackup(record)) return "without a backup"
    return recorded.length > 0
      ? `with the snapshots ${recorded.join(", ")}`
      : "with a restore pod that this request lacks"
  }
  if (node?.name !== request.node) return node ? `with node ${quoted(node.name)}` : "without a node"
  const unnamed = claims.find(({ uid }) => uid !== undefined && request.claimUids?.includes(uid) === false)
  return unnamed && `to replace claim ${quoted(unnamed.name)} of UID ${unnamed.uid}`
}

export function judgeSameRebuild(record: RebuildRecord, request: ParsedRebuildRequest): Refuse | undefined {
  const difference = differenceFrom(record, request)
  if (difference === undefined) return undefined
  const message = `The id ${quoted(record.id)} was used ${difference}.`
  return refuse("RebuildIdReused", message, "Repeat that request to resume it, or give this one a new id.")
}

const rebuilt = (record: RebuildRecord): Done =>
  done("Rebuilt", `Pod ${quoted(record.pod.name)} was rebuilt on ${hasBackup(record) ? "restored" : "fresh"} claims.`, {
    claims: record.claims.map(({ name, uid, volume, volumeState, replacement }) => ({
      name,
      ...(uid && { oldUid: uid }),
      ...(volume && { oldVolume: volume.name }),
      ...(volumeState && { oldVolumeState: volumeState }),
      ...replacement
    }))
  })

function decideEnded(scene: RecordedScene): Decision<RebuildStep> {
  const { record, lock } = scene
  const unlock = lock?.holder.recordKey === rebuildKeyOf(record.id) ? decideUnlock(lock) : undefined
  if (unlock) return unlock
  if (record.phase === "finished") return judgeSnapshotIdentities(record, scene) ?? rebuilt(record)
  const message = `The rebuild ${quoted(record.id)} was cleaned up, and its id deletes nothing any more.`
  return refuse("RebuildAbandoned", message, "Rebuild under a new id.")
}

/** The guards, and the note from which a missing node's grace period is counted. */
function checkLive(scene: RecordedScene): Next {
  const { record, request, now } = scene
  const lost = isAnyVolumeLost(record, scene)
  if (request.onlyIfVolumeLost && lost !== (record.nodeMissingSince !== undefined)) {
    const description = `Record that the old volume's node is ${lost ? "gone" : "back"}`
    return amend("RecordNodeMissing", scene, { nodeMissingSince: lost ? now : undefined }, description)
  }
  return judgeGuards(record, scene)
}

function decideCommit(scene: RecordedScene): Decision<RebuildStep> {
  const { record, replica, freshId, now } = scene
  const objection = checkLive(scene)
  if (objection && objection._tag !== "Act" && !hasBackup(record)) {
    // Nothing has been touched, and the rebuild of the peer that is in the way may need the lock.
    const changes = { lockToken: freshId, yielded: true }
    return amend("RecordYield", scene, changes, `Give up the lock, as a check now objects (${objection.code})`)
  }
  const volumes = record.claims.flatMap((recorded) => restoredVolume(recorded, scene) ?? [])
  return (
    objection ??
    (replica && hasBackup(record)
      ? (judgeNamedClaims(record, scene) ?? judgeFit(volumes, replica, scene))
      : undefined) ??
    amend("RecordCommit", scene, { phase: "committed", committedAt: now }, "Record that the checks have passed again")
  )
}

/** Whether the guards are asked before the lock is taken, so that a rebuild that must wait does not hold it. */
export const checksBeforeLock = (record: RebuildRecord): boolean =>
  record.phase === "started" && (record.yielded === true || record.nodeMissingSince !== undefined)

function decideRecorded(scene: RecordedScene): Decision<RebuildStep> {
  const { record, lock } = scene
  if (hasRebuildEnded(record)) return decideEnded(scene)
  const locking = decideLock(record.workload, holderOf(record), lock)
  if (locking) return (!lock && checksBeforeLock(record) ? checkLive(scene) : undefined) ?? locking
  if (hasBackup(record) && !isRestored(record)) return decideRestore(scene)
  const handOff = hasBackup(record) ? decideHandOff(scene) : undefined
  return handOff ?? (record.phase === "started" ? decideCommit(scene) : decideReplace(scene))
}

/**
 * Picks the next move of a rebuild.
 *
 * It deletes only claims whose UIDs are in the record, so it is safe to repeat and to run twice at once. It assumes
 * uncached reads, made in the order that {@link RebuildObservation} gives.
 */
export function decideRebuild(
  request: ParsedRebuildRequest,
  observed: RebuildObservation,
  moment: Moment
): Decision<RebuildStep> {
  const scene = { ...observed, ...moment, request, replica: replicaOf(request, observed) }
  const { stored, lock } = observed
  if (stored === undefined) return awaitLock(lock) ?? decideStart(scene)
  return judgeSameRebuild(stored.record, request) ?? decideRecorded({ ...scene, ...stored })
}
