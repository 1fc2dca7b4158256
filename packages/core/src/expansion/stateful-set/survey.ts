// What the live objects call for, whatever the journal says.
import { done, refuse, wait, type Act, type Refuse, type Verdict, type Wait } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { formatSize } from "../../quantity/quantity.js"
import { capacityBytes, requestedBytes } from "../../workloads/claims.js"
import { conditionOf, controllerOf, epochMsOf, isTerminating } from "../../workloads/objects.js"
import { isPodReady } from "../../workloads/pods.js"
import { ordinalsOf, podNameOf } from "../../workloads/stateful-sets.js"
import type { ClaimTemplate, Pod, StatefulSet } from "../../workloads/views.js"
import { judgeClaims } from "../claim/checks.js"
import { advanceClaim, awaitDetach, awaitResize } from "../claim/decide.js"
import { awaitsNode } from "../claim/growth.js"
import { countsAsGrown, needsController, standingOf, type ClaimRequestStep, type Standing } from "../claim/model.js"
import { judgeGrowth } from "../growth.js"
import { largest } from "../sizes.js"
import { awaitAdoption, awaitRollout, membersOf, type Member } from "./members.js"
import { setSubject, type SetGoal, type SetObserved } from "./model.js"

export interface MemberStanding extends Standing, Member {}

/** A set's claims against a goal. */
export interface Survey {
  readonly set: StatefulSet
  readonly template: ClaimTemplate
  readonly members: readonly MemberStanding[]
  /** The members that have yet to grow. */
  readonly pending: readonly MemberStanding[]
  /** The members whose replica must stop for that. */
  readonly toStop: readonly MemberStanding[]
  readonly growsTemplate: boolean
}

export interface StopReplica {
  readonly _tag: "StopReplica"
  readonly pod: Pod
  readonly claim: string
}

export type Move = Act<ClaimRequestStep> | StopReplica | { readonly _tag: "GrowTemplate" }

/**
 * A slip never fails on a claim that awaits a mount, since the resizer does not get to it. So a larger request there
 * is superseded, unless another claim has reached that size or is on its way to it.
 */
function supersede(member: MemberStanding, all: readonly MemberStanding[], sizeBytes: bigint): MemberStanding {
  const requested = requestedBytes(member.claim)
  if (member.stage !== "queued" || member.users.length > 0 || requested === sizeBytes) return member
  const shared = all.some(
    ({ claim, stage }) => stage !== "queued" && stage !== "unasked" && requestedBytes(claim) >= requested
  )
  return shared ? member : { ...member, stage: "unasked" }
}

export function surveyOf(goal: SetGoal, set: StatefulSet, template: ClaimTemplate, observed: SetObserved): Survey {
  const members = membersOf(set, template, observed.claims)
    .map((member) => ({ ...member, ...standingOf(member.claim, goal.sizeBytes, observed) }))
    .map((member, _index, all) => supersede(member, all, goal.sizeBytes))
  // A kept claim may not be mounted for years. Its request stands, and another claim has shown the size to be feasible.
  const proven = members.some(countsAsGrown)
  const canBeLeft = ({ stage, users, podName }: MemberStanding): boolean =>
    proven && stage === "queued" && users.length === 0 && podName === undefined
  const pending = members.filter((member) => !countsAsGrown(member) && !canBeLeft(member))
  return {
    set,
    template,
    members,
    pending,
    toStop: goal.offline ? pending.filter((member) => member.podName !== undefined && needsController(member)) : [],
    growsTemplate: !goal.claimsOnly && requestedBytes(template) < goal.sizeBytes
  }
}

export const deletesSet = (goal: SetGoal, { growsTemplate, toStop }: Survey): boolean =>
  growsTemplate || (goal.allowDowntime === true && toStop.length > 0)

function judgeOwner(goal: SetGoal, survey: Survey): Refuse | undefined {
  const { set } = survey
  const subject = setSubject(goal.name)
  const owner = controllerOf(set)
  if (goal.ownerUid !== undefined) {
    if (owner?.uid === goal.ownerUid) return undefined
    const message = `${subject} is not controlled by the owner with UID ${quoted(goal.ownerUid)}.`
    return refuse("OwnerMismatch", message, "Give the UID of the set's controlling owner, or none if it has none.")
  }
  if (!deletesSet(goal, survey)) return undefined
  if (owner) {
    return refuse(
      "SetHasController",
      `${subject} is controlled by ${owner.kind} ${quoted(owner.name)}, which would make it again with the old size.`,
      "Change the size through that owner, or grow only the claims (--claims-only). The owner itself gives its UID."
    )
  }
  const finalizer = set.metadata.finalizers?.[0]
  if (finalizer === undefined) return undefined
  return refuse(
    "SetHasFinalizer",
    `${subject} has the finalizer ${quoted(finalizer)}, whose controller would take a delete for the end of the set.`,
    "Have that controller release the set, or grow only the claims (--claims-only)."
  )
}

/** The first reason why the set cannot reach the goal. */
export function judgeSet(goal: SetGoal, survey: Survey, observed: SetObserved): Refuse | undefined {
  const { template, members, growsTemplate } = survey
  const presentBytes = largest(requestedBytes(template), ...members.map(({ claim }) => capacityBytes(claim)))
  return (
    judgeOwner(goal, survey) ??
    judgeClaims(members, goal, observed) ??
    (growsTemplate ? judgeGrowth(goal, `Template ${quoted(template.metadata.name)}`, presentBytes) : undefined)
  )
}

/** The wait for the first replica, other than those excused, that is not Ready for `minReadySeconds`. */
export function awaitReplicas(
  set: StatefulSet,
  pods: readonly Pod[],
  now: number,
  excused: readonly (string | undefined)[]
): Wait | undefined {
  const isAvailable = (pod: Pod): boolean => {
    const minReadyMs = (set.spec.minReadySeconds ?? 0) * 1000
    const readyAt = epochMsOf(conditionOf(pod, "Ready")?.lastTransitionTime) ?? 0
    return isPodReady(pod) && (minReadyMs === 0 || readyAt + minReadyMs <= now)
  }
  const available = new Set(pods.filter(isAvailable).map(({ metadata }) => metadata.name))
  const pod = ordinalsOf(set)
    .map((ordinal) => podNameOf(set.metadata.name, ordinal))
    .find((name) => !available.has(name) && !excused.includes(name))
  if (pod === undefined) return undefined
  const message = `${setSubject(set.metadata.name)} grows one replica at a time, and pod ${quoted(pod)} is not Ready.`
  return wait("ReplicaNotReady", message, { details: { pod } })
}

/** The wait that keeps `pod` from stopping. One that is down already costs nothing, and may be down for a full disk. */
export const awaitPeers = (survey: Survey, pod: Pod, pods: readonly Pod[], now: number): Wait | undefined =>
  awaitReplicas(survey.set, pods, now, isPodReady(pod) ? [] : survey.toStop.map(({ podName }) => podName))

function pickReplica(survey: Survey, observed: SetObserved, now: number): StopReplica | Wait | undefined {
  const { set, toStop, pending } = survey
  const onNode = pending.find(({ claim, users }) => awaitsNode(claim) && users.length > 0)
  if (onNode) return awaitResize({ ...onNode, stage: "node" })
  const candidates = toStop.flatMap((member) => {
    const pod = member.users.find(({ metadata }) => metadata.name === member.podName)
    return pod && controllerOf(pod)?.uid === set.metadata.uid && !isTerminating(pod) ? [{ member, pod }] : []
  })
  // As in a rolling update the highest ordinal goes first, but a replica that is down goes before it.
  const chosen = candidates.find(({ pod }) => !isPodReady(pod)) ?? candidates.at(-1)
  if (chosen === undefined) return awaitReplicas(set, observed.pods, now, [])
  const { member, pod } = chosen
  return (
    awaitDetach({ ...member, users: member.users.filter((user) => user !== pod) }, []) ??
    awaitPeers(survey, pod, observed.pods, now) ?? { _tag: "StopReplica", pod, claim: member.claim.metadata.name }
  )
}

function finished(goal: SetGoal, { template, members }: Survey): Verdict {
  const unmounted = members.flatMap(({ claim, stage }) => (stage === "grown" ? [] : [claim.metadata.name]))
  const claims = members.length === 1 ? "1 claim" : `${members.length} claims`
  const message =
    `${setSubject(goal.name)} has ${claims} of at least ${formatSize(goal.sizeBytes)}, ` +
    `and template ${quoted(template.metadata.name)} asks for ${formatSize(requestedBytes(template))}.`
  if (unmounted.length === 0) return done("Expanded", message)
  const rest = ` No pod uses ${unmounted.map(quoted).join(", ")}, whose growth ends at the next mount.`
  return done("ExpandedUntilMount", message + rest, { unmountedClaims: unmounted })
}

/** The next move for a set that exists and has passed {@link judgeSet}. */
export function nextMove(goal: SetGoal, survey: Survey, observed: SetObserved, now: number): Move | Verdict {
  const { set, pending, toStop } = survey
  const rollout = deletesSet(goal, survey) ? awaitRollout(set) : undefined
  if (rollout) return rollout
  const moves = pending
    .filter((member) => !toStop.includes(member))
    .map((member) => advanceClaim(member, goal.sizeBytes, goal.offline, observed.attachments))
  const ask = moves.find((move) => move._tag === "Act")
  if (ask) return ask
  if (toStop.length > 0) {
    const next = pickReplica(survey, observed, now)
    if (next?._tag === "Wait") return next
    const unsettled = wait("SetNotSettled", `The controller has yet to catch up with ${setSubject(goal.name)}.`)
    return next ? (awaitAdoption(set, observed.pods) ?? next) : unsettled
  }
  const restarted = goal.allowDowntime && observed.record ? awaitReplicas(set, observed.pods, now, []) : undefined
  return (
    moves[0] ??
    restarted ??
    (survey.growsTemplate ? (awaitAdoption(set, observed.pods) ?? { _tag: "GrowTemplate" }) : finished(goal, survey))
  )
}
