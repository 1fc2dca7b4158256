import { kinds } from "../cluster/kinds.js"
import { act, done, refuse, wait, type Decision, type Done, type Refuse, type Verdict } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Leftover } from "../outcome/leftover.js"
import { formatSize } from "../quantity/quantity.js"
import {
  bindsOnFirstUse,
  capacityBytes,
  classFor,
  classNameOf,
  isClaimBound,
  requestedBytes,
  whyNotFilled
} from "../workloads/claims.js"
import { epochMsOf, isTerminating, unchanged } from "../workloads/objects.js"
import type { PersistentVolumeClaim } from "../workloads/views.js"
import { deletionOf } from "../workloads/writes.js"
import { markerOf, recordFinished, removeMarker, type ClaimFillStep, type FillMarker } from "./marker.js"
import { describeSource, sourceOf, type ClaimFillObservation } from "./observation.js"
import type { ClaimFill } from "./request.js"
import { decideFillStart } from "./start.js"

const SHAPE_FIELDS = [
  ["storageClass", "class"],
  ["sizeBytes", "size in bytes"],
  ["accessModes", "access modes"],
  ["volumeMode", "volume mode"]
] as const

const OTHER_NAME = "Choose another name, or delete that claim if it is not needed."

export const FILL_ID_PREFIX = "pvc/"

const refuseUnreadable = (name: string): Refuse =>
  refuse(
    "UnreadableMarker",
    `The volguard/fill annotation of claim ${quoted(name)} is not a marker of format 1.`,
    "If a newer volguard wrote it, upgrade. If it was edited, put back what it held."
  )

function judgeIdentity(fill: ClaimFill, marker: FillMarker, observed: ClaimFillObservation): Refuse | undefined {
  const target = `Claim ${quoted(fill.target)}`
  const source = describeSource(marker.operation, marker.source.name)
  if (marker.operation !== fill.operation || marker.source.name !== fill.source) {
    return refuse("ClaimExists", `${target} exists, and was made from ${source}.`, OTHER_NAME)
  }
  const [field, words] = SHAPE_FIELDS.find(([each]) => marker.shape[each] !== fill.shape[each]) ?? []
  if (field) {
    const began = marker.shape[field]
    const message = `${target} was begun with ${began === undefined ? `no ${words} given` : `the ${words} ${quoted(String(began))}`}.`
    return refuse("ClaimShapeDiffers", message, `Repeat the request as it was. ${OTHER_NAME}`)
  }
  const live = sourceOf(fill, observed)
  if (!live || live.metadata.uid === marker.source.uid) return undefined
  return refuse(
    "SourceReplaced",
    `${target} comes from an earlier ${source}, since deleted and made again.`,
    OTHER_NAME
  )
}

function awaitVolume(fill: ClaimFill, claim: PersistentVolumeClaim, observed: ClaimFillObservation): Verdict {
  const name = quoted(fill.target)
  const since = epochMsOf(claim.metadata.creationTimestamp)
  if (!claim.spec.volumeName && !sourceOf(fill, observed)) {
    return refuse(
      "SourceMissing",
      `The ${describeSource(fill.operation, fill.source)} went before claim ${name} was filled from it.`,
      `Unless a copy that had begun still finishes, clean up ${FILL_ID_PREFIX}${fill.target}.`,
      { canClear: true }
    )
  }
  const scheduled = claim.spec.volumeName ?? claim.metadata.annotations?.["volume.kubernetes.io/selected-node"]
  return bindsOnFirstUse(classFor(classNameOf(claim), observed.classes)) && !scheduled
    ? wait("AwaitingFirstPod", `Claim ${name} is filled when the first pod uses it. Keep its source until then.`, {
        since,
        retryAfterMs: 30_000
      })
    : wait("Filling", `Waiting for the provisioner to fill claim ${name}.`, { since, retryAfterMs: 10_000 })
}

function judgeResult(
  claim: PersistentVolumeClaim,
  { volume }: Pick<ClaimFillObservation, "volume">
): Refuse | undefined {
  const name = quoted(claim.metadata.name)
  const reason = volume ? whyNotFilled(volume) : "does not exist"
  if (reason) {
    const message = `Claim ${name} is bound to a volume that ${reason}, so it does not hold the source's data.`
    return refuse(
      "ClaimNotFilled",
      message,
      "Delete the claim, and use a CSI class with no free volumes waiting in it."
    )
  }
  const capacity = capacityBytes(claim) ?? 0n
  if (capacity >= requestedBytes(claim)) return undefined
  const message = `Claim ${name} asks for ${formatSize(requestedBytes(claim))} and was given ${formatSize(capacity)}.`
  return refuse("ClaimTooSmall", message, "Expand the claim, then repeat the request.", { canClear: true })
}

/**
 * Picks the next move in cloning a claim or restoring a VolumeSnapshot into a new claim.
 *
 * Safe to repeat: it resumes a claim that carries this request's marker, and refuses any other.
 */
export function decideClaimFill(fill: ClaimFill, observed: ClaimFillObservation): Decision<ClaimFillStep> {
  const { target } = observed
  if (!target) return decideFillStart(fill, observed)
  const name = quoted(fill.target)
  const marker = markerOf(target)
  if (marker === "unreadable") return refuseUnreadable(fill.target)
  if (!marker) return refuse("ClaimExists", `Claim ${name} exists, and volguard did not make it.`, OTHER_NAME)
  if (isTerminating(target)) {
    return refuse("ClaimBeingDeleted", `Claim ${name} is being deleted.`, "Repeat once it has gone.", {
      canClear: true
    })
  }
  const refusal = judgeIdentity(fill, marker, observed)
  if (refusal) return refusal
  if (marker.finishedUid) {
    const message = `Claim ${name} was filled from ${describeSource(fill.operation, fill.source)}.`
    return fill.operation === "clone" ? done("Cloned", message) : done("Restored", message)
  }
  if (!isClaimBound(target)) return awaitVolume(fill, target, observed)
  return judgeResult(target, observed) ?? recordFinished(target, marker)
}

/** Deletes an unfinished target that has no volume. One that has is kept: a pod may have been writing to it. */
export function decideClaimFillCleanup(
  id: string,
  observed: Pick<ClaimFillObservation, "target" | "volume">
): Decision<ClaimFillStep> {
  const { target } = observed
  const marker = target && !isTerminating(target) ? markerOf(target) : undefined
  if (!target || !marker) return done("NothingToClean", `No unfinished clone or restore has the id ${quoted(id)}.`)
  const name = quoted(target.metadata.name)
  if (marker === "unreadable") return refuseUnreadable(target.metadata.name)
  if (marker.finishedUid) return done("NothingToClean", `Claim ${name} has been filled, so it is kept.`)
  if (!target.spec.volumeName) {
    const write = deletionOf(kinds.PersistentVolumeClaim, target, unchanged(target))
    return act({ _tag: "DeleteClaim", write }, `Delete the unfilled claim ${name}`)
  }
  if (target.status?.phase === "Pending") return wait("Filling", `Waiting for claim ${name} to be bound.`)
  return judgeResult(target, observed) ? removeMarker(target) : recordFinished(target, marker)
}

/** The answer of a cleanup that has made its one write. */
export const claimFillCleaned = (name: string, { _tag }: ClaimFillStep): Done =>
  done(
    "CleanedUp",
    `Claim ${quoted(name)} ${_tag === "DeleteClaim" ? "had no volume, so it was deleted" : "has a volume, so it is kept"}.`
  )

export function claimFillLeftover(claim: PersistentVolumeClaim): Leftover | undefined {
  const { name, creationTimestamp } = claim.metadata
  const marker = markerOf(claim)
  if (typeof marker !== "object" || marker.finishedUid || isTerminating(claim)) return undefined
  return {
    name: `${FILL_ID_PREFIX}${name}`,
    operation: marker.operation,
    message: `Claim ${quoted(name)} has not been seen filled from ${describeSource(marker.operation, marker.source.name)}.`,
    remedy: "Repeat the request to finish it. Cleaning up deletes the claim only if it has no volume yet.",
    ...(creationTimestamp && { since: creationTimestamp })
  }
}
