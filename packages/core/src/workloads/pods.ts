import { quoted } from "../outcome/invalid-input.js"
import { conditionOf, isTerminating } from "./objects.js"
import type { Pod, PodSpec } from "./views.js"

/** Whether the pod is Ready and not being deleted. */
export const isPodReady = (pod: Pod): boolean => !isTerminating(pod) && conditionOf(pod, "Ready")?.status === "True"

/** Whether its containers have stopped for good. */
export const hasPodEnded = (pod: Pod): boolean => pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed"

export const claimNamesOf = (pod: { readonly spec: PodSpec }): readonly string[] =>
  (pod.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? [])

/** The scheduler's reason for leaving the pod without a node, as the end of a sentence. Empty if it has given none. */
export function whyPodWaits(pod: Pod): string {
  const scheduled = conditionOf(pod, "PodScheduled")
  return scheduled?.status === "False" && scheduled.message ? `; the scheduler says ${quoted(scheduled.message)}` : ""
}
