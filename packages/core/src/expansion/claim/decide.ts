import { act, done, refuse, wait, type Act, type Decision, type Wait } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { formatSize } from "../../quantity/quantity.js"
import { capacityBytes, isClaimBound, requestedBytes } from "../../workloads/claims.js"
import { conditionOf, epochMsOf, unchanged } from "../../workloads/objects.js"
import type { PersistentVolumeClaim } from "../../workloads/views.js"
import { claimSubject, driverSays, judgeClaims } from "./checks.js"
import {
  checkClaimExpansion,
  countsAsGrown,
  needsController,
  standingOf,
  type ClaimExpansionObserved,
  type ClaimRequestStep,
  type ExpandClaimRequest,
  type Standing,
  type VolumeAttachment
} from "./model.js"

export function setRequest(claim: PersistentVolumeClaim, sizeBytes: bigint): Act<ClaimRequestStep> {
  const { name } = claim.metadata
  const size = formatSize(sizeBytes)
  const verb = requestedBytes(claim) < sizeBytes ? "Raise" : "Lower"
  return act(
    { _tag: `${verb}Request`, name, size, onlyIf: unchanged(claim) },
    `${verb} the request of claim ${quoted(name)} from ${formatSize(requestedBytes(claim))} to ${size}`
  )
}

/** The wait of an offline driver's claim whose volume is not yet detached. */
export function awaitDetach(standing: Standing, attachments: readonly VolumeAttachment[]): Wait | undefined {
  const { claim, users } = standing
  const pod = users[0]?.metadata.name
  if (pod !== undefined) {
    return wait(
      "NeedsDetach",
      `${claimSubject(claim)} can grow only while it is detached, and pod ${quoted(pod)} uses it.`,
      { details: { claim: claim.metadata.name, pod } }
    )
  }
  const node = attachments.find(({ spec }) => spec.source.persistentVolumeName === claim.spec.volumeName)?.spec.nodeName
  if (node === undefined) return undefined
  return wait("Detaching", `${claimSubject(claim)} is still attached to node ${quoted(node)}.`, {
    details: { claim: claim.metadata.name, node }
  })
}

/** The wait of a claim whose request stands. */
export function awaitResize({ claim, stage, users }: Standing): Wait {
  const growing = `${claimSubject(claim)} is growing to ${formatSize(requestedBytes(claim))}`
  const options = (condition: string): Parameters<typeof wait>[2] => ({
    since: epochMsOf(conditionOf(claim, condition)?.lastTransitionTime),
    details: { claim: claim.metadata.name }
  })
  const pod = users[0]?.metadata.name
  if (stage === "controller") {
    const resizer = conditionOf(claim, "Resizing") ? "its driver's controller" : "a resizer to take it up"
    return wait(
      "ControllerResizePending",
      `${growing}, and awaits ${resizer}.${driverSays(claim)}`,
      options("Resizing")
    )
  }
  if (pod === undefined) {
    const message = `${growing}, which Kubernetes starts only after a pod has mounted it and finished an earlier resize.`
    return wait("EarlierResizeNeedsMount", message, options("FileSystemResizePending"))
  }
  const message = `${growing}, and awaits the node of pod ${quoted(pod)}.${driverSays(claim)}`
  return wait("NodeResizePending", message, options("FileSystemResizePending"))
}

/** The next move for one claim that has passed {@link judgeClaims} and does not count as grown. */
export const advanceClaim = (
  standing: Standing,
  sizeBytes: bigint,
  offline: boolean | undefined,
  attachments: readonly VolumeAttachment[]
): Act<ClaimRequestStep> | Wait =>
  (offline && needsController(standing) ? awaitDetach(standing, attachments) : undefined) ??
  (standing.stage === "unasked" ? setRequest(standing.claim, sizeBytes) : awaitResize(standing))

/**
 * Picks the next move in growing a claim. It only ever sets the claim's request, and follows the status.
 *
 * @throws {@link InvalidInputError} if the request is malformed.
 */
export function decideClaimExpansion(
  request: ExpandClaimRequest,
  observed: ClaimExpansionObserved
): Decision<ClaimRequestStep> {
  const goal = checkClaimExpansion(request)
  const { claim } = observed
  if (claim === undefined) {
    const message = `Claim ${quoted(request.name)} does not exist in namespace ${quoted(request.namespace)}.`
    return refuse("ClaimNotFound", message, "Check the name and the namespace.")
  }
  const standing = standingOf(claim, goal.sizeBytes, observed)
  // An unbound claim has no capacity to report, however much it asks for.
  const refusal = judgeClaims([isClaimBound(claim) ? standing : { ...standing, stage: "unasked" }], goal, observed)
  if (refusal) return refusal
  if (!countsAsGrown(standing)) return advanceClaim(standing, goal.sizeBytes, request.offline, observed.attachments)

  const capacity = capacityBytes(claim) ?? 0n
  const details = { capacityBytes: String(capacity) }
  return standing.stage === "grown"
    ? done("Expanded", `${claimSubject(claim)} has ${formatSize(capacity)}.`, details)
    : done(
        "ExpandedUntilMount",
        `${claimSubject(claim)} has its larger volume. No pod uses it, so its filesystem grows at the next mount.`,
        details
      )
}
