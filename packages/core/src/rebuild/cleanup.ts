import type { KubeObject, Live } from "../cluster/object.js"
import { decideUnlock, describeWorkload, orphanedLockLeftover, type WorkloadLock } from "../locking/workload-lock.js"
import { done, type Decision } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Leftover } from "../outcome/leftover.js"
import { isTerminating, named, unchanged } from "../workloads/objects.js"
import type { PersistentVolume, PersistentVolumeClaim, Pod } from "../workloads/views.js"
import { claimOnRestoredVolume, deleteTemporaryClaim, giveBack, reservation, restoredVolume } from "./hand-off.js"
import { isMarked } from "./helpers.js"
import { condemnedClaims, type StoredRebuild } from "./observation.js"
import { hasRebuildEnded, REBUILD_ID_ANNOTATION, type RebuildRecord, type RecordedClaim } from "./record.js"
import { removeHelperPod } from "./restore.js"
import { amend, firstOf, send, type Next, type RebuildStep } from "./steps.js"

/** What the cleanup of one id reads. Volumes are read before claims. */
export interface RebuildRemains {
  readonly namespace: string
  readonly stored?: StoredRebuild
  /** The locks taken under this id. */
  readonly locks: readonly WorkloadLock[]
  readonly volumes: readonly Live<PersistentVolume>[]
  readonly claims: readonly Live<PersistentVolumeClaim>[]
  readonly helperPod?: Live<Pod>
}

/** A restored volume is never deleted. It goes to the replica if that is all it has, and is set aside otherwise. */
function settleVolume(recorded: RecordedClaim, record: RebuildRecord, remains: RebuildRemains): Next {
  const volume = restoredVolume(recorded, remains)
  if (!volume || !recorded.restored || !isMarked(volume, record)) return undefined
  if (claimOnRestoredVolume(recorded, remains)) return giveBack(volume, recorded.restored.reclaimPolicy)
  const claim = named(remains.claims, recorded.name)
  const { claimRef } = volume.spec
  if (claimRef?.name !== recorded.name || claimRef.uid || !claim?.spec.volumeName || isTerminating(claim))
    return undefined
  // Left reserved, it would hand this backup to the next claim of that name, unasked.
  const write = reservation(volume, remains.namespace, recorded.temporary ?? "")
  return send(
    "UnreserveVolume",
    write,
    `Stop reserving volume ${quoted(volume.metadata.name)} for claim ${quoted(recorded.name)}`
  )
}

const temporariesOf = (record: RebuildRecord, { claims }: RebuildRemains): PersistentVolumeClaim[] =>
  claims.filter((claim) => isMarked(claim, record) && !isTerminating(claim))

function removeHelpers(record: RebuildRecord, remains: RebuildRemains): Next {
  const { helperPod } = remains
  // Beside a finished rebuild, a temporary claim comes from a create that landed late, and holds nothing of its own.
  const empty = temporariesOf(record, remains).find(({ spec }) => !spec.volumeName || record.phase === "finished")
  if (helperPod && isMarked(helperPod, record) && !isTerminating(helperPod)) return removeHelperPod(helperPod)
  return empty && deleteTemporaryClaim(empty, unchanged(empty))
}

/** Ends a rebuild for good and frees its lock. It deletes no data, old or restored. */
export function decideRebuildCleanup(id: string, remains: RebuildRemains): Decision<RebuildStep> {
  const { stored, locks } = remains
  const unlock = firstOf(locks, decideUnlock)
  if (!stored) return unlock ?? done("NothingToClean", `There is no rebuild with the id ${quoted(id)}.`)
  const { record } = stored
  if (!hasRebuildEnded(record)) {
    const changes = { phase: "abandoned", lockToken: undefined } as const
    return amend("RecordAbandoned", stored, changes, `Record the rebuild ${quoted(id)} as abandoned`)
  }
  // The lock goes last, so that `leftovers` shows a cleanup that was cut short.
  const next =
    firstOf(record.claims, (recorded) => settleVolume(recorded, record, remains)) ??
    removeHelpers(record, remains) ??
    unlock
  if (next) return next
  if (record.phase === "finished") return done("CleanedUp", `The rebuild ${quoted(id)} finished, and has left nothing.`)
  const kept = [...temporariesOf(record, remains), ...remains.volumes.filter((volume) => isMarked(volume, record))]
  const keeps = kept.length > 0 ? ` Restored data is kept in ${describeObjects(kept)}.` : ""
  const going = condemnedClaims(record, remains.claims)
    .filter(isTerminating)
    .map(({ metadata }) => ` Claim ${quoted(metadata.name)} is already being deleted, and goes when its pod does.`)
  return done("CleanedUp", `The rebuild ${quoted(id)} is abandoned, and its lock is free.${going.join("")}${keeps}`)
}

const describeObjects = (objects: readonly KubeObject[]): string =>
  objects.map(({ kind = "object", metadata }) => `${kind} ${quoted(metadata.name)}`).join(", ")

function unfinished(record: RebuildRecord): Leftover {
  const progress = record.phase === "committed" ? "may have deleted its old claims" : "has deleted nothing yet"
  return {
    name: record.id,
    operation: "rebuild",
    message: `The rebuild of pod ${quoted(record.pod.name)} of ${describeWorkload(record.workload)} is unfinished, and ${progress}.`,
    remedy: "Repeat the request to finish it, or clean it up to abandon it.",
    since: new Date(record.startedAt).toISOString()
  }
}

/** One entry for each id that has left anything. `marked` is whatever carries a rebuild's label. */
export function rebuildLeftovers(
  records: readonly RebuildRecord[],
  locks: readonly WorkloadLock[],
  marked: readonly KubeObject[]
): Leftover[] {
  const idOf = ({ metadata }: KubeObject): string => metadata.annotations?.[REBUILD_ID_ANNOTATION] ?? metadata.name
  const remaining = marked.filter((object) => !isTerminating(object))
  const objects = remaining.map(idOf).map((id) => ({
    name: id,
    operation: "rebuild",
    message: `An ended rebuild has left ${describeObjects(remaining.filter((object) => idOf(object) === id))}.`,
    remedy: "Clean it up. Claims and volumes that hold restored data are kept: delete them once they are not needed."
  }))
  const orphans = locks.filter(({ orphaned, holder }) => orphaned && holder.operation === "rebuild")
  const all = [
    ...records.filter((record) => !hasRebuildEnded(record)).map(unfinished),
    ...objects,
    ...orphans.map(orphanedLockLeftover)
  ]
  return all.filter(({ name }, index) => all.findIndex((other) => other.name === name) === index)
}
