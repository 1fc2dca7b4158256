import { act, done, refuse, type Decision, type Moment, type Refuse } from "../outcome/decision.js"
import { InvalidInputError, quoted, refuseMalformed } from "../outcome/invalid-input.js"
import { decideSnapshotRemoval, isSnapshotOf, isStillNeeded } from "../store/removal.js"
import type { CloneVolumeRequest, RestoreVolumeRequest } from "../store/requests.js"
import type { StoreStep } from "../store/writes.js"
import { claimTarget } from "./claim.js"
import { decideCompletion, finished } from "./complete.js"
import { decideFill } from "./fill.js"
import type { CopyObservation } from "./observation.js"
import { parseCloneRequest, parseRestoreRequest, type CopyRequest } from "./request.js"
import { decideStart, judgeExisting, judgeOutline, outlineCopy } from "./start.js"
import { decideVolumes } from "./volumes.js"

/** Placing such a target again would finish it empty. */
const dataRemoved = (name: string): Refuse =>
  refuse(
    "DataRemoved",
    `Volume ${quoted(name)} was filled, and its data was removed before the copy finished.`,
    `Run \`volguard volume delete ${name}\`, and then repeat the request.`
  )

export function decideCheckedCopy(
  request: CopyRequest,
  observed: CopyObservation,
  moment: Moment
): Decision<StoreStep> {
  const claim = claimTarget(request, observed)
  if (claim._tag === "Refuse") return claim
  if (claim._tag !== "Ours") return decideStart(request, observed, claim, moment)
  const { target, marker } = claim
  const { snapshot, capabilities } = observed
  if (marker.stage === "started") return decideFill(request, observed, target, marker)
  if (marker.stage === "copied" && !marker.hollow && (target.data === "none" || target.volumes.length === 0)) {
    return dataRemoved(target.name)
  }
  if (snapshot && isSnapshotOf(snapshot, marker) && !isStillNeeded(snapshot, capabilities)) {
    return decideSnapshotRemoval(snapshot, capabilities)
  }
  return marker.stage === "finished" ? finished(target, marker) : decideCompletion(target, marker)
}

/**
 * Picks the next move of a clone or, if the request names a snapshot, of a restore. Pure.
 *
 * Perform the step, read again and call it again, until it is done, refuses or waits. It assumes live reads.
 */
export function decideCopy(
  request: CloneVolumeRequest | RestoreVolumeRequest,
  observed: CopyObservation,
  moment: Moment
): Decision<StoreStep> {
  try {
    const checked = "snapshot" in request ? parseRestoreRequest(request) : parseCloneRequest(request)
    return decideCheckedCopy(checked, observed, moment)
  } catch (error) {
    if (error instanceof InvalidInputError) return refuseMalformed(error)
    throw error
  }
}

/** Gives a restore's target the snapshot's volumes and no marker, which leaves it prepared for the restore itself. */
export function decidePreparation(request: CopyRequest, observed: CopyObservation): Decision<StoreStep> {
  const claim = claimTarget(request, observed)
  const prepared = done("Prepared", `Volume ${quoted(request.target)} has the snapshot's volumes.`)
  if (claim._tag === "Refuse") return claim
  if (claim._tag === "Ours") {
    const isFilled = claim.marker.stage !== "started" || observed.snapshot === undefined
    return (isFilled ? undefined : decideVolumes(claim.target, observed.snapshot.volumes)) ?? prepared
  }
  const outline = outlineCopy(request, observed, claim)
  if (outline._tag !== "Outline") return outline
  const { origin, shape } = outline
  const refusal = judgeOutline(request, observed, outline)
  if (refusal) return refusal
  if (claim._tag === "Free") {
    const definition = { name: request.target, group: shape.group, layers: shape.layers, properties: {} }
    return act({ _tag: "CreateDefinition", definition }, `Create ${quoted(request.target)}`)
  }
  return (
    judgeExisting(request, observed, origin, claim.target) ?? decideVolumes(claim.target, origin.volumes) ?? prepared
  )
}
