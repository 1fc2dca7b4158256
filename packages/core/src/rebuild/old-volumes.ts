// Whether the machines that held the old volumes are still there, and what follows from that.
import { refuse, wait, type Verdict } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isNodeLocal, isNodeReady, isReachableFrom } from "../workloads/nodes.js"
import { epochMsOf, named } from "../workloads/objects.js"
import type { ClusterNode, PersistentVolume } from "../workloads/views.js"
import type { Scene } from "./observation.js"
import type { OldVolumeState, RebuildRecord, RecordedClaim } from "./record.js"

export const homesOf = (volume: PersistentVolume | undefined, { nodes }: Scene): ClusterNode[] | undefined =>
  volume && isNodeLocal(volume) ? nodes.filter((node) => isReachableFrom(volume, node)) : undefined

export function stateOfOldVolume(recorded: RecordedClaim, scene: Scene): OldVolumeState | undefined {
  const volume = named(scene.volumes, recorded.volume?.name)
  const homes = volume?.metadata.uid === recorded.volume?.uid ? homesOf(volume, scene) : undefined
  if (homes === undefined) return undefined
  if (homes.length === 0) return "VolumeLost"
  // A node that is younger than the volume cannot be the one that the volume was made on.
  const madeAt = epochMsOf(volume?.metadata.creationTimestamp) ?? Infinity
  const originals = homes.filter(
    ({ metadata }) =>
      (epochMsOf(metadata.creationTimestamp) ?? 0) <= madeAt && recorded.nodes?.some(({ uid }) => uid === metadata.uid)
  )
  if (originals.length === 0) return "NodeReplaced"
  return originals.some(isNodeReady) ? "Present" : "NodeNotReady"
}

export const isAnyVolumeLost = (record: RebuildRecord, scene: Scene): boolean =>
  record.claims.some((recorded) => stateOfOldVolume(recorded, scene) === "VolumeLost")

export function judgeOldVolumes(record: RebuildRecord, scene: Scene): Verdict | undefined {
  const { request, now } = scene
  const replaced = record.claims.find((recorded) => stateOfOldVolume(recorded, scene) === "NodeReplaced")
  if (replaced && !request.allowReplacedNode) {
    return refuse(
      "NodeReplaced",
      `The node that held claim ${quoted(replaced.name)} has been replaced by another under the same labels.`,
      "If the disks went with the old machine, allow a replaced node (--allow-replaced-node). If the machine only registered again, the data may be intact."
    )
  }
  if (replaced || !request.onlyIfVolumeLost) return undefined
  if (!isAnyVolumeLost(record, scene)) {
    return refuse(
      "VolumeNotLost",
      `No volume of pod ${quoted(record.pod.name)} is pinned to a node that is gone. NotReady is not gone.`,
      "Delete the Node once its machine is gone for good, or rebuild without this condition.",
      { canClear: true }
    )
  }
  const since = record.nodeMissingSince ?? now
  const leftMs = since + request.nodeGraceMs - now
  if (leftMs <= 0) return undefined
  return wait(
    "NodeMissing",
    `The node that held pod ${quoted(record.pod.name)}'s data is gone, and may yet come back.`,
    {
      since,
      retryAfterMs: Math.min(leftMs, 30_000)
    }
  )
}
