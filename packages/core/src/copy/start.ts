import { judgeLayerChange, resolveLayers } from "../layers/stack.js"
import { sameName } from "../names/name.js"
import { act, refuse, type Act, type Decision, type Moment, type Refuse, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { applyPropertyEdits, withoutMarkers, type Properties } from "../properties/properties.js"
import type { Definition, StoreNeeds } from "../store/model.js"
import { judgeSurroundings } from "../store/readiness.js"
import { decideRemoval } from "../store/removal.js"
import type { StoreStep } from "../store/writes.js"
import type { Claim } from "./claim.js"
import { awaitFill, writeMarker } from "./complete.js"
import { decideInternalSnapshot, fillStep, judgeSnapshotName } from "./fill.js"
import { markerProperties, type Marker, type Shape, type ShapeDefaults } from "./marker.js"
import type { CopyObservation } from "./observation.js"
import { findOrigin, judgeFillNodes, type Origin } from "./origin.js"
import { describeMarker, describeOrigin, type CopyRequest } from "./request.js"
import { resolveShape } from "./shape.js"
import { readSnapshotMarker } from "./snapshot-marker.js"
import { judgeSize, judgeVolumes } from "./volumes.js"

/** linstor-csi prepares its targets, and would take one that inherited this for one that it has finished. */
const CSI_DONE_KEY = "Aux/csi-provisioning-completed-by"

/** A claim under which the copy has yet to be marked. */
export type Opening = Exclude<Claim, { readonly _tag: "Ours" | "Refuse" }>

/** What a copy would be, if it started now. */
export interface Outline {
  readonly _tag: "Outline"
  readonly origin: Origin
  readonly defaults: ShapeDefaults
  readonly shape: Shape
  readonly needs: StoreNeeds
}

export function outlineCopy(request: CopyRequest, observed: CopyObservation, claim: Opening): Outline | Refuse | Wait {
  const origin = findOrigin(request, observed)
  if (origin._tag !== "Origin") return origin
  const [only, another] = origin.volumes
  const defaults = {
    group: claim._tag === "Prepared" ? claim.target.group : origin.group,
    layers: origin.layers,
    size: only && !another ? String(only.sizeBytes) : undefined,
    replicas: origin.hollow ? 0 : Math.max(origin.nodes.length, 1)
  }
  const shape = resolveShape(request.shape, defaults)
  const bytes = { source: request.source, snapshot: origin.source.snapshot }
  const grows = shape.size !== undefined && shape.size !== defaults.size
  const needs = {
    name: request.target,
    replicas: shape.replicas,
    layers: shape.layers,
    ...(!origin.hollow && { ...bytes, grows })
  }
  return { _tag: "Outline", origin, defaults, shape, needs }
}

/** Checks a target that was made before its marker: by the caller, or by a fill. */
export function judgeExisting(
  request: CopyRequest,
  observed: CopyObservation,
  origin: Origin,
  target: Definition
): Refuse | undefined {
  const layers = resolveLayers(target.layers, observed.targetGroup?.layers)
  return (
    judgeVolumes(target, origin.volumes) ??
    (origin.hollow === "noVolumes" ? undefined : judgeLayerChange(describeOrigin(request), origin.layers, layers))
  )
}

export function judgeOutline(request: CopyRequest, observed: CopyObservation, outline: Outline): Refuse | undefined {
  const { origin, shape } = outline
  const subject = describeOrigin(request)
  if (origin.hollow === "noVolumes" && shape.replicas > 0) {
    return refuse("NoVolumes", `There is nothing to place: ${subject} has no volumes.`, "Leave replicas and nodes out.")
  }
  return (
    (origin.hollow === "noVolumes" ? undefined : judgeLayerChange(subject, origin.layers, shape.layers)) ??
    judgeSize(shape.size, subject, origin.volumes) ??
    judgeSurroundings(shape, observed) ??
    (origin.hollow ? undefined : (judgeFillNodes(shape, origin.nodes) ?? judgeSnapshotName(request, observed.snapshot)))
  )
}

/** Creates a target, with its marker in the same write. */
export function createMarked(marker: Marker, properties: Properties): Act<StoreStep> {
  const { target: name, shape } = marker
  const all = { ...withoutMarkers(properties), ...markerProperties(marker) }
  return act(
    { _tag: "CreateDefinition", definition: { name, group: shape.group, layers: shape.layers, properties: all } },
    `Create ${quoted(name)}, marked as an unfinished ${describeMarker(marker)}`
  )
}

function markExisting(target: Definition, marker: Marker, properties: Properties): Act<StoreStep> {
  const { group, layers } = marker.shape
  return writeMarker(
    target,
    marker,
    `Mark ${quoted(target.name)} as an unfinished ${describeMarker(marker)}`,
    properties,
    {
      ...(!sameName(group, target.group) && { group }),
      ...(marker.prepared && { layers })
    }
  )
}

/** Where the fill creates the target, a clone's snapshot is this run's own or is taken afresh. */
function decideFillFirst(request: CopyRequest, observed: CopyObservation, shape: Shape): Decision<StoreStep> {
  if (request.operation === "restore" && observed.snapshot) return fillStep(request, observed, observed.snapshot, shape)
  const found = decideInternalSnapshot(request, observed, observed.attempt)
  return found._tag === "Usable" ? fillStep(request, observed, found.snapshot, shape) : found
}

/** Makes every check that can be made before a write, and then the first write. */
export function decideStart(
  request: CopyRequest,
  observed: CopyObservation,
  claim: Opening,
  moment: Moment
): Decision<StoreStep> {
  const outline = outlineCopy(request, observed, claim)
  if (outline._tag !== "Outline") return outline
  const refusal = judgeOutline(request, observed, outline)
  if (refusal) return refusal
  const { origin, shape, defaults } = outline
  const { capabilities, snapshot, blockers } = observed
  const marker: Marker = {
    id: moment.freshId,
    operation: request.operation,
    stage: "started",
    target: request.target,
    source: origin.source,
    shape,
    defaults,
    hollow: origin.hollow,
    served: request.served,
    startedAt: moment.now
  }
  const inherited = applyPropertyEdits(origin.properties, { delete: claim._tag === "Prepared" ? [CSI_DONE_KEY] : [] })
  const edited = (own: Properties = {}): Properties =>
    applyPropertyEdits({ ...inherited, ...own }, request.shape.edits ?? {})
  switch (claim._tag) {
    case "Free":
      return capabilities.copyOrder === "targetFirst" || origin.hollow
        ? createMarked(marker, edited())
        : decideFillFirst(request, observed, shape)
    case "Prepared":
      return (
        judgeExisting(request, observed, origin, claim.target) ??
        markExisting(claim.target, { ...marker, prepared: true }, edited(claim.target.properties))
      )
    case "Unstamped": {
      const id = (snapshot && readSnapshotMarker(snapshot)?.clone?.markerId) ?? marker.id
      return (
        judgeVolumes(claim.target, snapshot?.volumes ?? []) ??
        markExisting(claim.target, { ...marker, id }, edited(claim.target.properties))
      )
    }
    case "Replaced":
      if (claim.target.data === "filling" && !claim.target.deleting) return awaitFill(claim.target)
      return decideRemoval(claim.target, { capabilities, snapshots: [], unfinished: [], ...blockers })
  }
}
