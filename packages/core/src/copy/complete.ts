import { sameName } from "../names/name.js"
import { act, done, wait, type Act, type Decision, type Done, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { diffProperties, withoutMarkers, type Properties } from "../properties/properties.js"
import { formatSize } from "../quantity/quantity.js"
import type { Definition } from "../store/model.js"
import { AT_WORK, awaitGrowth, diskfulReplicas } from "../store/status.js"
import { definitionRef, type DefinitionChange, type StoreStep } from "../store/writes.js"
import { markerProperties, type Marker } from "./marker.js"
import { describeMarker } from "./request.js"

/** Writes `marker` as the target's only one, beside `properties`, in one atomic change. */
export function writeMarker(
  target: Definition,
  marker: Marker,
  description: string,
  properties: Properties = target.properties,
  placing: Pick<DefinitionChange, "group" | "layers"> = {}
): Act<StoreStep> {
  const wanted = { ...withoutMarkers(properties), ...markerProperties({ ...marker, targetId: target.id }) }
  const change = { ...diffProperties(target.properties, wanted), ...placing }
  return act({ _tag: "UpdateDefinition", ref: definitionRef(target), change }, description)
}

export const awaitFill = (target: Definition): Wait =>
  wait("FillRunning", `Volume ${quoted(target.name)} is being filled.`, AT_WORK)

function awaitReplicas(target: Definition, marker: Marker): Wait | undefined {
  const replicas = diskfulReplicas(target)
  const behind = replicas.filter(({ usable }) => !usable).map(({ node }) => quoted(node))
  if (behind.length === 0) return undefined
  const message = `Volume ${quoted(marker.target)} is not usable yet on ${behind.sort().join(", ")}.`
  return wait("ReplicasNotUsable", message, { retryAfterMs: 1000 })
}

function decideGrowth(target: Definition, marker: Marker): Decision<StoreStep> | undefined {
  const [volume] = target.volumes
  if (marker.shape.size === undefined || volume === undefined) return undefined
  const asked = BigInt(marker.shape.size)
  if (volume.pendingGrowth === "running") return awaitGrowth(target.name)
  const readBack = volume.usableBytes ?? volume.sizeBytes
  if (volume.sizeBytes >= asked && readBack >= asked && volume.pendingGrowth !== "interrupted") return undefined
  const sizeBytes = volume.sizeBytes > asked ? volume.sizeBytes : asked
  return (
    awaitReplicas(target, marker) ??
    act(
      { _tag: "ResizeVolume", ref: definitionRef(target), volume: { number: volume.number, sizeBytes } },
      `Grow ${quoted(target.name)} to ${formatSize(sizeBytes)}`
    )
  )
}

function decidePlacement(target: Definition, { shape }: Marker): Act<StoreStep> | undefined {
  const replicas = diskfulReplicas(target)
  const lacking = shape.nodes.filter((node) => !replicas.some((replica) => sameName(replica.node, node)))
  const missing = Math.max(shape.replicas - replicas.length, lacking.length)
  if (missing === 0) return undefined
  const { nodes, pool, filesystem } = shape
  return act(
    {
      _tag: "PlaceReplicas",
      ref: definitionRef(target),
      placement: { count: replicas.length + missing, nodes, pool, filesystem }
    },
    `Place ${missing === 1 ? "1 replica" : `${missing} replicas`} of ${quoted(target.name)}`
  )
}

/** Takes a target that has all its bytes the rest of the way. Finished is observed first, and then recorded. */
export const decideCompletion = (target: Definition, marker: Marker): Decision<StoreStep> =>
  (target.data === "filling" ? awaitFill(target) : undefined) ??
  decideGrowth(target, marker) ??
  decidePlacement(target, marker) ??
  awaitReplicas(target, marker) ??
  writeMarker(target, { ...marker, stage: "finished" }, `Record ${quoted(target.name)} as finished`)

export function finished(target: Definition, marker: Marker): Done {
  const filesystemPending = target.volumes.some(({ pendingGrowth }) => pendingGrowth === "filesystem")
  const what = marker.source === undefined ? "ready" : `a finished ${describeMarker(marker)}`
  const owed = filesystemPending ? " Its filesystem grows when it is next mounted." : ""
  const message = `Volume ${quoted(target.name)} is ${what}.${owed}`
  const details = { name: target.name, id: target.id, ...(filesystemPending && { filesystemPending }) }
  if (marker.operation === "create") return done("Created", message, details)
  return marker.operation === "clone" ? done("Cloned", message, details) : done("Restored", message, details)
}
