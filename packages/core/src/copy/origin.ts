import { resolveLayers, type LayerStack } from "../layers/stack.js"
import { DEFAULT_GROUP, sameName } from "../names/name.js"
import { refuse, wait, type Refuse, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Properties } from "../properties/properties.js"
import type { Snapshot, VolumeSize } from "../store/model.js"
import {
  AT_WORK,
  diskfulReplicas,
  judgeReadable,
  quotedSnapshot,
  unreadableMarker,
  volumeNotFound
} from "../store/status.js"
import type { Marker, Shape } from "./marker.js"
import type { CopyObservation } from "./observation.js"
import type { CopyRequest } from "./request.js"
import { hasUnreadableSnapshotMarker, isInternalSnapshot } from "./snapshot-marker.js"

/** What is copied: a clone's source, or a restore's snapshot. */
export interface Origin {
  readonly _tag: "Origin"
  readonly source: NonNullable<Marker["source"]>
  readonly group: string
  readonly layers: LayerStack
  readonly properties: Properties
  readonly volumes: readonly VolumeSize[]
  /** Where its bytes are. */
  readonly nodes: readonly string[]
  readonly hollow?: Marker["hollow"]
}

export const awaitSnapshot = (snapshot: Snapshot): Wait =>
  wait("SnapshotPending", `Snapshot ${quotedSnapshot(snapshot)} is still being taken.`, {
    ...AT_WORK,
    since: snapshot.createdAt
  })

export const snapshotFailed = (snapshot: Snapshot): Refuse =>
  refuse(
    "SnapshotFailed",
    `Snapshot ${quotedSnapshot(snapshot)} failed, or was interrupted.`,
    "Look for the cause in the backend's log, and then repeat the request that took it."
  )

export const snapshotNotFound = ({ source, snapshot }: CopyRequest): Refuse =>
  refuse(
    "SnapshotNotFound",
    `There is no snapshot ${quotedSnapshot({ source, name: snapshot })}.`,
    "Check the name with `volguard snapshot list`."
  )

export function judgeRestorable(snapshot: Snapshot): Refuse | Wait | undefined {
  const name = quotedSnapshot(snapshot)
  if (hasUnreadableSnapshotMarker(snapshot)) return unreadableMarker(`snapshot ${name}`)
  if (isInternalSnapshot(snapshot)) {
    const message = `Snapshot ${name} belongs to a clone, which may take its bytes over.`
    return refuse("InternalSnapshot", message, "Take a snapshot of your own, and restore that.")
  }
  if (snapshot.state === "pending") return awaitSnapshot(snapshot)
  if (snapshot.state === "failed") return snapshotFailed(snapshot)
  if (snapshot.state === "ready") return undefined
  return refuse("SnapshotDeleting", `The removal of snapshot ${name} is under way.`, "Use another snapshot.")
}

export function findOrigin(request: CopyRequest, observed: CopyObservation): Origin | Refuse | Wait {
  const { source, snapshot } = observed
  if (request.operation === "restore") {
    if (snapshot === undefined) return snapshotNotFound(request)
    return (
      judgeRestorable(snapshot) ?? {
        _tag: "Origin",
        source: { name: snapshot.source, snapshot: snapshot.name, id: snapshot.id },
        group: source?.group ?? DEFAULT_GROUP,
        layers: resolveLayers(snapshot.layers),
        properties: snapshot.sourceProperties,
        volumes: snapshot.volumes,
        nodes: snapshot.nodes,
        ...(snapshot.volumes.length === 0 && { hollow: "noVolumes" })
      }
    )
  }
  if (source === undefined) return volumeNotFound(request.source)
  return (
    judgeReadable(source) ?? {
      _tag: "Origin",
      source: { name: source.name, id: source.id },
      group: source.group,
      layers: resolveLayers(source.layers, observed.sourceGroup?.layers),
      properties: source.properties,
      volumes: source.volumes,
      nodes: diskfulReplicas(source).map(({ node }) => node),
      hollow: source.volumes.length === 0 ? "noVolumes" : source.data === "none" ? "unplaced" : undefined
    }
  )
}

/** Where a fill puts the first replicas: on nodes that hold the bytes, leaving room for named nodes that do not. */
export function fillNodes(shape: Shape, holders: readonly string[]): readonly string[] {
  if (holders.length === 0) return shape.nodes
  const isNamed = (node: string): boolean => shape.nodes.some((named) => sameName(named, node))
  const others = holders.filter((node) => !isNamed(node)).slice(0, shape.replicas - shape.nodes.length)
  return [...holders.filter(isNamed), ...others]
}

export function judgeFillNodes(shape: Shape, holders: readonly string[]): Refuse | undefined {
  if (holders.length === 0 || fillNodes(shape, holders).length > 0) return undefined
  return refuse(
    "NodeLacksData",
    `A copy starts on a node that holds the data, and none of ${shape.nodes.map(quoted).join(", ")} does.`,
    `Name one of ${holders.map(quoted).join(", ")} as well, or ask for one more replica.`
  )
}
