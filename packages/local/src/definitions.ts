import { randomUUID } from "node:crypto"
import {
  applyPropertyEdits,
  resolveLayers,
  sameLayers,
  type DefinitionChange,
  type DefinitionRef,
  type NewDefinition
} from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { devicesOf, type DefinitionRow, type VolumeRow } from "./catalog/rows.js"
import {
  alreadyExists,
  conflict,
  dropDefinition,
  findDefinition,
  livingDefinition,
  notFound,
  pinnedDefinition,
  requireGroup,
  saveDefinition,
  selectSnapshots
} from "./catalog/tables.js"
import { underLock, type LocalContext } from "./context.js"

type Write = Effect.Effect<void, PortError>

/** Pins the identity alone, for the later writes of a call that has already checked the version. */
export const byIdentity = ({ name, id }: DefinitionRef | DefinitionRow): DefinitionRef => ({ name, id })

/** Changes a row in one transaction, and gives the new row. */
export const editDefinition = (
  { catalog }: LocalContext,
  ref: DefinitionRef,
  edit: (row: DefinitionRow) => Partial<DefinitionRow>
): Effect.Effect<DefinitionRow, PortError> =>
  catalog.write((sql) => {
    const row = livingDefinition(sql, ref)
    return saveDefinition(sql, { ...row, ...edit(row) })
  })

export function volumeOf(row: DefinitionRow, number: number): VolumeRow {
  const volume = row.volumes.find((candidate) => candidate.number === number)
  if (volume === undefined) throw notFound(`volume ${number} in ${quoted(row.name)}`)
  return volume
}

export const editVolume = (
  context: LocalContext,
  ref: DefinitionRef,
  number: number,
  edit: (volume: VolumeRow) => Partial<VolumeRow>
): Effect.Effect<DefinitionRow, PortError> =>
  editDefinition(context, ref, (row) => {
    const volume = volumeOf(row, number)
    return { volumes: row.volumes.map((old) => (old === volume ? { ...old, ...edit(old) } : old)) }
  })

export const createDefinition = ({ catalog }: LocalContext, definition: NewDefinition): Write =>
  catalog.write((sql) => {
    const { name, layers, properties } = definition
    if (findDefinition(sql, name)) throw alreadyExists(`volume ${quoted(name)}`)
    const group = requireGroup(sql, definition.group).name
    saveDefinition(sql, { name, id: randomUUID(), version: 0, group, layers, properties, volumes: [], filled: false })
  })

export const updateDefinition = ({ catalog }: LocalContext, ref: DefinitionRef, change: DefinitionChange): Write =>
  // Giving up a clone on a full disk starts with this write.
  catalog.writeToFree((sql) => {
    const row = pinnedDefinition(sql, ref)
    if (change.layers && row.filled && !sameLayers(change.layers, resolveLayers(row.layers))) {
      throw conflict(`Volume ${quoted(row.name)} holds data, so its layers cannot change.`)
    }
    saveDefinition(sql, {
      ...row,
      group: change.group === undefined ? row.group : requireGroup(sql, change.group).name,
      layers: row.filled ? row.layers : (change.layers ?? row.layers),
      properties: applyPropertyEdits(row.properties, change)
    })
  })

export const removeDevices = ({ manager }: LocalContext, ids: readonly string[]): Write =>
  Effect.forEach(ids, (id) => manager.remove(id), { discard: true })

const requireDetached = ({ manager }: LocalContext, row: DefinitionRow): Write =>
  Effect.flatMap(
    Effect.forEach(devicesOf(row), (id) => manager.status(id)),
    (statuses) =>
      statuses.some((status) => status?.attached) ? conflict(`Volume ${quoted(row.name)} is in use.`) : Effect.void
  )

/** Takes the flag back if a device was refused, say because someone mounted it by hand, while all are still whole. */
const unflagIfWhole = ({ catalog, manager }: LocalContext, row: DefinitionRow): Write =>
  Effect.gen(function* () {
    const statuses = yield* Effect.forEach(devicesOf(row), (id) => manager.status(id))
    if (!statuses.every((status) => status?.ready)) return
    yield* catalog.write((sql) =>
      saveDefinition(sql, { ...pinnedDefinition(sql, byIdentity(row)), deleting: undefined })
    )
  })

export const deleteDefinition = (context: LocalContext, ref: DefinitionRef): Write =>
  underLock(
    context,
    ref,
    Effect.gen(function* () {
      const { catalog } = context
      const seen = yield* catalog.read((sql) => pinnedDefinition(sql, ref))
      yield* requireDetached(context, seen)
      const row = yield* catalog.writeToFree((sql) => {
        const found = pinnedDefinition(sql, ref)
        const [snapshot] = selectSnapshots(sql, { source: ref.name, limit: 1 })
        if (snapshot) throw conflict(`Volume ${quoted(ref.name)} has the snapshot ${quoted(snapshot.name)}.`)
        return saveDefinition(sql, { ...found, deleting: true })
      })
      yield* Effect.tapError(removeDevices(context, devicesOf(row)), ({ reason }) =>
        reason === "Refused" && !seen.deleting ? unflagIfWhole(context, row) : Effect.void
      )
      yield* catalog.writeToFree((sql) => dropDefinition(sql, pinnedDefinition(sql, byIdentity(ref))))
    })
  )

const withoutDevice = ({ number, size, properties }: VolumeRow): VolumeRow => ({ number, size, properties })

/** Removes the devices of a definition that is not filled, and then forgets them. The caller holds its lock. */
export const discardDevices = (context: LocalContext, row: DefinitionRow): Effect.Effect<DefinitionRow, PortError> =>
  Effect.zipRight(
    removeDevices(context, devicesOf(row)),
    context.catalog.writeToFree((sql) => {
      const fresh = pinnedDefinition(sql, byIdentity(row))
      return saveDefinition(sql, { ...fresh, filling: undefined, volumes: fresh.volumes.map(withoutDevice) })
    })
  )

/** Removes the bytes of every volume, and keeps the volumes and the snapshots. */
export const removeReplica = (context: LocalContext, ref: DefinitionRef): Write =>
  underLock(
    context,
    ref,
    Effect.gen(function* () {
      yield* requireDetached(context, yield* context.catalog.read((sql) => livingDefinition(sql, ref)))
      const row = yield* context.catalog.writeToFree((sql) =>
        saveDefinition(sql, { ...livingDefinition(sql, ref), filled: false, filling: undefined })
      )
      yield* discardDevices(context, row)
    })
  )

/** Removes one volume with its bytes. If that is cut short, the volume is left without them until it is repeated. */
export const removeVolume = (context: LocalContext, ref: DefinitionRef, number: number): Write =>
  underLock(
    context,
    ref,
    Effect.gen(function* () {
      const row = yield* context.catalog.read((sql) => livingDefinition(sql, ref))
      yield* requireDetached(context, row)
      const unmade = yield* editVolume(context, ref, number, () => ({ usable: undefined, backing: undefined }))
      yield* removeDevices(context, devicesOf({ volumes: [volumeOf(unmade, number)] }))
      yield* editDefinition(context, byIdentity(ref), ({ volumes }) => ({
        volumes: volumes.filter((volume) => volume.number !== number)
      }))
    })
  )

/** The ids of a definition's devices, in order of volume number. Judge the definition with `volumeStatus` first. */
export const deviceIdsOf = ({ catalog }: LocalContext, ref: DefinitionRef): Effect.Effect<string[], PortError> =>
  catalog.read((sql) => devicesOf(pinnedDefinition(sql, ref)))
