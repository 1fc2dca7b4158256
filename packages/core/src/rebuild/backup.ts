import { refuse, wait, type Refuse, type Verdict } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isTerminating, named } from "../workloads/objects.js"
import type { Scene } from "./observation.js"
import type { RebuildRecord, RecordedClaim } from "./record.js"
import { firstOf } from "./steps.js"

/** The backup must cover every claim, or the replica would come back partly empty. */
export function judgeCoverage({ claims }: RebuildRecord, { request }: Scene): Refuse | undefined {
  const templates = claims.map(({ template }) => template)
  const covered = request.restorePod?.mounts ?? (request.fromSnapshots && Object.keys(request.fromSnapshots))
  if (covered === undefined) return undefined
  const unknown = request.fromSnapshots && covered.find((name) => !templates.includes(name))
  if (unknown !== undefined) {
    const remedy = `Use the names of its templates: ${templates.map(quoted).join(", ")}.`
    return refuse("UnknownClaimTemplate", `The workload has no claim template ${quoted(unknown)}.`, remedy)
  }
  const missed = templates.find((template) => !covered.includes(template))
  if (missed === undefined) return undefined
  return refuse(
    "BackupIncomplete",
    `The backup does not cover the claim template ${quoted(missed)}.`,
    request.restorePod ? "Mount a volume of that name in the restore pod." : "Name a snapshot for every template."
  )
}

/** Refuses a snapshot whose name has come to mean another object. */
export const judgeSnapshotIdentities = ({ claims }: RebuildRecord, { snapshots }: Scene): Refuse | undefined =>
  firstOf(claims, ({ snapshot }) => {
    const live = named(snapshots, snapshot?.name)
    if (!live || live.metadata.uid === snapshot?.uid) return undefined
    const message = `VolumeSnapshot ${quoted(live.metadata.name)} was deleted and made again since this rebuild began.`
    return refuse("BackupReplaced", message, "To restore the new one, clean this rebuild up and use a new id.")
  })

/** Whether a restore of this claim may begin. One that has begun is settled without asking. */
export function judgeSnapshot({ template }: RecordedClaim, { request, snapshots }: Scene): Verdict | undefined {
  const name = request.fromSnapshots?.[template]
  if (name === undefined) return undefined
  const snapshot = named(snapshots, name)
  if (!snapshot || isTerminating(snapshot)) {
    const message = `VolumeSnapshot ${quoted(name)} ${snapshot ? "is being deleted" : "does not exist"}.`
    return refuse("BackupMissing", message, "Name a snapshot in the replica's namespace.")
  }
  if (snapshot.status?.readyToUse) return undefined
  const error = snapshot.status?.error?.message
  return wait(
    "BackupNotReady",
    `VolumeSnapshot ${quoted(name)} is not ready to use${error ? `: ${quoted(error)}` : ""}.`
  )
}
