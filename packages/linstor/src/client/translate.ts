// From the wire's objects to the store's.
import { createHash } from "node:crypto"
import type { DefinedVolume, Definition, Group, Snapshot, SnapshotName, SnapshotState } from "@volguard/core"
import { DEFAULT_GROUP } from "@volguard/core/internal"
import type { Resource, ResourceGroup, VolumeDefinition } from "../wire/index.js"
import { dataStateOf, isPlacedByAnother } from "./data-state.js"
import { propertiesFromWire, type Dialect } from "./dialect.js"
import type { ListedDefinition, ListedSnapshot } from "./listings.js"
import { hasFlag, isDiskful, stackOf, stackOfReplica, toReplica } from "./replicas.js"
import { bytesOfKiB } from "./sizes.js"
import { notesOfSnapshot } from "./snapshot-notes.js"

/** An object whose uuid has been seen to be there. */
export type Identified<T> = T & { readonly uuid: string }

const byNumber = (a: { number: number }, b: { number: number }): number => a.number - b.number

function toVolume(volume: VolumeDefinition, diskful: readonly Resource[]): DefinedVolume {
  const number = volume.volume_number ?? 0
  const placed = diskful.flatMap(({ volumes = [] }) => volumes.filter((each) => (each.volume_number ?? 0) === number))
  const reported = placed.flatMap(({ usable_size_kib = 0 }) =>
    Number.isSafeInteger(usable_size_kib) && usable_size_kib > 0 ? [usable_size_kib] : []
  )
  const usableKiB = reported.length > 0 ? Math.min(...reported) : undefined
  // A gross size includes the layers' overhead, so less than that is all there will ever be.
  const isShort = usableKiB !== undefined && usableKiB < volume.size_kib && !hasFlag(volume, "GROSS_SIZE")
  const path = placed.find(({ device_path }) => device_path)?.device_path
  return {
    number,
    sizeBytes: bytesOfKiB(volume.size_kib),
    ...(volume.props && { properties: volume.props }),
    ...(usableKiB !== undefined && { usableBytes: bytesOfKiB(usableKiB) }),
    ...(path !== undefined && { path }),
    ...((isShort || hasFlag(volume, "RESIZE", "RESIZE_SHRINK")) && { pendingGrowth: "running" })
  }
}

/** The snapshot that blockstor's own marker names. */
export function originOf({ server }: Dialect, { props }: ListedDefinition): SnapshotName | undefined {
  const [source, name] = props?.BlockstorRestoreFromSnapshot?.split(":") ?? []
  return server.kind === "blockstor" && source && name ? { source, name } : undefined
}

/** The API has no version, so a digest stands in. Comparing it just before a write narrows the race, and no more. */
function versionOf({ props = {}, flags, resource_group_name, volume_definitions = [] }: ListedDefinition): string {
  const sizes = volume_definitions.map((volume) => `${volume.volume_number}:${volume.size_kib}`).sort()
  const state = [Object.entries(props).sort(), flags?.toSorted(), resource_group_name, sizes]
  return createHash("sha256").update(JSON.stringify(state)).digest("base64url").slice(0, 22)
}

export function toDefinition(
  dialect: Dialect,
  definition: Identified<ListedDefinition>,
  replicas: readonly Resource[]
): Definition {
  const { name, uuid, props, effective_props, layer_data, volume_definitions = [] } = definition
  const diskful = replicas.filter(isDiskful)
  const data = dataStateOf(definition, replicas)
  const volumes = volume_definitions.map((volume) => toVolume(volume, diskful)).sort(byNumber)
  const numbers = volumes.map(({ number }) => number)
  // The replica's stack is the one that the bytes were written under. A restore sets it and not the definition's.
  const layers = (diskful[0] && stackOfReplica(diskful[0])) ?? stackOf(layer_data?.map(({ type }) => type))
  const origin = originOf(dialect, definition)
  // blockstor mixes the group's and the controller's properties in with the definition's own.
  const isOwn = (key: string): boolean => dialect.isCallers(key) && (effective_props?.[key]?.scope ?? "RD") === "RD"
  const seen: Definition = {
    name,
    id: uuid,
    version: versionOf(definition),
    group: definition.resource_group_name || DEFAULT_GROUP,
    ...(layers && { layers }),
    properties: propertiesFromWire(dialect, props, isOwn),
    volumes,
    replicas: replicas.map((replica) => toReplica(replica, numbers, data === "present")),
    data,
    deleting: hasFlag(definition, "DELETE"),
    ...(origin && { origin })
  }
  if (!isPlacedByAnother(dialect, seen, definition)) return seen
  return { ...seen, data: "none", replicas: seen.replicas.map((replica) => ({ ...replica, usable: false })) }
}

function snapshotStateOf(snapshot: ListedSnapshot): SnapshotState {
  if (hasFlag(snapshot, "DELETE")) return "deleting"
  if (snapshot.flags?.some((flag) => flag.startsWith("FAILED"))) return "failed"
  return hasFlag(snapshot, "SUCCESSFUL") ? "ready" : "pending"
}

export function toSnapshot(dialect: Dialect, snapshot: Identified<ListedSnapshot>): Snapshot {
  const { name, resource_name, uuid, nodes = [], snapshots = [], volume_definitions = [] } = snapshot
  const times = snapshots.flatMap(({ create_timestamp }) => create_timestamp || [])
  // blockstor's resource_definition_props are the source's present ones; it keeps those of the time in props.
  const saved = dialect.server.kind === "blockstor" ? snapshot.props : snapshot.resource_definition_props
  return {
    source: resource_name,
    name,
    id: uuid,
    state: snapshotStateOf(snapshot),
    ...(times.length > 0 && { createdAt: Math.min(...times) }),
    volumes: volume_definitions
      .map(({ volume_number = 0, size_kib }) => ({ number: volume_number, sizeBytes: bytesOfKiB(size_kib) }))
      .sort(byNumber),
    ...notesOfSnapshot(dialect, snapshot),
    sourceProperties: propertiesFromWire(dialect, saved, dialect.isCallers),
    nodes
  }
}

export function toGroup(dialect: Dialect, { name, uuid, props, select_filter }: Identified<ResourceGroup>): Group {
  const layers = stackOf(select_filter?.layer_stack)
  return { name, id: uuid, ...(layers && { layers }), properties: propertiesFromWire(dialect, props) }
}
