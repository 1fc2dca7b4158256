// Whether the pod and the claims under a replica's names are that replica's, and no one else's.
import { describeWorkload } from "../locking/workload-lock.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { parseSelector } from "../selectors/parse.js"
import { controllerOf, named } from "../workloads/objects.js"
import { claimNamesOf } from "../workloads/pods.js"
import type { Pod } from "../workloads/views.js"
import { belongsTo } from "./health.js"
import type { Scene } from "./observation.js"
import { firstOf } from "./steps.js"
import type { ReplicaClaim, ReplicaView } from "./workload-kind.js"

/** A label that the workload selects by, with another value. A claim that was made by hand may have none at all. */
function foreignLabelOf({ name, labels }: ReplicaClaim, replica: ReplicaView, { claims }: Scene): string | undefined {
  const selecting = new Set(parseSelector(replica.selector).map(({ key }) => key))
  return Object.entries(named(claims, name)?.metadata.labels ?? {})
    .find(([key, value]) => selecting.has(key) && Object.hasOwn(labels, key) && labels[key] !== value)
    ?.join("=")
}

function whyNotItsOwn(
  wanted: ReplicaClaim,
  replica: ReplicaView,
  peers: readonly Pod[],
  scene: Scene
): string | undefined {
  const { name, template } = wanted
  const sharer = peers.find((peer) => claimNamesOf(peer).includes(name))
  if (sharer) return `pod ${quoted(sharer.metadata.name)} mounts it too`
  if (scene.pod && !claimNamesOf(scene.pod).includes(name)) {
    return `the pod does not mount it as its volume ${quoted(template)}`
  }
  // Sets "b" and "a-b", with templates "x-a" and "x", both call their first claim "x-a-b-0".
  const claim = named(scene.claims, name)
  const owner = claim && controllerOf(claim)
  const foreign = owner?.kind === scene.workloadName.kind && owner.name !== scene.workloadName.name
  if (foreign) return `${describeWorkload(owner)} owns it`
  // Under the default retention policy a claim has no owner, and only its labels tell.
  const label = foreignLabelOf(wanted, replica, scene)
  return label && `its label ${quoted(label)} is another workload's`
}

export function judgeOwnership(replica: ReplicaView, peers: readonly Pod[], scene: Scene): Refuse | undefined {
  const { pod, workload, workloadName } = scene
  if (pod && !belongsTo(pod, workload, replica)) {
    const message = `Pod ${quoted(pod.metadata.name)} is not a pod of ${describeWorkload(workloadName)}.`
    return refuse("ForeignPod", message, "Name the workload that controls it.")
  }
  return firstOf(replica.claims, (claim) => {
    const reason = whyNotItsOwn(claim, replica, peers, scene)
    if (reason === undefined) return undefined
    const message = `Claim ${quoted(claim.name)} is not this replica's alone: ${reason}.`
    return refuse(
      "ClaimNotExclusive",
      message,
      "Find out whose data it holds. Replace it by hand, or correct its labels if only they are wrong."
    )
  })
}
