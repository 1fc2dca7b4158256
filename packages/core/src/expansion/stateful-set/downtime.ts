// Stopping one replica. The set is deleted meanwhile, since that alone keeps a pod from coming back without touching
// `replicas` or `ordinals`, either of which deletes claims under `whenScaled: Delete`.
import { act, wait, type Act, type Wait } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { formatSize } from "../../quantity/quantity.js"
import { isTerminating, unchanged } from "../../workloads/objects.js"
import type { Pod } from "../../workloads/views.js"
import { judgeClaims } from "../claim/checks.js"
import { advanceClaim } from "../claim/decide.js"
import { needsController } from "../claim/model.js"
import { templateOf } from "./members.js"
import { setSubject, type SetGoal, type SetObserved, type SetStep, type StoredSetRecord } from "./model.js"
import { decideLetGo, isHeld, POD_HOLD, recordProgress, stoppedPodOf } from "./recover.js"
import { awaitPeers, surveyOf, type StopReplica } from "./survey.js"

const evict = ({ metadata: { name, uid } }: Pod): Act<SetStep> =>
  act(
    { _tag: "EvictPod", name, onlyIf: { uid } },
    `Evict pod ${quoted(name)}: its replica is down until its claim has grown`
  )

/** The next move while the set is deleted for a replica's sake, or `undefined` when it is to be put back. */
export function decideWhileDeleted(goal: SetGoal, observed: SetObserved, now: number): Act<SetStep> | Wait | undefined {
  const { record } = observed
  const { saved, stop, evictFirst } = record?.value ?? {}
  if (!record || !saved || !stop || !goal.allowDowntime || saved.size !== formatSize(goal.sizeBytes)) return undefined
  if (saved.restoredAs !== undefined) return undefined
  const template = templateOf(saved.set, goal.template)
  const survey = template && surveyOf(goal, saved.set, template, observed)
  const member = survey?.members.find(({ claim }) => claim.metadata.name === stop.claim)
  if (!survey || !member || !needsController(member) || judgeClaims([member], goal, observed)) return undefined

  const pod = stoppedPodOf(observed)
  if (pod && !isTerminating(pod)) {
    if (evictFirst || awaitPeers(survey, pod, observed.pods, now)) return undefined
    if (observed.setback !== "EvictionBlocked") return evict(pod)
    const why = `a disruption budget protects pod ${quoted(stop.name)}`
    return recordProgress(record, { stop: undefined, evictFirst: true }, why)
  }
  // Any other pod on the claim would keep the set deleted for as long as it liked.
  if (member.users.some((user) => user !== pod)) return undefined
  const next = decideLetGo(observed) ?? advanceClaim(member, goal.sizeBytes, true, observed.attachments)
  if (next._tag === "Act") return next
  return { ...next, message: `${next.message} ${setSubject(goal.name)} stays deleted until then, or until a cleanup.` }
}

/**
 * Evicts a pod while its set still exists. `undefined` once it is on its way out.
 *
 * A budget in terms of `maxUnavailable` or a percentage allows no eviction of a pod without a controller. So once a
 * budget has said no, the eviction comes first, and a finalizer keeps the pod's name taken until the set is gone.
 */
export function decideEvictFirst(
  { pod, claim }: StopReplica,
  record: StoredSetRecord,
  observed: SetObserved
): Act<SetStep> | Wait | undefined {
  const { name, finalizers = [] } = pod.metadata
  if (isHeld(pod) && record.value.stop) {
    if (isTerminating(pod)) return undefined
    if (observed.setback !== "EvictionBlocked") return evict(pod)
    const message =
      `A disruption budget does not allow pod ${quoted(name)} to be evicted yet. ` +
      `The pod keeps the finalizer ${quoted(POD_HOLD)} until then, or until a cleanup.`
    return wait("DisruptionBudgetBlocks", message, { details: { pod: name } })
  }
  const onlyIf = unchanged(pod)
  if (record.value.stop?.resourceVersion !== onlyIf.resourceVersion) {
    return recordProgress(record, { stop: { name, claim, ...onlyIf } }, `pod ${quoted(name)} is to stop`)
  }
  return act(
    { _tag: "HoldPod", name, metadata: { finalizers: [...finalizers, POD_HOLD] }, onlyIf },
    `Hold pod ${quoted(name)} with a finalizer, so that nothing replaces it`
  )
}
