import { formatSize, parseName, resolveLayers } from "@volguard/core"
import { isInternalSnapshot, quoted, toOutcome, volumeNotFound, withoutMarkers } from "@volguard/core/internal"
import { createSnapshot, deleteSnapshot } from "@volguard/runtime"
import { openStore, type StoreFlags } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"
import { propertiesOf, type ShapeFlags } from "./shape.js"

type Names = [volume: string, name: string]

export const createSnapshotCommand: Handler<Names, ShapeFlags> = async (invocation, [source, name], flags) =>
  invocation.perform(
    createSnapshot({ source, name, properties: propertiesOf(flags.set) }),
    await openStore(invocation, flags)
  )

export const listSnapshotsCommand: Handler<[volume?: string], object> = async (invocation, [volume]) => {
  const source = volume === undefined ? undefined : parseName("volume", volume)
  const { store } = await openStore(invocation)
  const snapshots = await invocation.call(store.listSnapshots({ source }), {})
  // A mistyped name must not pass for a volume that has no snapshot.
  if (source !== undefined && snapshots.length === 0 && !(await invocation.call(store.getDefinition(source), {}))) {
    return invocation.finish(toOutcome(volumeNotFound(source), [], 0))
  }
  const rows = snapshots.map((snapshot) => ({
    name: snapshot.name,
    volume: snapshot.source,
    id: snapshot.id,
    createdAt: snapshot.createdAt === undefined ? undefined : new Date(snapshot.createdAt).toISOString(),
    state: snapshot.state,
    ready: snapshot.state === "ready",
    internal: isInternalSnapshot(snapshot),
    layers: resolveLayers(snapshot.layers),
    volumes: snapshot.volumes,
    properties: withoutMarkers(snapshot.properties)
  }))
  invocation.list(rows, {
    VOLUME: (row) => row.volume,
    NAME: ({ name }) => name,
    STATE: ({ state, internal }) => (internal ? `${state} (internal)` : state),
    SIZE: ({ volumes }) => volumes.map(({ sizeBytes }) => formatSize(sizeBytes)).join(",") || "-",
    CREATED: ({ createdAt }) => createdAt ?? "-",
    ID: ({ id }) => id
  })
}

export const deleteSnapshotCommand: Handler<Names, StoreFlags & { readonly id?: string }> = async (
  invocation,
  names,
  flags
) => {
  const [source, name] = [parseName("volume", names[0]), parseName("snapshot", names[1])]
  const ports = await openStore(invocation, flags)
  const id = flags.id ?? (await invocation.call(ports.store.getSnapshot(source, name), {}))?.id
  await invocation.confirm(`Delete snapshot ${quoted(`${source}@${name}`)}?`)
  return invocation.perform(deleteSnapshot({ source, name, id }), ports)
}
