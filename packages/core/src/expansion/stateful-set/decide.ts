import { awaitLock, decideLock, decideUnlock } from "../../locking/workload-lock.js"
import { act, refuse, type Act, type Decision, type Moment, type Verdict } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { formatSize } from "../../quantity/quantity.js"
import { requestedBytes } from "../../workloads/claims.js"
import { isTerminating, unchanged } from "../../workloads/objects.js"
import { awaitDetach, setRequest } from "../claim/decide.js"
import { decideEvictFirst, decideWhileDeleted } from "./downtime.js"
import { manifestOf } from "./manifest.js"
import { noSuchTemplate, templateOf } from "./members.js"
import {
  setHolder,
  setRecordKey,
  setSubject,
  setWorkload,
  type SavedSet,
  type SetAndRecord,
  type SetGoal,
  type SetObserved,
  type SetStep,
  type StoppedPod,
  type StoredSetRecord
} from "./model.js"
import {
  decideLetGo,
  decidePutBack,
  decideWindDown,
  isArmed,
  isHeld,
  isSupplanted,
  recordProgress,
  stoppedPodOf
} from "./recover.js"
import { deletesSet, judgeSet, nextMove, surveyOf, type Move, type StopReplica, type Survey } from "./survey.js"

const podsToStop = ({ toStop }: Survey): readonly string[] => toStop.flatMap(({ podName }) => podName ?? [])

const savedFor = (goal: SetGoal, { set, template }: Survey, growsTemplate: boolean): SavedSet => ({
  set,
  size: formatSize(goal.sizeBytes),
  ...(growsTemplate && { template: template.metadata.name })
})

function begin(goal: SetGoal, survey: Survey, observed: SetObserved, moment: Moment): Act<SetStep> {
  const { name, sizeBytes } = goal
  const requests = survey.pending.flatMap(({ claim, stage }) =>
    stage === "unasked" ? [setRequest(claim, sizeBytes).step] : []
  )
  const create = deletesSet(goal, survey) ? manifestOf(savedFor(goal, survey, survey.growsTemplate)) : undefined
  const stops = podsToStop(survey).map(quoted).join(", ")
  const downtime = stops && `, with downtime for pods ${stops}, one at a time`
  const recreation = create ? ", deleting the set and creating it again" : ""
  return act(
    {
      _tag: "BeginExpansion",
      record: { format: 1, name, since: new Date(moment.now).toISOString(), lockToken: moment.freshId },
      version: observed.record?.version,
      rehearsal: { requests, create }
    },
    `Begin to grow ${setSubject(name)} to ${formatSize(sizeBytes)}${downtime}${recreation}`
  )
}

/** Deletes the set, but only the very version whose manifest the record holds. */
function saveAndDelete(
  observed: SetObserved,
  record: StoredSetRecord,
  saved: SavedSet,
  stop?: StoppedPod
): Act<SetStep> {
  const subject = setSubject(observed.name)
  const known = record.value
  const same =
    known.saved?.size === saved.size && known.saved.template === saved.template && known.stop?.uid === stop?.uid
  if (same && isArmed(observed)) {
    return act({ _tag: "DeleteSet", onlyIf: unchanged(saved.set) }, `Delete ${subject}, leaving its pods and claims`)
  }
  return act(
    {
      _tag: "SaveManifest",
      record: { ...known, saved, stop },
      version: record.version,
      rehearsal: { requests: [], create: manifestOf(saved) }
    },
    `Save the manifest of ${subject}`
  )
}

/** Takes a move through the journal. The lock is held. */
function carryOut(
  goal: SetGoal,
  survey: Survey,
  next: Move | Verdict,
  observed: SetObserved,
  record: StoredSetRecord
): Decision<SetStep> {
  const { saved, stop, evictFirst } = record.value
  const stale = stop !== undefined && !(next._tag === "StopReplica" && next.pod.metadata.uid === stop.uid)
  const spent = saved !== undefined && !isArmed(observed)
  // A manifest that outlived its delete would bring back a set that someone later deletes on purpose.
  const tidy = recordProgress(
    record,
    { ...(stale && { stop: undefined }), ...(spent && { saved: undefined }) },
    `${setSubject(goal.name)} is in place`
  )
  if (stale) return decideLetGo(observed) ?? tidy
  if (next._tag === "GrowTemplate") return saveAndDelete(observed, record, savedFor(goal, survey, true))
  if (next._tag !== "StopReplica") return spent ? tidy : next
  const eviction = evictFirst ? decideEvictFirst(next, record, observed) : undefined
  if (eviction) return spent ? tidy : eviction
  const stopping = { name: next.pod.metadata.name, claim: next.claim, ...unchanged(next.pod) }
  return saveAndDelete(observed, record, savedFor(goal, survey, false), evictFirst ? stop : stopping)
}

/** A replica that is evicted and held is down already, so its turn goes on whatever else has changed. */
function stopUnderWay(survey: Survey, observed: SetObserved): StopReplica | undefined {
  const pod = stoppedPodOf(observed)
  const member = survey.toStop.find(({ podName }) => podName === pod?.metadata.name)
  return pod && member && isHeld(pod) && isTerminating(pod)
    ? { _tag: "StopReplica", pod, claim: member.claim.metadata.name }
    : undefined
}

/** Keeps the saved manifest for the user, and gives up the lock. */
function leaveToOther(observed: SetObserved, record: StoredSetRecord): Decision<SetStep> {
  const subject = setSubject(observed.name)
  const step = record.value.lockToken
    ? recordProgress(record, { lockToken: undefined, stop: undefined }, `someone else has made ${subject}`)
    : decideUnlock(observed.lock)
  return (
    decideLetGo(observed) ??
    step ??
    refuse(
      "SetRecreatedByOther",
      `Someone else made ${subject} again while it was deleted, with a template that is still too small.`,
      `Pause what made it, or change the size there. Then clean up ${quoted(setRecordKey(observed.name))} and repeat.`
    )
  )
}

function decideOnSurvey(goal: SetGoal, survey: Survey, observed: SetObserved, moment: Moment): Decision<SetStep> {
  const { record, lock } = observed
  const end = (verdict: Verdict): Decision<SetStep> => decideWindDown(observed) ?? verdict
  const sameSize = record?.value.saved?.size === formatSize(goal.sizeBytes)
  if (record && sameSize && isSupplanted(observed) && survey.growsTemplate) return leaveToOther(observed, record)

  const token = record?.value.lockToken
  const busy = awaitLock(lock, token)
  const refusal = judgeSet(goal, survey, observed)
  // Another holder's work, such as a claim that a rebuild is replacing, is no reason to refuse.
  if (refusal) return busy ?? end(refusal)
  const blocked = goal.allowDowntime ? undefined : survey.toStop.map((member) => awaitDetach(member, [])).find(Boolean)
  if (blocked) return end(blocked)

  const next = stopUnderWay(survey, observed) ?? nextMove(goal, survey, observed, moment.now)
  if (next._tag === "Done") return end(next)
  if (record === undefined || token === undefined) {
    if (busy) return busy
    return next._tag === "Wait" ? next : begin(goal, survey, observed, moment)
  }
  return (
    decideLock(setWorkload(goal.name), setHolder(goal.name, token), lock) ??
    carryOut(goal, survey, next, observed, record)
  )
}

function decideOnSet(goal: SetGoal, observed: SetObserved, moment: Moment): Decision<SetStep> {
  const { set, setback } = observed
  const end = (verdict: Verdict): Decision<SetStep> => decideWindDown(observed) ?? verdict
  if (typeof setback === "object") return end(setback)
  const underWay = (set ? undefined : decideWhileDeleted(goal, observed, moment.now)) ?? decidePutBack(observed)
  if (underWay) return underWay
  if (set === undefined || isTerminating(set)) {
    const state = set ? "is being deleted" : `does not exist in namespace ${quoted(goal.namespace)}`
    return end(refuse("SetNotFound", `${setSubject(goal.name)} ${state}.`, "Check the name and the namespace."))
  }
  const template = templateOf(set, goal.template)
  if (template === undefined) return end(noSuchTemplate(set, goal.template))
  return decideOnSurvey(goal, surveyOf(goal, set, template, observed), observed, moment)
}

/** Whether the next decision is to put the set back, whatever its claims and pods show. */
export function needsNoSurvey(goal: SetGoal, observed: SetAndRecord): boolean {
  const next = decidePutBack(observed)
  if (next === undefined || !goal.offline) return next !== undefined
  // An offline wait names the pods still to stop, and a replica's turn may keep the set deleted.
  return next._tag === "Act" && (observed.set !== undefined || observed.record?.value.stop === undefined)
}

/**
 * Picks the next move in growing a StatefulSet.
 *
 * Every verdict tells the set's owner the size that its template must have for an update to be accepted
 * (`templateSize`), and whether to keep its hands off the set for now (`holdOff`).
 */
export function decideSetExpansion(goal: SetGoal, observed: SetObserved, moment: Moment): Decision<SetStep> {
  const decision = decideOnSet(goal, observed, moment)
  if (decision._tag === "Act") return decision
  const saved = observed.record?.value.saved
  const set = observed.set ?? saved?.set
  const template = set && templateOf(set, goal.template)
  if (set === undefined || template === undefined) return decision
  const away = observed.set === undefined || isTerminating(observed.set)
  const comesBackWith = away && saved?.template === template.metadata.name ? saved.size : undefined
  const downtime = goal.offline ? podsToStop(surveyOf(goal, set, template, observed)) : []
  const details = {
    ...decision.details,
    templateSize: comesBackWith ?? formatSize(requestedBytes(template)),
    holdOff: decision._tag === "Wait" && saved !== undefined,
    ...(downtime.length > 0 && { downtime })
  }
  return { ...decision, details }
}
