import { refuse, type Refuse } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { formatSize, parseQuantity } from "../../quantity/quantity.js"
import { capacityBytes, classNameOf, isClaimBound, requestedBytes } from "../../workloads/claims.js"
import { isTerminating } from "../../workloads/objects.js"
import type { PersistentVolumeClaim, StorageClass } from "../../workloads/views.js"
import { judgeGrowth, type Goal } from "../growth.js"
import { largest } from "../sizes.js"
import { allocatedBytes, resizeErrorOf } from "./growth.js"
import type { ClaimSurroundings, ResourceQuota, Standing } from "./model.js"

export const claimSubject = (claim: PersistentVolumeClaim): string => `Claim ${quoted(claim.metadata.name)}`

export const driverSays = (claim: PersistentVolumeClaim): string => {
  const error = resizeErrorOf(claim)
  return error === undefined ? "" : ` The driver says: ${quoted(error)}.`
}

const BY_HAND =
  "set the volume's reclaim policy to Retain, delete the claim, clear the volume's claimRef, " +
  "and create the claim again with the smaller size and that volumeName"

/** The refusal for a lowered request that the API server turned down. */
export const loweringRefused = (name: string, size: string, cause: string): Refuse =>
  refuse(
    "RequestCannotBeLowered",
    `The cluster will not lower the request of claim ${quoted(name)} to ${size}: ${cause}`,
    `Turn on RecoverVolumeExpansionFailure (on by default from Kubernetes 1.32), or recover by hand: ${BY_HAND}.`
  )

function judgeFailure({ claim, stage }: Standing): Refuse | undefined {
  const requested = formatSize(requestedBytes(claim))
  const capacity = formatSize(capacityBytes(claim) ?? 0n)
  const details = { claim: claim.metadata.name }
  switch (stage) {
    case "infeasible":
      return refuse(
        "ResizeInfeasible",
        `${claimSubject(claim)} cannot grow from ${capacity} to ${requested}.${driverSays(claim)}`,
        `Repeat the request with a smaller size that is above ${capacity}: the claim's request is then lowered to it.`,
        { details }
      )
    case "nodeInfeasible":
      return refuse(
        "NodeResizeInfeasible",
        `${claimSubject(claim)} cannot grow from ${capacity} on its node.${driverSays(claim)}`,
        "Look at the pod's events and the node plugin's log. kubelet tries again by itself, and when the pod restarts.",
        { canClear: true, details }
      )
    case "stranded":
      return refuse(
        "RequestMustExceedCapacity",
        `${claimSubject(claim)} holds a failed request for ${requested}, ` +
          `and a lowered request must stay above its capacity of ${capacity}.`,
        `Ask for a little more than ${capacity}. On a cluster that lowers no request, recover by hand: ${BY_HAND}.`,
        { details }
      )
    default:
      return undefined
  }
}

function judgeClass(claim: PersistentVolumeClaim, classes: readonly StorageClass[]): Refuse | undefined {
  const name = classNameOf(claim)
  const storageClass = classes.find(({ metadata }) => metadata.name === name)
  if (!name || !storageClass) {
    const has = name ? `names the class ${quoted(name)}, which does not exist` : "has no class"
    return refuse(
      "ClaimHasNoClass",
      `${claimSubject(claim)} ${has}, so Kubernetes will not grow it.`,
      name ? "Create that class again, with allowVolumeExpansion: true." : "Copy the data to a larger claim."
    )
  }
  if (storageClass.allowVolumeExpansion === true) return undefined
  return refuse(
    "ClassForbidsExpansion",
    `${claimSubject(claim)} is of the class ${quoted(name)}, which does not allow expansion.`,
    "If its driver can grow volumes, set allowVolumeExpansion: true on the class."
  )
}

function judgeAsking(claim: PersistentVolumeClaim, goal: Goal, classes: readonly StorageClass[]): Refuse | undefined {
  if (!isClaimBound(claim)) {
    return refuse(
      "ClaimNotBound",
      `${claimSubject(claim)} is ${claim.status?.phase ?? "Pending"}, and only a bound claim can grow.`,
      "Repeat the request once it is bound. A claim that never held data can be made again with the new size.",
      { canClear: claim.status?.phase !== "Lost" }
    )
  }
  return (
    judgeGrowth(goal, claimSubject(claim), capacityBytes(claim) ?? 0n) ??
    (requestedBytes(claim) < goal.sizeBytes ? judgeClass(claim, classes) : undefined)
  )
}

/** Sums what the claims would add, since the API server sees them only one at a time. */
function judgeQuota(quota: ResourceQuota, claims: readonly PersistentVolumeClaim[], goal: Goal): Refuse | undefined {
  // A scoped quota covers only some claims. The API server still enforces it.
  if (quota.spec?.scopes?.length || quota.spec?.scopeSelector) return undefined
  for (const [resource, hard] of Object.entries(quota.status?.hard ?? {})) {
    const neededBytes = claims
      .filter((claim) =>
        ["requests.storage", `${classNameOf(claim)}.storageclass.storage.k8s.io/requests.storage`].includes(resource)
      )
      .reduce((sum, claim) => sum + largest(goal.sizeBytes - largest(requestedBytes(claim), allocatedBytes(claim))), 0n)
    if (neededBytes === 0n) continue
    const freeBytes = largest(parseQuantity(hard) - parseQuantity(quota.status?.used?.[resource] ?? "0"))
    if (neededBytes <= freeBytes) continue
    return refuse(
      "QuotaExceeded",
      `Growing to ${formatSize(goal.sizeBytes)} takes ${formatSize(neededBytes)} more of ${quoted(resource)}, ` +
        `and quota ${quoted(quota.metadata.name)} has ${formatSize(freeBytes)} left.`,
      "Raise the quota, free some of it, or ask for less.",
      { canClear: true }
    )
  }
  return undefined
}

const first = <T>(items: readonly T[], judge: (item: T) => Refuse | undefined): Refuse | undefined =>
  items.reduce<Refuse | undefined>((found, item) => found ?? judge(item), undefined)

const judgeTerminating = ({ claim, stage }: Standing): Refuse | undefined =>
  stage !== "grown" && isTerminating(claim)
    ? refuse("ClaimTerminating", `${claimSubject(claim)} is being deleted.`, "Grow the claim that replaces it.", {
        canClear: true
      })
    : undefined

/** The first reason why one of the claims cannot reach the goal. */
export function judgeClaims(
  standings: readonly Standing[],
  goal: Goal,
  { classes, quotas }: ClaimSurroundings
): Refuse | undefined {
  const unasked = standings.flatMap(({ claim, stage }) => (stage === "unasked" ? [claim] : []))
  return (
    first(standings, (standing) => judgeTerminating(standing) ?? judgeFailure(standing)) ??
    first(unasked, (claim) => judgeAsking(claim, goal, classes)) ??
    first(quotas, (quota) => judgeQuota(quota, unasked, goal))
  )
}
