import { kinds } from "../cluster/kinds.js"
import type { KubeObject } from "../cluster/object.js"
import { act, refuse, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { requestedBytes } from "../workloads/claims.js"
import { hostnameOf } from "../workloads/nodes.js"
import { named } from "../workloads/objects.js"
import { creation } from "../workloads/writes.js"
import { judgeCoverage, judgeSnapshot } from "./backup.js"
import { judgeGuards, refuseUnwanted } from "./guards.js"
import { helperPod } from "./helpers.js"
import type { Scene } from "./observation.js"
import { homesOf, isAnyVolumeLost, stateOfOldVolume } from "./old-volumes.js"
import { hasBackup, type RebuildRecord, type RecordedClaim, type RecordedObject } from "./record.js"
import { asksForBackup } from "./request.js"
import { firstOf, type RebuildStep } from "./steps.js"
import type { ReplicaClaim, ReplicaView } from "./workload-kind.js"

const identityOf = ({ metadata: { name, uid } }: KubeObject): RecordedObject => ({ name, uid })

/** Short enough to be a label's value and a hostname. */
const helperName = (stem: string, mark: string): string => `${stem.slice(0, 40).replace(/[-.]+$/, "")}-${mark}`

function recordClaim({ template, name, labels }: ReplicaClaim, scene: Scene): RecordedClaim {
  const claim = named(scene.claims, name)
  const volumeName = claim?.spec.volumeName
  const volume = named(scene.volumes, volumeName)
  const snapshot = named(scene.snapshots, scene.request.fromSnapshots?.[template])
  const recorded: RecordedClaim = {
    template,
    name,
    labels,
    uid: claim?.metadata.uid,
    requestedBytes: claim && String(requestedBytes(claim)),
    volume: volumeName ? { name: volumeName, uid: volume?.metadata.uid } : undefined,
    nodes: homesOf(volume, scene)?.map(identityOf),
    snapshot: snapshot && identityOf(snapshot)
  }
  return { ...recorded, volumeState: stateOfOldVolume(recorded, scene) }
}

function firstRecord(replica: ReplicaView, scene: Scene): RebuildRecord {
  const { request, freshId, now } = scene
  const mark = freshId.replaceAll("-", "").slice(0, 12)
  const restores = asksForBackup(request)
  const node = named(scene.nodes, request.node)
  const record: RebuildRecord = {
    format: 1,
    id: request.id,
    phase: "started",
    lockToken: freshId,
    mark,
    startedAt: now,
    workload: { ...scene.workloadName },
    pod: { name: request.name, uid: scene.pod?.metadata.uid },
    node: node && { ...identityOf(node), hostname: hostnameOf(node) ?? "" },
    claims: replica.claims.map((claim, index) => ({
      ...recordClaim(claim, scene),
      temporary: restores ? helperName(`volguard-${index}-${claim.name}`, mark) : undefined
    })),
    helperPod: restores ? helperName(request.restorePod?.name ?? `volguard-${request.name}`, mark) : undefined,
    restorePodFingerprint: request.restorePod?.fingerprint
  }
  return isAnyVolumeLost(record, scene) ? { ...record, nodeMissingSince: now } : record
}

/** With named UIDs, no claim that is there now may be another. */
export function judgeNamedClaims(record: RebuildRecord, { request, claims, stored }: Scene): Refuse | undefined {
  const { claimUids } = request
  if (claimUids === undefined) return undefined
  return firstOf(record.claims, ({ name, restored }) => {
    // A claim that has taken the restored volume is the replacement, and is not deleted.
    if (restored && named(claims, name)?.spec.volumeName === restored.name) return undefined
    const uid = named(claims, name)?.metadata.uid
    // With its record lost, a restore would go on to replace whichever claim the workload makes next.
    if (uid === undefined ? stored || !hasBackup(record) : claimUids.includes(uid)) return undefined
    return refuse(
      "ClaimUidMismatch",
      `Claim ${quoted(name)} ${uid ? `has the UID ${uid}, which the request does not name` : "is gone"}.`,
      "It may have been replaced already. Look at the replica, and name the UIDs of all its claims if they must go."
    )
  })
}

/** With no record yet: judge the request, then write down what it may delete. */
export function decideStart(scene: Scene): Decision<RebuildStep> {
  if (!scene.replica) return refuseUnwanted(scene)
  const record = firstRecord(scene.replica, scene)
  const guard = judgeGuards(record, scene)
  const verdict =
    judgeNamedClaims(record, scene) ??
    judgeCoverage(record, scene) ??
    // A node's grace period is counted from the record, so that wait has to come after it.
    (guard?.code === "NodeMissing" ? undefined : guard) ??
    firstOf(record.claims, (claim) => judgeSnapshot(claim, scene))
  const description = `Record the rebuild ${quoted(record.id)} of pod ${quoted(record.pod.name)}, with its claims' UIDs`
  if (verdict) return verdict
  // A restore pod that the server would reject is better found before there is anything to clean up.
  const vet =
    scene.request.restorePod && creation(kinds.Pod, helperPod("", scene.replica, { ...scene, record, version: "" }))
  return act({ _tag: "RecordIntent", record, vet }, description)
}
