import { kinds, type KubeObject } from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"
import {
  isGoing,
  mountedClaims,
  SELECTED_NODE,
  timestamp,
  type SimulatedClaim,
  type SimulatedClass,
  type SimulatedPod
} from "../shapes.js"
import { firstMove, type ClusterActor } from "./actor.js"
import { reaches, selects } from "./affinity.js"
import { freeVolumes, giveVolume, NO_PROVISIONER, reservedVolume } from "./binder.js"
import { isNodeAlive } from "./kubelet.js"

const takesPod = (node: KubeObject, { spec }: SimulatedPod): boolean =>
  isNodeAlive(node) &&
  !(node.spec as { unschedulable?: boolean } | undefined)?.unschedulable &&
  Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => node.metadata.labels?.[key] === value) &&
  selects(spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node)

function takesClaim(admin: ClusterAdmin, node: KubeObject, claim: SimulatedClaim | undefined): boolean {
  if (!claim || isGoing(claim)) return false
  if (claim.status.phase === "Bound") return reaches(admin.volume(claim.spec.volumeName), node)
  const storageClass = admin.get(kinds.StorageClass, claim.spec.storageClassName ?? "") as SimulatedClass | undefined
  if (storageClass?.volumeBindingMode !== "WaitForFirstConsumer") return false
  const reserved = reservedVolume(admin, claim)
  if (reserved) return reaches(reserved, node)
  const selected = claim.metadata.annotations?.[SELECTED_NODE]
  if (selected !== undefined) return selected === node.metadata.name
  return storageClass.provisioner !== NO_PROVISIONER || freeVolumes(admin, claim).some((free) => reaches(free, node))
}

/** Sets a late-binding claim on its way to the node. */
function steer(admin: ClusterAdmin, claim: SimulatedClaim, node: KubeObject): string | undefined {
  if (claim.metadata.annotations?.[SELECTED_NODE] !== undefined || reservedVolume(admin, claim)) return undefined
  const free = freeVolumes(admin, claim).find((volume) => reaches(volume, node))
  if (free) return giveVolume(admin, free, claim)
  admin.patch(claim, { metadata: { annotations: { [SELECTED_NODE]: node.metadata.name } } })
  return `picks node ${node.metadata.name} for claim ${claim.metadata.name}`
}

function schedule(admin: ClusterAdmin, pod: SimulatedPod): string | undefined {
  const { nodeName, schedulingGates, schedulerName = "default-scheduler" } = pod.spec
  if (nodeName !== undefined || schedulingGates || schedulerName !== "default-scheduler" || isGoing(pod))
    return undefined
  const { name, namespace } = pod.metadata
  const claims = mountedClaims(pod).map((claimName) => admin.claim(claimName, namespace))
  const load = (node: KubeObject): number =>
    admin.pods().filter((each) => each.spec.nodeName === node.metadata.name).length
  const [node] = admin
    .list(kinds.Node)
    .filter((each) => takesPod(each, pod) && claims.every((claim) => takesClaim(admin, each, claim)))
    .sort((a, b) => load(a) - load(b))
  const scheduled = (status: string, reason?: string): object => ({
    conditions: [{ type: "PodScheduled", status, reason, lastTransitionTime: timestamp(admin.now()) }]
  })
  if (!node) {
    if (pod.status.conditions) return undefined
    admin.patch(pod, { status: scheduled("False", "Unschedulable") })
    return `finds no node for pod ${name} yet`
  }
  const unbound = claims.flatMap((claim) => (claim && claim.status.phase !== "Bound" ? [claim] : []))
  if (unbound.length > 0) return firstMove(unbound, (claim) => steer(admin, claim, node))
  admin.patch(pod, { spec: { nodeName: node.metadata.name }, status: scheduled("True") })
  return `puts pod ${name} on node ${node.metadata.name}`
}

/** Puts each pod on the emptiest node that its selectors and volumes allow. */
export const scheduler = (): ClusterActor => ({
  name: "scheduler",
  watches: [kinds.Pod, kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.Node, kinds.StorageClass],
  step: (admin) => firstMove(admin.pods(), (pod) => schedule(admin, pod))
})
