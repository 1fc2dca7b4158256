import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { describeWorkload } from "../locking/workload-lock.js"
import { bindsOnFirstUse, classFor, classNameOf } from "../workloads/claims.js"
import { hostnameOf, whyUnschedulable } from "../workloads/nodes.js"
import { named } from "../workloads/objects.js"
import type { StorageClass } from "../workloads/views.js"
import type { MergePatch } from "../workloads/writes.js"
import { workloadKindOf, type Scene } from "./observation.js"
import { hasBackup, type RebuildRecord } from "./record.js"
import type { ReplicaClaim, ReplicaView } from "./workload-kind.js"

export const templateClassName = ({ annotations, spec }: ReplicaClaim): string | undefined =>
  classNameOf({ metadata: { annotations }, spec })

export const templateClass = (claim: ReplicaClaim, { classes }: Scene): StorageClass | undefined =>
  classFor(templateClassName(claim), classes)

export const needsConsumer = (replica: ReplicaView, scene: Scene): boolean =>
  replica.claims.some((claim) => bindsOnFirstUse(templateClass(claim, scene)))

/** What the workload's kind answers when asked to send the pod to the wanted node. */
export function placementOf({ node, pod }: RebuildRecord, scene: Scene): MergePatch | "Placed" | undefined {
  if (!node || !scene.workload) return undefined
  const wanted = { pod: pod.name, node: node.name, hostname: node.hostname, currentNode: scene.pod?.spec.nodeName }
  return workloadKindOf(scene.request, scene.workloadName)?.place?.(scene.workload, wanted)
}

function whyNodeUnfit(record: RebuildRecord, replica: ReplicaView, scene: Scene): string | undefined {
  const node = named(scene.nodes, scene.request.node)
  if (!node) return "does not exist"
  if (!hostnameOf(node)) return "has no kubernetes.io/hostname label"
  if (node.metadata.uid !== record.node?.uid) return "has been replaced since the rebuild began"
  return whyUnschedulable(replica.podSpec, node)
}

export function judgeWantedNode(record: RebuildRecord, replica: ReplicaView, scene: Scene): Refuse | undefined {
  const name = scene.request.node
  if (name === undefined) return undefined
  const unfit = whyNodeUnfit(record, replica, scene)
  if (unfit) {
    const remedy = "Mend the node, or rebuild on another under a new id."
    return refuse("NodeUnfit", `Node ${quoted(name)} ${unfit}.`, remedy, { canClear: true })
  }
  // A restored volume that only this node reaches steers the pod too. That is checked once the volume exists.
  if (placementOf(record, scene) || (hasBackup(record) && needsConsumer(replica, scene))) return undefined
  return refuse(
    "NodeNotPromised",
    `${describeWorkload(record.workload)} cannot promise to make pod ${quoted(record.pod.name)} on node ${quoted(name)}.`,
    "Rebuild without a node, or from a backup on a WaitForFirstConsumer class whose volumes are local to a node."
  )
}
