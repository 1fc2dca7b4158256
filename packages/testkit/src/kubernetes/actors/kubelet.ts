import { kinds, type KubeObject } from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"
import { isGoing, mountedClaims, timestamp, type SimulatedCondition, type SimulatedPod } from "../shapes.js"
import { firstMove, type ClusterActor } from "./actor.js"
import { reaches } from "./affinity.js"

/** What becomes of a pod once its volumes are there. A `Pending` one is asked about again after every change. */
export type PodFate = "Ready" | "Unready" | "Pending" | "Succeeded" | "Failed"

/** A node whose Ready condition is anything but true has no kubelet. */
export const isNodeAlive = (node: KubeObject | undefined): boolean =>
  node !== undefined &&
  ((node.status as { conditions?: readonly SimulatedCondition[] } | undefined)?.conditions ?? []).every(
    ({ type, status }) => type !== "Ready" || status === "True"
  )

/** Starts scheduled pods and stops deleted ones. It leaves a started pod's status to whoever wants to change it. */
export function kubelet(fateOf: (pod: SimulatedPod, admin: ClusterAdmin) => PodFate | undefined): ClusterActor {
  function tend(admin: ClusterAdmin, pod: SimulatedPod): string | undefined {
    const { name, namespace, deletionGracePeriodSeconds } = pod.metadata
    const due = isGoing(pod) ? deletionGracePeriodSeconds !== 0 : pod.status.phase === "Pending"
    const node = due ? admin.get(kinds.Node, pod.spec.nodeName ?? "") : undefined
    if (!node || !isNodeAlive(node)) return undefined
    if (isGoing(pod)) {
      admin.delete(pod, { gracePeriodSeconds: 0 })
      return `stops pod ${name}`
    }
    const mounts = mountedClaims(pod)
      .map((claim) => admin.claim(claim, namespace))
      .every((claim) => claim?.status.phase === "Bound" && reaches(admin.volume(claim.spec.volumeName), node))
    if (!mounts) return undefined
    const fate = fateOf(pod, admin) ?? (pod.spec.restartPolicy === "Always" ? "Ready" : "Succeeded")
    if (fate === "Pending") return undefined
    const ready = {
      type: "Ready",
      status: fate === "Ready" ? "True" : "False",
      lastTransitionTime: timestamp(admin.now())
    }
    const phase = fate === "Ready" || fate === "Unready" ? "Running" : fate
    admin.patch(pod, { status: { phase, conditions: [...(pod.status.conditions ?? []), ready] } })
    return `runs pod ${name}: ${fate}`
  }
  return {
    name: "kubelet",
    watches: [kinds.Pod, kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.Node],
    step: (admin) => firstMove(admin.pods(), (pod) => tend(admin, pod))
  }
}
