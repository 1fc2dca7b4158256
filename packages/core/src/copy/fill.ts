import { judgeLayerChange, resolveLayers } from "../layers/stack.js"
import { sameName } from "../names/name.js"
import { act, refuse, type Act, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { applyPropertyEdits } from "../properties/properties.js"
import { decideSnapshotRemoval } from "../store/removal.js"
import type { Definition, Snapshot } from "../store/model.js"
import { judgeReadable, noData, quotedSnapshot, volumeNotFound } from "../store/status.js"
import { definitionRef, snapshotRef, type StoreStep } from "../store/writes.js"
import { awaitFill, writeMarker } from "./complete.js"
import type { Marker, Shape } from "./marker.js"
import type { CopyObservation } from "./observation.js"
import {
  awaitSnapshot,
  fillNodes,
  judgeFillNodes,
  judgeRestorable,
  snapshotFailed,
  snapshotNotFound
} from "./origin.js"
import { describeOrigin, type CopyRequest } from "./request.js"
import { digestOfEdits } from "./shape.js"
import { readSnapshotMarker, snapshotMarkerProperties } from "./snapshot-marker.js"
import { decideVolumes, describeVolumes, judgeSize, sameVolumes } from "./volumes.js"

/** A snapshot that a fill can read. */
interface Usable {
  readonly _tag: "Usable"
  readonly snapshot: Snapshot
}

/** Refuses when the name of a clone's internal snapshot is held by one that is not the clone's. */
export function judgeSnapshotName(request: CopyRequest, snapshot: Snapshot | undefined): Refuse | undefined {
  if (request.operation !== "clone" || snapshot === undefined) return undefined
  if (sameName(readSnapshotMarker(snapshot)?.clone?.target ?? "", request.target)) return undefined
  return refuse(
    "SnapshotNameTaken",
    `A clone to ${quoted(request.target)} needs the snapshot name ${quotedSnapshot(snapshot)}, which is someone else's.`,
    "Choose another name for the target, or delete that snapshot yourself."
  )
}

function judgeStale(request: CopyRequest, source: Definition, snapshot: Snapshot): Refuse | undefined {
  if (sameVolumes(snapshot.volumes, source.volumes)) return undefined
  return refuse(
    "StaleSnapshot",
    `The clone to ${quoted(request.target)} began when ${quoted(source.name)} had ` +
      `${describeVolumes(snapshot.volumes)}, and it now has ${describeVolumes(source.volumes)}.`,
    `Run \`volguard volume delete ${request.target}\`, which removes the old snapshot too, and then repeat the clone.`
  )
}

/** Brings a clone's internal snapshot to where it can be read. `markerId` says which target it is for. */
export function decideInternalSnapshot(
  request: CopyRequest,
  observed: CopyObservation,
  markerId: string
): Usable | Decision<StoreStep> {
  const { source, snapshot, target, attempt, capabilities } = observed
  if (source === undefined) return volumeNotFound(request.source)
  if (snapshot === undefined) {
    const properties = snapshotMarkerProperties({ attempt, clone: { target: request.target, markerId } })
    const { name, id } = source
    return (
      judgeReadable(source) ??
      (source.data === "none" ? noData(name) : undefined) ??
      act(
        {
          _tag: "CreateSnapshot",
          ref: { name, id },
          name: request.snapshot,
          properties,
          ...(target && { onlyWhile: definitionRef(target) })
        },
        `Take the internal snapshot ${quotedSnapshot({ source: name, name: request.snapshot })}`
      )
    )
  }
  const taken = judgeSnapshotName(request, snapshot)
  if (taken) return taken
  const marker = readSnapshotMarker(snapshot)
  const isCurrent = marker?.clone?.markerId === markerId
  if (isCurrent && snapshot.state === "pending") return awaitSnapshot(snapshot)
  if (isCurrent && snapshot.state === "ready")
    return judgeStale(request, source, snapshot) ?? { _tag: "Usable", snapshot }
  if (snapshot.state === "failed" && marker?.attempt === attempt) return snapshotFailed(snapshot)
  return decideSnapshotRemoval(snapshot, capabilities)
}

export function fillStep(
  request: CopyRequest,
  observed: CopyObservation,
  snapshot: Snapshot,
  shape: Shape
): Act<StoreStep> {
  const fill = {
    snapshot: snapshotRef(snapshot),
    target: observed.target ? definitionRef(observed.target) : { name: request.target },
    nodes: fillNodes(shape, snapshot.nodes),
    consume: request.operation === "clone" && !observed.capabilities.copiesNeedSnapshot
  }
  return act({ _tag: "FillVolumes", fill }, `Fill ${quoted(request.target)} from ${quotedSnapshot(snapshot)}`)
}

function recordCopied(request: CopyRequest, observed: CopyObservation, target: Definition, marker: Marker) {
  const { edits } = request.shape
  const overwritten = observed.capabilities.fillCopiesProperties && marker.hollow === undefined
  if (overwritten && edits === undefined && marker.shape.properties !== digestOfEdits()) {
    const message = `The fill has overwritten the properties of ${quoted(target.name)}, which only its request knows.`
    return refuse("RequestNeeded", message, `Repeat the ${request.operation} as it was first made.`)
  }
  const properties = overwritten ? applyPropertyEdits(target.properties, edits ?? {}) : target.properties
  return writeMarker(target, { ...marker, stage: "copied" }, `Record ${quoted(target.name)} as copied`, properties)
}

/** A source that was never placed has volumes and no bytes, so only the volumes are defined. */
function decideHollow(request: CopyRequest, { source }: CopyObservation, target: Definition, marker: Marker) {
  if (marker.hollow === "noVolumes") return undefined
  if (source === undefined) return volumeNotFound(request.source)
  if (source.data === "none") return decideVolumes(target, source.volumes)
  return refuse(
    "SourceChanged",
    `Volume ${quoted(source.name)} held no data when the clone to ${quoted(target.name)} began, and now it does.`,
    `Run \`volguard volume delete ${target.name}\`, and then repeat the clone.`
  )
}

function findSnapshot(request: CopyRequest, observed: CopyObservation, marker: Marker): Usable | Decision<StoreStep> {
  if (request.operation === "clone") return decideInternalSnapshot(request, observed, marker.id)
  const { snapshot } = observed
  return snapshot ? (judgeRestorable(snapshot) ?? { _tag: "Usable", snapshot }) : snapshotNotFound(request)
}

/** Takes a marked target from *started* to *copied*. */
export function decideFill(
  request: CopyRequest,
  observed: CopyObservation,
  target: Definition,
  marker: Marker
): Decision<StoreStep> {
  const { source } = observed
  if (marker.hollow) {
    return decideHollow(request, observed, target, marker) ?? recordCopied(request, observed, target, marker)
  }
  if (target.data === "filling") return awaitFill(target)
  if (target.data === "present") {
    const snapshot = request.operation === "clone" ? observed.snapshot : undefined
    const isOwn = snapshot !== undefined && readSnapshotMarker(snapshot)?.clone?.markerId === marker.id
    if (request.operation === "clone" && !isOwn) return filledByAnother(target)
    const stale = source && snapshot && judgeStale(request, source, snapshot)
    return stale ?? recordCopied(request, observed, target, marker)
  }
  const found = findSnapshot(request, observed, marker)
  if (found._tag !== "Usable") return found
  const { snapshot } = found
  const origin = describeOrigin(request)
  return (
    judgeLayerChange(origin, resolveLayers(snapshot.layers), resolveLayers(target.layers, marker.shape.layers)) ??
    judgeSize(marker.shape.size, origin, snapshot.volumes) ??
    judgeFillNodes(marker.shape, snapshot.nodes) ??
    decideVolumes(target, snapshot.volumes) ??
    fillStep(request, observed, snapshot, marker.shape)
  )
}

/** A clone's snapshot outlives its fill until *copied* is recorded. Without it, nothing says whose bytes these are. */
const filledByAnother = (target: Definition): Refuse =>
  refuse(
    "FillUnproven",
    `Volume ${quoted(target.name)} holds data, but the snapshot that its clone fills it from is not there.`,
    `Run \`volguard volume delete ${target.name}\`, and then repeat the clone.`
  )
