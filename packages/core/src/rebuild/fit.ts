// The binder passes over a reserved volume that does not fit, without a word, and the replica comes up empty.
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { formatSize } from "../quantity/quantity.js"
import { requestedBytes, storageBytes } from "../workloads/claims.js"
import { isReachableFrom, selectsNode } from "../workloads/nodes.js"
import { named } from "../workloads/objects.js"
import type { PersistentVolume } from "../workloads/views.js"
import type { RecordedScene } from "./observation.js"
import { placementOf } from "./placement.js"
import { firstOf } from "./steps.js"
import type { ReplicaClaim, ReplicaView } from "./workload-kind.js"

function whyUnfit({ metadata, spec }: PersistentVolume, template: ReplicaClaim): string | undefined {
  const volume = `volume ${quoted(metadata.name)}`
  const capacity = storageBytes(spec.capacity) ?? 0n
  if (capacity < requestedBytes(template)) {
    return `${volume} holds ${formatSize(capacity)}, and its claim would request ${formatSize(requestedBytes(template))}`
  }
  const mode = template.spec.accessModes?.find((each) => !spec.accessModes?.includes(each))
  if (mode) return `${volume} lacks the access mode ${mode}`
  const wanted = template.spec.volumeMode ?? "Filesystem"
  return (spec.volumeMode ?? "Filesystem") === wanted ? undefined : `${volume} is not a ${wanted} volume`
}

function whyMisplaced(
  volumes: readonly PersistentVolume[],
  replica: ReplicaView,
  scene: RecordedScene
): string | undefined {
  const { node } = scene.record
  const pinned = volumes.some(({ spec }) => spec.nodeAffinity?.required)
  const hosts = scene.nodes.filter(
    (each) => selectsNode(replica.podSpec, each) && volumes.every((volume) => isReachableFrom(volume, each))
  )
  if (node === undefined)
    return pinned && hosts.length === 0 ? "no node that it may run on reaches them all" : undefined
  if (!named(hosts, node.name)) return `node ${quoted(node.name)} does not reach them`
  const steered = placementOf(scene.record, scene) !== undefined || (pinned && hosts.length === 1)
  return steered ? undefined : `nodes other than ${quoted(node.name)} reach them, and the workload cannot steer the pod`
}

/** `volumes` are in the order of the record's claims. */
export function judgeFit(
  volumes: readonly PersistentVolume[],
  replica: ReplicaView,
  scene: RecordedScene
): Refuse | undefined {
  const reason =
    firstOf(replica.claims, (template) => {
      const volume = volumes[scene.record.claims.findIndex(({ name }) => name === template.name)]
      return volume && whyUnfit(volume, template)
    }) ?? whyMisplaced(volumes, replica, scene)
  if (reason === undefined) return undefined
  return refuse(
    "RestoredVolumeUnfit",
    `The restored volumes cannot serve pod ${quoted(scene.record.pod.name)}: ${reason}.`,
    "The old data is untouched. Clean this rebuild up, mend the class or choose another node, and use a new id."
  )
}
