// Asked at the start, and again just before the first claim is deleted. None looks at the target's own health.
import { describeWorkload } from "../locking/workload-lock.js"
import { refuse, wait, type Refuse, type Verdict } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { formatSize } from "../quantity/quantity.js"
import { requestedBytes } from "../workloads/claims.js"
import { isTerminating, named } from "../workloads/objects.js"
import type { Pod } from "../workloads/views.js"
import { countPeers, isAvailable, peersAmong } from "./health.js"
import type { PeerClaims, Scene } from "./observation.js"
import { judgeOldVolumes } from "./old-volumes.js"
import { judgeOwnership } from "./ownership.js"
import { judgeWantedNode, templateClass, templateClassName } from "./placement.js"
import { REBUILD_ID_ANNOTATION, type RebuildRecord } from "./record.js"
import { firstOf } from "./steps.js"
import type { ReplicaClaim, ReplicaView } from "./workload-kind.js"

const canClear = { canClear: true }

/** The refusal for a scene that has no `replica`. */
export function refuseUnwanted({ request, workload, workloadName }: Scene): Refuse {
  return workload
    ? refuse(
        "NotAReplica",
        `${describeWorkload(workloadName)} wants no pod called ${quoted(request.name)}, so it would not come back.`,
        "Check the pod's name against the workload's replicas and ordinals.",
        canClear
      )
    : refuse(
        "WorkloadNotFound",
        `Pod ${quoted(request.name)} has no workload: there is no ${describeWorkload(workloadName)} in namespace ${quoted(request.namespace)}.`,
        "Check the pod's name and namespace, or name the workload and its kind.",
        canClear
      )
}

export function judgeHalted({ workload, workloadName }: Scene, replica: ReplicaView): Refuse | undefined {
  const halted = workload && isTerminating(workload) ? "is being deleted" : replica.halted
  if (halted === undefined) return undefined
  const message = `${describeWorkload(workloadName)} ${halted}, so the replica would not come back.`
  return refuse("WorkloadHalted", message, "Get the workload running first.", canClear)
}

export function judgeTemplates(record: RebuildRecord, replica: ReplicaView): Refuse | undefined {
  const names = (claims: readonly { readonly name: string }[]): string =>
    claims
      .map(({ name }) => name)
      .sort()
      .join()
  const workload = describeWorkload(record.workload)
  if (names(replica.claims) !== names(record.claims)) {
    const message = `The claim templates of ${workload} have changed since the rebuild began.`
    return refuse("TemplatesChanged", message, "Clean this rebuild up, and start one under a new id.")
  }
  if (replica.claims.length > 0) return undefined
  const message = `${workload} has no claim templates, so it has no storage to replace.`
  return refuse("NoClaimTemplates", message, "Delete the pod to restart it.")
}

function judgePeers(replica: ReplicaView, peers: readonly Pod[], claims: PeerClaims, scene: Scene): Refuse | undefined {
  const { minHealthy, name } = scene.request
  const { healthy, losses } = countPeers(peers, claims, scene)
  if (healthy < minHealthy) {
    const why = losses[0] === undefined ? "" : ` ${losses[0]}, so that pod does not count.`
    return refuse(
      "TooFewHealthyPeers",
      `${healthy} of the ${replica.peers.length} other replicas of ${describeWorkload(scene.workloadName)} are healthy, and the request needs ${minHealthy}.${why}`,
      "Wait for them or rebuild them first, or lower --min-healthy if this replica's data can be spared or comes from a backup.",
      { canClear: replica.peers.length >= minHealthy }
    )
  }
  const blocker = unavailablePredecessor(replica, peers, scene)
  if (blocker === undefined) return undefined
  return refuse(
    "BlockedByEarlierReplica",
    `Pod ${quoted(name)} would not be made again while ${quoted(blocker)}, which starts before it, is not Ready.`,
    "Mend or rebuild that replica first.",
    canClear
  )
}

function unavailablePredecessor(replica: ReplicaView, peers: readonly Pod[], scene: Scene): string | undefined {
  const available = new Set(peers.filter((peer) => isAvailable(peer, scene)).map(({ metadata }) => metadata.name))
  return replica.startsAfter.find((name) => !available.has(name))
}

function judgeFreshClaim(claim: ReplicaClaim, record: RebuildRecord, scene: Scene): Refuse | undefined {
  const className = templateClassName(claim)
  if (className !== "" && !templateClass(claim, scene)) {
    const wanted = className === undefined ? "the default StorageClass" : `StorageClass ${quoted(className)}`
    const message = `A fresh claim ${quoted(claim.name)} would need ${wanted}, which does not exist.`
    return refuse("StorageClassMissing", message, "Create the class.", canClear)
  }
  const live = named(scene.claims, claim.name)
  const recorded = record.claims.find(({ name }) => name === claim.name)
  const before = live ? requestedBytes(live) : BigInt(recorded?.requestedBytes ?? 0)
  if (requestedBytes(claim) >= before || scene.request.allowSmaller) return undefined
  return refuse(
    "ClaimWouldShrink",
    `Claim ${quoted(claim.name)} requests ${formatSize(before)}, and a fresh one would request ${formatSize(requestedBytes(claim))}.`,
    "Expand the workload's claim template first, or allow a smaller claim (--allow-smaller)."
  )
}

/** The binder would give the fresh claim that volume, and the replica would come back on a backup unasked. */
const judgeReservations = ({ name }: ReplicaClaim, { checks, request }: Scene): Refuse | undefined =>
  firstOf(checks?.heldVolumes ?? [], ({ metadata, spec: { claimRef } }) => {
    if (claimRef?.namespace !== request.namespace || claimRef.name !== name || claimRef.uid) return undefined
    const id = quoted(metadata.annotations?.[REBUILD_ID_ANNOTATION] ?? "")
    return refuse(
      "BackupStillReserved",
      `Volume ${quoted(metadata.name)} holds the backup that rebuild ${id} restored, and is reserved for claim ${quoted(name)}.`,
      "Clean that rebuild up. If the volume stays reserved, delete the pod to take the backup, or set the volume's claimRef.name to an unused name and repeat.",
      canClear
    )
  })

function judgeObjection({ checks, request }: Scene): Refuse | undefined {
  if (checks?.objection === undefined) return undefined
  const message = `The caller's check objects to rebuilding pod ${quoted(request.name)}: ${quoted(checks.objection)}.`
  return refuse("CheckObjected", message, "Deal with the objection, as by moving the primary elsewhere.", canClear)
}

/** The first reason not to go on. */
export function judgeGuards(record: RebuildRecord, scene: Scene): Verdict | undefined {
  const { replica, checks, workload } = scene
  if (!replica) return refuseUnwanted(scene)
  if (!checks) return wait("PeersUnknown", `The peers of pod ${quoted(record.pod.name)} have not been read.`)
  const peers = peersAmong(checks.pods, workload, replica)
  return (
    judgeHalted(scene, replica) ??
    judgeTemplates(record, replica) ??
    judgeOwnership(replica, peers, scene) ??
    judgePeers(replica, peers, checks.peerClaims, scene) ??
    judgeObjection(scene) ??
    firstOf(replica.claims, (claim) => judgeFreshClaim(claim, record, scene) ?? judgeReservations(claim, scene)) ??
    judgeWantedNode(record, replica, scene) ??
    judgeOldVolumes(record, scene)
  )
}
