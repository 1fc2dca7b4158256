import { awaitSnapshot, snapshotFailed } from "../copy/origin.js"
import { digestOfEdits } from "../copy/shape.js"
import { readSnapshotMarker, snapshotMarkerProperties } from "../copy/snapshot-marker.js"
import { parseName } from "../names/name.js"
import { act, done, refuse, type Decision } from "../outcome/decision.js"
import { parsePropertyEdits } from "../properties/properties.js"
import { checkFields } from "../requests/fields.js"
import type { Definition, Snapshot, StoreCapabilities } from "./model.js"
import { decideSnapshotRemoval } from "./removal.js"
import type { CreateSnapshotRequest } from "./requests.js"
import { judgeReadable, noData, quotedSnapshot, volumeNotFound } from "./status.js"
import type { StoreStep } from "./writes.js"

export interface SnapshotObservation {
  readonly capabilities: StoreCapabilities
  readonly attempt: string
  readonly snapshot?: Snapshot
  /** Read only when there is no snapshot. */
  readonly source?: Definition
}

export function parseSnapshotRequest(request: CreateSnapshotRequest): Required<CreateSnapshotRequest> {
  checkFields(request, ["source", "name", "properties"])
  return {
    source: parseName("volume", request.source),
    name: parseName("snapshot", request.name),
    properties: parsePropertyEdits({ set: request.properties }).set
  }
}

export function decideSnapshot(request: CreateSnapshotRequest, observed: SnapshotObservation): Decision<StoreStep> {
  const { snapshot, source, attempt } = observed
  const asked = digestOfEdits({ set: request.properties })
  if (snapshot === undefined) {
    if (source === undefined) return volumeNotFound(request.source)
    const properties = { ...request.properties, ...snapshotMarkerProperties({ attempt, properties: asked }) }
    return (
      judgeReadable(source) ??
      (source.data === "none" ? noData(source.name) : undefined) ??
      act(
        { _tag: "CreateSnapshot", ref: { name: source.name, id: source.id }, name: request.name, properties },
        `Take the snapshot ${quotedSnapshot(request)}`
      )
    )
  }
  const name = quotedSnapshot(snapshot)
  const marker = readSnapshotMarker(snapshot)
  if (marker?.properties !== asked) {
    const message = `Snapshot ${name} already exists, and was taken by another request.`
    return refuse("SnapshotExists", message, "Choose another name, or delete that snapshot first.")
  }
  if (snapshot.state === "pending") return awaitSnapshot(snapshot)
  if (snapshot.state === "failed" && marker.attempt === attempt) return snapshotFailed(snapshot)
  if (snapshot.state !== "ready") return decideSnapshotRemoval(snapshot, observed.capabilities)
  const createdAt = snapshot.createdAt === undefined ? undefined : new Date(snapshot.createdAt).toISOString()
  const message = `Snapshot ${name} is ready${createdAt ? `, as of ${createdAt}` : ""}.`
  return done("SnapshotReady", message, { id: snapshot.id, createdAt })
}
