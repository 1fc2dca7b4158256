import type { DefinedVolume, Definition, PendingGrowth, Snapshot, SnapshotState } from "@volguard/core"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { DefinitionRow, SnapshotRow, VolumeRow } from "./catalog/rows.js"
import { findDefinition, findSnapshot } from "./catalog/tables.js"
import { ifIdle, type LocalContext } from "./context.js"

const isUnfitted = ({ growing, usable }: VolumeRow): boolean => growing === true || usable === undefined

/** Whether work on its devices has begun and not ended. Only the lock tells whether anyone is still at it. */
const isUnsettled = (row: DefinitionRow): boolean =>
  row.filled ? row.volumes.some(isUnfitted) : row.filling !== undefined

function pendingGrowthOf(
  { manager }: LocalContext,
  volume: VolumeRow,
  device: string,
  isBusy: boolean
): Effect.Effect<PendingGrowth | undefined> {
  if (isUnfitted(volume)) return Effect.succeed(isBusy ? "running" : "interrupted")
  if (!volume.filesystemPending) return Effect.succeed(undefined)
  // Mounting it grows the filesystem without a word to the catalog.
  return Effect.match(manager.read(device), {
    onSuccess: ({ filesystemPending }) => (filesystemPending ? "filesystem" : undefined),
    onFailure: () => "filesystem"
  })
}

const describe = (context: LocalContext, row: DefinitionRow, isBusy: boolean): Effect.Effect<Definition, PortError> =>
  Effect.gen(function* () {
    const { name, id, group, layers, properties, filled, pool } = row
    const volumes: DefinedVolume[] = []
    let inUse = false
    for (const volume of row.volumes) {
      const { number, size, device, usable, backing } = volume
      const status = filled && device !== undefined ? yield* context.manager.status(device) : undefined
      const pendingGrowth = filled ? yield* pendingGrowthOf(context, volume, device ?? "", isBusy) : undefined
      inUse ||= status?.attached ?? false
      volumes.push({
        number,
        sizeBytes: BigInt(size),
        ...(volume.properties && { properties: volume.properties }),
        ...(status &&
          usable &&
          backing && { usableBytes: BigInt(usable), backingBytes: BigInt(backing), path: status.path }),
        ...(pendingGrowth && { pendingGrowth })
      })
    }
    return {
      name,
      id,
      version: String(row.version),
      group,
      ...(layers && { layers }),
      properties,
      volumes,
      replicas: filled ? [{ node: context.node, usable: !row.deleting, inUse, ...(pool && { pool }) }] : [],
      data: filled ? "present" : isBusy ? "filling" : "none",
      deleting: row.deleting ?? false
    }
  })

/** Gives nothing if the definition has gone since its row was read. */
export function viewDefinition(
  context: LocalContext,
  row: DefinitionRow
): Effect.Effect<Definition | undefined, PortError> {
  if (!isUnsettled(row)) return describe(context, row, false)
  const asLeft = Effect.flatMap(
    context.catalog.read((sql) => findDefinition(sql, row.name)),
    (fresh) => (fresh ? describe(context, fresh, false) : Effect.succeed(undefined))
  )
  return ifIdle(context, row, asLeft, describe(context, row, true))
}

function describeSnapshot({ node }: LocalContext, row: SnapshotRow, whileTaking: SnapshotState): Snapshot {
  const { source, name, id, createdAt, layers, properties, sourceProperties } = row
  const state = row.state === "taking" ? whileTaking : row.state
  const volumes = row.volumes.map(({ number, size }) => ({ number, sizeBytes: BigInt(size) }))
  return {
    source,
    name,
    id,
    state,
    createdAt,
    volumes,
    ...(layers && { layers }),
    properties,
    sourceProperties,
    nodes: [node]
  }
}

/** A snapshot whose taker has died can never be a point in time, so it has failed. */
export function viewSnapshot(context: LocalContext, row: SnapshotRow): Effect.Effect<Snapshot | undefined, PortError> {
  const asRead = Effect.succeed(describeSnapshot(context, row, "pending"))
  if (row.state !== "taking") return asRead
  const asLeft = Effect.map(
    context.catalog.read((sql) => findSnapshot(sql, row.source, row.name)),
    (fresh) => fresh && describeSnapshot(context, fresh, fresh.id === row.id ? "failed" : "pending")
  )
  return ifIdle(context, row, asLeft, asRead)
}
