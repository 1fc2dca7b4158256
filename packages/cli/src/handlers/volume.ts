import { resolve } from "node:path"
import { formatSize, parseName, resolveLayers, volumeStatus, type Definition, type Group } from "@volguard/core"
import { foldName, quoted, toOutcome, volumeNotFound, withoutMarkers } from "@volguard/core/internal"
import { createVolume, deleteVolume, exportVolume } from "@volguard/runtime"
import { openStore, type StoreFlags } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"
import { shapeOf, type ShapeFlags } from "./shape.js"

interface CreateFlags extends ShapeFlags {
  readonly fromFile?: string
  readonly fs?: string
  readonly pool?: string
}

export const createVolumeCommand: Handler<[name: string], CreateFlags> = async (invocation, [name], flags) => {
  const image = flags.fromFile && resolve(flags.fromFile)
  const request = { name, ...shapeOf(flags), image, filesystem: flags.fs, pool: flags.pool }
  return invocation.perform(createVolume(request), await openStore(invocation, flags))
}

function describe(definition: Definition, group: Group | undefined) {
  const status = volumeStatus(definition)
  return {
    name: definition.name,
    id: definition.id,
    status,
    ready: status === "ready",
    group: definition.group,
    layers: resolveLayers(definition.layers, group?.layers),
    volumes: definition.volumes.map((volume) => ({
      number: volume.number,
      sizeBytes: volume.usableBytes ?? volume.sizeBytes,
      requestedBytes: volume.sizeBytes,
      backingBytes: volume.backingBytes,
      path: volume.path ?? volume.devicePath,
      pendingGrowth: volume.pendingGrowth
    })),
    replicas: definition.replicas,
    properties: withoutMarkers(definition.properties)
  }
}

export const listVolumesCommand: Handler<[], object> = async (invocation) => {
  const { store } = await openStore(invocation)
  const definitions = await invocation.call(store.listDefinitions({}), {})
  const groups = definitions.every(({ layers }) => layers) ? [] : await invocation.call(store.listGroups({}), {})
  const byName = new Map(groups.map((group) => [foldName(group.name), group]))
  invocation.list(
    definitions.map((definition) => describe(definition, byName.get(foldName(definition.group)))),
    {
      NAME: ({ name }) => name,
      STATUS: ({ status }) => status,
      SIZE: ({ volumes }) => volumes.map(({ requestedBytes }) => formatSize(requestedBytes)).join(",") || "-",
      LAYERS: ({ layers }) => layers.join(","),
      GROUP: ({ group }) => group,
      "IN USE": ({ replicas }) => (replicas.some(({ inUse }) => inUse) ? "yes" : "no")
    }
  )
}

export const showVolumeCommand: Handler<[name: string], object> = async (invocation, [name]) => {
  parseName("volume", name)
  const { store } = await openStore(invocation)
  const found = await invocation.call(store.getDefinition(name), {})
  if (found === undefined) return invocation.finish(toOutcome(volumeNotFound(name), [], 0))
  const shown = describe(found, found.layers ? undefined : await invocation.call(store.getGroup(found.group), {}))
  invocation.show(shown, [
    ["Name", shown.name],
    ["Id", shown.id],
    ["Status", shown.status],
    ["Group", shown.group],
    ["Layers", shown.layers.join(",")],
    ...shown.volumes.map(({ number, sizeBytes, path, pendingGrowth }) => [
      `Volume ${number}`,
      [formatSize(sizeBytes), path, pendingGrowth && `growth pending: ${pendingGrowth}`].filter(Boolean).join(", ")
    ]),
    ...shown.replicas.map(({ node, usable, inUse }) => [
      "Replica",
      `${node}, ${usable ? "usable" : "not usable"}${inUse ? ", in use" : ""}`
    ]),
    ...Object.entries(shown.properties).map(([key, value]) => ["Property", `${key}=${value}`])
  ])
}

export const exportVolumeCommand: Handler<
  [name: string, file: string],
  StoreFlags & { readonly number?: number }
> = async (invocation, [name, file], flags) =>
  invocation.perform(
    exportVolume({ name, path: file && resolve(file), number: flags.number }),
    await openStore(invocation, flags)
  )

export const deleteVolumeCommand: Handler<[name: string], StoreFlags & { readonly id?: string }> = async (
  invocation,
  [name],
  flags
) => {
  parseName("volume", name)
  const ports = await openStore(invocation, flags)
  // The answer is about the volume that is there now, however long it takes to give.
  const id = flags.id ?? (await invocation.call(ports.store.getDefinition(name), {}))?.id
  await invocation.confirm(`Delete volume ${quoted(name)} and all its data?`)
  return invocation.perform(deleteVolume({ name, id }), ports)
}
