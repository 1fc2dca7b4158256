import { sameName } from "../names/name.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Definition } from "../store/model.js"
import { fillFailed, unreadableMarker, volumeDeleting, volumeStatus } from "../store/status.js"
import { readMarker, type Marker } from "./marker.js"
import type { CopyObservation } from "./observation.js"
import { describeMarker, describeOrigin, type CopyRequest } from "./request.js"
import { judgeShape } from "./shape.js"
import { readSnapshotMarker } from "./snapshot-marker.js"

/** What a request may do with whatever is under its target's name. */
export type Claim =
  | { readonly _tag: "Free" }
  | { readonly _tag: "Ours"; readonly target: Definition; readonly marker: Marker }
  /** `Prepared`: the caller made it. `Unstamped`: our fill did, with the server's marker. `Replaced`: it has to go. */
  | { readonly _tag: "Prepared" | "Unstamped" | "Replaced"; readonly target: Definition }
  | Refuse

export function targetTaken(target: Definition, marker: Marker | undefined, hint = ""): Refuse {
  const maker = marker ? `by another operation: the ${describeMarker(marker)}` : "outside volguard"
  const message = `Volume ${quoted(target.name)} already exists, and was made ${maker}.`
  return refuse("TargetExists", message, `Choose another name, or delete that volume first.${hint}`)
}

/** Refuses a target of ours that can never be finished as it stands. */
export function judgeTargetState(target: Definition): Refuse | undefined {
  const status = volumeStatus(target)
  if (status === "deleting") return volumeDeleting(target.name)
  return status === "failed" ? fillFailed(target.name) : undefined
}

export const sourceReplaced = (origin: string, target: Definition, hint = ""): Refuse =>
  refuse(
    "SourceReplaced",
    `Volume ${quoted(target.name)} comes from an earlier ${origin}, which has since been replaced under the same name.`,
    `Choose another name for the target, or delete it first.${hint}`
  )

const isReplaceable = (marker: Marker): boolean => marker.operation === "restore" && !marker.prepared

function judgeMarked(request: CopyRequest, observed: CopyObservation, target: Definition, marker: Marker) {
  const refresh = request.allowReplace
    ? " It was made while this restore ran: to replace it all the same, repeat the request."
    : " To refresh it, add --replace."
  const hint = request.operation === "restore" && isReplaceable(marker) ? refresh : ""
  const { source } = marker
  const isOurs =
    marker.operation === request.operation &&
    source !== undefined &&
    sameName(source.name, request.source) &&
    (request.operation === "clone" || sameName(source.snapshot ?? "", request.snapshot))
  if (!isOurs) return targetTaken(target, marker, hint)
  const origin = request.operation === "clone" ? observed.source : observed.snapshot
  const replaced = origin !== undefined && origin.id !== source.id
  return (
    judgeTargetState(target) ??
    (replaced ? sourceReplaced(describeOrigin(request), target, hint) : judgeShape(request.shape, marker))
  )
}

function carriesServersMarker(request: CopyRequest, observed: CopyObservation, { origin }: Definition): boolean {
  if (observed.capabilities.copyOrder !== "fillCreatesTarget" || !origin || !observed.snapshot) return false
  if (!sameName(origin.source, request.source) || !sameName(origin.name, request.snapshot)) return false
  const clone = readSnapshotMarker(observed.snapshot)?.clone
  return request.operation === "restore" || (clone !== undefined && sameName(clone.target, request.target))
}

function claimUnmarked(request: CopyRequest, observed: CopyObservation, target: Definition): Claim {
  if (volumeStatus(target) === "unknown") return unreadableMarker(`volume ${quoted(target.name)}`)
  if (target.deleting) return volumeDeleting(target.name)
  if (carriesServersMarker(request, observed, target)) return { _tag: "Unstamped", target }
  if (!request.allowPrepared || target.data !== "none" || target.replicas.length > 0 || target.origin) {
    return targetTaken(target, undefined)
  }
  if (observed.capabilities.copyOrder === "targetFirst") return { _tag: "Prepared", target }
  const message = `This store restores only to a name that is free, and ${quoted(target.name)} exists.`
  return refuse("PreparedUnsupported", message, "Delete the prepared target, and let the restore create it.")
}

/** The resume table. It needs the target, and then the source of a clone or the snapshot of a restore. */
export function claimTarget(request: CopyRequest, observed: CopyObservation): Claim {
  const { target } = observed
  if (target === undefined) return { _tag: "Free" }
  const marker = readMarker(target)
  if (marker === undefined) return claimUnmarked(request, observed, target)
  const refusal = judgeMarked(request, observed, target, marker)
  if (refusal === undefined) return { _tag: "Ours", target, marker }
  // Otherwise two refreshes of one name would delete each other's work, and a failed fill its own, without end.
  const mayReplace = request.allowReplace && isReplaceable(marker) && !observed.targetIsNew
  return mayReplace ? { _tag: "Replaced", target } : refusal
}
