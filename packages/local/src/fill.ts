import { randomUUID } from "node:crypto"
import {
  resolveLayers,
  sameLayers,
  sameName,
  type DefinitionRef,
  type Fill,
  type LayerStack,
  type Placement
} from "@volguard/core"
import { judgeLayerChange, quoted, readMarker } from "@volguard/core/internal"
import { PortError, type ReportBytes } from "@volguard/runtime"
import type { DeviceReading } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { Sql } from "./catalog/connection.js"
import { devicesOf, type DefinitionRow, type VolumeRow } from "./catalog/rows.js"
import { conflict, findGroup, livingDefinition, pinnedSnapshot } from "./catalog/tables.js"
import { underLock, type LocalContext } from "./context.js"
import { byIdentity, discardDevices, editDefinition } from "./definitions.js"

/** What the catalog keeps of a device once it is whole. */
export type Measures = Pick<VolumeRow, "usable" | "backing" | "filesystemPending">

export const measuresOf = ({ usableBytes, backingBytes, filesystemPending }: DeviceReading): Measures => ({
  usable: String(usableBytes),
  backing: String(backingBytes),
  filesystemPending: filesystemPending || undefined
})

/** One way of giving a definition its first bytes. */
interface Filler {
  /** Says where the bytes come from. Devices that an earlier try recorded are reused only for the same. */
  readonly purpose: string
  readonly pool?: string
  /** Its devices hold the only copy of the bytes, so they are kept after a failure. */
  readonly irreplaceable?: boolean
  /** Fails if the row cannot take this fill. It runs before any write. */
  readonly check: (row: DefinitionRow, layers: LayerStack) => Effect.Effect<void, PortError>
  readonly make: (device: string, volume: VolumeRow, layers: LayerStack) => Effect.Effect<Measures, PortError>
}

const layersOf = (sql: Sql, row: DefinitionRow): LayerStack =>
  resolveLayers(row.layers, findGroup(sql, row.group)?.layers)

const sizesOf = (row: { readonly volumes: readonly VolumeRow[] }): string =>
  row.volumes.map(({ number, size }) => `${number}=${size}`).join()

/** Records the devices, makes them, and only when all are synced says that the data is there. */
export const fillDefinition = (
  context: LocalContext,
  ref: DefinitionRef,
  filler: Filler
): Effect.Effect<void, PortError> =>
  underLock(
    context,
    ref,
    Effect.gen(function* () {
      const { seen, layers } = yield* context.catalog.read((sql) => {
        const found = livingDefinition(sql, ref)
        if (found.filled) throw conflict(`Volume ${quoted(ref.name)} already holds data.`)
        return { seen: found, layers: layersOf(sql, found) }
      })
      yield* filler.check(seen, layers)
      const filling = `${filler.purpose} ${layers.join()} ${sizesOf(seen)}`
      const isStale = seen.filling !== filling && devicesOf(seen).length > 0
      const cleared = isStale ? yield* discardDevices(context, seen) : seen
      const row = yield* editDefinition(
        context,
        { ...byIdentity(ref), version: String(cleared.version) },
        ({ volumes }) => ({
          filling,
          volumes: volumes.map((volume) => ({ ...volume, device: volume.device ?? randomUUID() }))
        })
      )
      const measures = yield* Effect.tapError(
        Effect.forEach(row.volumes, (volume) => filler.make(volume.device ?? "", volume, layers)),
        // Half a copy is of no use, and on a full disk it is what filled it.
        () => (filler.irreplaceable ? Effect.void : Effect.ignore(discardDevices(context, row)))
      )
      yield* editDefinition(context, byIdentity(ref), (fresh) => {
        if (fresh.layers && !sameLayers(fresh.layers, layers)) {
          throw conflict(`The layers of ${quoted(ref.name)} were changed while it was being filled.`)
        }
        const volumes = fresh.volumes.map((volume, at) => ({ ...volume, ...measures[at] }))
        return { layers, pool: filler.pool, filled: true, filling: undefined, volumes }
      })
    })
  )

function requireThisNode(
  { node }: LocalContext,
  count: number,
  nodes: readonly string[]
): Effect.Effect<void, PortError> {
  if (count <= 1 && nodes.every((named) => sameName(named, node))) return Effect.void
  const message = `This store is one node, ${quoted(node)}, and can hold a replica nowhere else.`
  return new PortError({
    reason: "Refused",
    code: "TooFewNodes",
    message,
    remedy: "Ask for one replica, on that node."
  })
}

export const fillVolumes = (
  context: LocalContext,
  fill: Fill,
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const { target, consume } = fill
    if (!("id" in target))
      return yield* conflict(`Volume ${quoted(target.name)} has to be created before it is filled.`)
    yield* requireThisNode(context, 1, fill.nodes)
    const snapshot = yield* context.catalog.read((sql) => pinnedSnapshot(sql, fill.snapshot))
    const name = quoted(`${snapshot.source}@${snapshot.name}`)
    if (snapshot.state !== "ready") return yield* conflict(`Snapshot ${name} is not ready.`)
    yield* fillDefinition(context, target, {
      purpose: `snapshot ${snapshot.id}`,
      pool: snapshot.pool,
      irreplaceable: consume,
      check: (row, layers) => {
        if (sizesOf(row) !== sizesOf(snapshot))
          return conflict(`${quoted(row.name)} lacks the volumes of snapshot ${name}.`)
        const mismatch = judgeLayerChange(`snapshot ${name}`, resolveLayers(snapshot.layers), layers)
        if (mismatch === undefined) return Effect.void
        return new PortError({
          reason: "Refused",
          code: mismatch.code,
          message: mismatch.message,
          remedy: mismatch.remedy
        })
      },
      make: (device, { number }) => {
        const {
          device: source = "",
          usable,
          backing,
          filesystemPending
        } = snapshot.volumes.find((v) => v.number === number) ?? {}
        const copy = context.manager.copy({ source, target: device, handOver: consume }, reportBytes)
        return Effect.as(copy, { usable, backing, filesystemPending })
      }
    })
  })

export const placeReplicas = (
  context: LocalContext,
  ref: DefinitionRef,
  placement: Placement
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const { count, nodes, pool, filesystem } = placement
    const { manager, catalog } = context
    yield* requireThisNode(context, count, nodes)
    const seen = yield* catalog.read((sql) => livingDefinition(sql, ref))
    if (seen.filled || (count === 0 && nodes.length === 0)) return
    const specOf = ({ size }: VolumeRow, layers: LayerStack) => ({
      layers,
      sizeBytes: BigInt(size),
      pool,
      filesystem,
      key: context.key
    })
    yield* fillDefinition(context, ref, {
      purpose: `empty ${pool ?? ""} ${filesystem ?? ""}`,
      pool,
      check: (row, layers) =>
        awaitsBytes(row)
          ? conflict(`Volume ${quoted(row.name)} is waiting for its data, so it gets no empty replica.`)
          : Effect.forEach(row.volumes, (volume) => manager.checkCreate(specOf(volume, layers)), { discard: true }),
      make: (id, volume, layers) =>
        Effect.zipRight(manager.create({ id, ...specOf(volume, layers) }), Effect.map(manager.read(id), measuresOf))
    })
  })

/** An empty replica there would be taken for the copy or the import that has yet to come. */
function awaitsBytes(row: DefinitionRow): boolean {
  const marker = readMarker(row)
  return marker?.source !== undefined && marker.stage !== "finished" && marker.hollow === undefined
}
