import { refuse, wait, type Refuse, type Wait } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { controllerOf, isTerminating } from "../../workloads/objects.js"
import { isPodReady } from "../../workloads/pods.js"
import { ordinalOfClaim, ordinalsOf, podNameOf } from "../../workloads/stateful-sets.js"
import type { ClaimTemplate, PersistentVolumeClaim, Pod, StatefulSet } from "../../workloads/views.js"
import { setSubject } from "./model.js"

/** A claim that the set's template gave rise to. */
export interface Member {
  readonly claim: PersistentVolumeClaim
  /** The replica that it belongs to, unless it is kept from a scale-down. */
  readonly podName: string | undefined
}

export function templateOf(set: StatefulSet, wanted: string | undefined): ClaimTemplate | undefined {
  const templates = set.spec.volumeClaimTemplates ?? []
  if (wanted === undefined) return templates.length === 1 ? templates[0] : undefined
  return templates.find(({ metadata }) => metadata.name === wanted)
}

export function noSuchTemplate(set: StatefulSet, wanted: string | undefined): Refuse {
  const names = (set.spec.volumeClaimTemplates ?? []).map(({ metadata }) => quoted(metadata.name))
  const subject = setSubject(set.metadata.name)
  const remedy = names.length > 0 ? `Name one of ${names.join(", ")} (--claim).` : "Grow its claims one by one."
  return wanted === undefined && names.length > 0
    ? refuse("TemplateAmbiguous", `${subject} has ${names.length} claim templates.`, remedy)
    : refuse("TemplateNotFound", `${subject} has no claim template${wanted ? ` ${quoted(wanted)}` : ""}.`, remedy)
}

/** A name alone proves nothing: template `data` of set `a-b` and template `data-a` of set `b` give the same ones. */
function belongsElsewhere(claim: PersistentVolumeClaim, set: StatefulSet): boolean {
  const { labels = {}, ownerReferences = [] } = claim.metadata
  return (
    Object.entries(set.spec.selector.matchLabels ?? {}).some(([key, value]) => (labels[key] ?? value) !== value) ||
    ownerReferences.some(({ kind, name }) => kind === "StatefulSet" && name !== set.metadata.name)
  )
}

/** The template's claims in order of ordinal: those of the replicas, and those kept from a scale-down. */
export function membersOf(
  set: StatefulSet,
  template: ClaimTemplate,
  claims: readonly PersistentVolumeClaim[]
): readonly Member[] {
  const wanted = new Set(ordinalsOf(set))
  return claims
    .flatMap((claim) => {
      const ordinal = ordinalOfClaim(template.metadata.name, set.metadata.name, claim.metadata.name)
      if (ordinal === undefined) return []
      const podName = wanted.has(ordinal) ? podNameOf(set.metadata.name, ordinal) : undefined
      const ours = podName !== undefined || !(isTerminating(claim) || belongsElsewhere(claim, set))
      return ours ? [{ ordinal, claim, podName }] : []
    })
    .sort((a, b) => a.ordinal - b.ordinal)
}

/**
 * The wait for a rollout. A recreated set forgets which revision was current, so a partition would stop holding.
 * An unready pod is no reason to wait: a full disk is why many sets are grown.
 */
export function awaitRollout({ metadata, spec, status = {} }: StatefulSet): Wait | undefined {
  const subject = setSubject(metadata.name)
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) {
    return wait("SetNotSettled", `The controller has yet to catch up with ${subject}.`)
  }
  const rolling =
    status.currentRevision !== status.updateRevision || (status.updatedReplicas ?? 0) < (status.replicas ?? 0)
  if (!rolling || spec.updateStrategy?.type === "OnDelete") return undefined
  return wait(
    "RolloutInProgress",
    `${subject} is rolling out revision ${quoted(status.updateRevision ?? "")}. ` +
      "If a full disk holds the rollout up, grow only the claims first."
  )
}

/**
 * The wait for a controller that may be about to make the set an owner of claims, as it does for each replica that
 * turns Ready. The garbage collector deletes a dependent that it learns of just after an orphaning.
 */
export function awaitAdoption(set: StatefulSet, pods: readonly Pod[]): Wait | undefined {
  if (set.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted !== "Delete") return undefined
  const ready = pods.filter((pod) => controllerOf(pod)?.uid === set.metadata.uid && isPodReady(pod))
  return (set.status?.readyReplicas ?? 0) >= ready.length
    ? undefined
    : wait("SetNotSettled", `The controller has yet to catch up with ${setSubject(set.metadata.name)}.`)
}

/** The claims that a request is about, among all those of the namespace. */
export function claimsToGrow(
  set: StatefulSet,
  wanted: string | undefined,
  claims: readonly PersistentVolumeClaim[]
): readonly PersistentVolumeClaim[] {
  const template = templateOf(set, wanted)
  return template ? membersOf(set, template, claims).map(({ claim }) => claim) : []
}
