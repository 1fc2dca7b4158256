import { randomUUID } from "node:crypto"
import { resolveLayers, type DefinitionRef, type VolumeSize } from "@volguard/core"
import { inWholeSectors, quoted } from "@volguard/core/internal"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { DefinitionRow, VolumeRow } from "./catalog/rows.js"
import { alreadyExists, conflict, livingDefinition } from "./catalog/tables.js"
import { underLock, type LocalContext } from "./context.js"
import { byIdentity, editDefinition, editVolume, volumeOf } from "./definitions.js"
import { measuresOf } from "./fill.js"

type Write = Effect.Effect<void, PortError>

const specOf = ({ key }: LocalContext, { layers, pool }: DefinitionRow, size: string) => ({
  layers: resolveLayers(layers),
  sizeBytes: BigInt(size),
  pool,
  key
})

/** Makes the device of a volume that was added to a placed definition. */
const makeDevice = (context: LocalContext, row: DefinitionRow, { number, size, device: id = "" }: VolumeRow): Write =>
  Effect.gen(function* () {
    yield* context.manager.create({ id, ...specOf(context, row, size) })
    const reading = yield* context.manager.read(id)
    yield* editVolume(context, byIdentity(row), number, () => measuresOf(reading))
  })

export const addVolumes = (context: LocalContext, ref: DefinitionRef, added: readonly VolumeSize[]): Write =>
  underLock(
    context,
    ref,
    Effect.gen(function* () {
      const seen = yield* context.catalog.read((sql) => livingDefinition(sql, ref))
      const fresh = added.map(({ number, sizeBytes }) => ({
        number,
        size: String(sizeBytes),
        device: seen.filled ? randomUUID() : undefined
      }))
      const toMake = seen.filled ? fresh : []
      for (const { size } of toMake) yield* context.manager.checkCreate(specOf(context, seen, size))
      const row = yield* editDefinition(context, ref, (found) => {
        const volumes = [...found.volumes, ...fresh].sort((a, b) => a.number - b.number)
        const twin = volumes.find(({ number }, at) => volumes[at + 1]?.number === number)
        if (twin) throw alreadyExists(`volume ${twin.number} in ${quoted(ref.name)}`)
        return { volumes }
      })
      for (const volume of toMake) yield* makeDevice(context, row, volume)
    })
  )

/** A size that the pool turned down is taken back, or the volume would be left growing for ever. */
const takeBack = (context: LocalContext, ref: DefinitionRef, before: VolumeRow): Write =>
  Effect.gen(function* () {
    const { backingBytes } = yield* context.manager.read(before.device ?? "")
    const { number, size, backing, usable = size } = before
    // An attach rounds a file up to whole sectors, which is no growth.
    if (backing === undefined || backingBytes > inWholeSectors(BigInt(backing))) return
    // After a kill, `before` has that size too.
    const held = BigInt(usable) < BigInt(size) ? usable : size
    yield* editVolume(context, ref, number, () => ({ size: held, growing: undefined }))
  })

export const resizeVolume = (context: LocalContext, ref: DefinitionRef, { number, sizeBytes }: VolumeSize): Write =>
  underLock(
    context,
    ref,
    Effect.gen(function* () {
      const { manager, key } = context
      const { row, before } = yield* context.catalog.read((sql) => {
        const found = livingDefinition(sql, ref)
        return { row: found, before: volumeOf(found, number) }
      })
      const size = String(sizeBytes)
      if (BigInt(before.size) > sizeBytes) return yield* conflict(`Volume ${quoted(ref.name)} is already larger.`)
      const { device: id } = before
      if (!row.filled || id === undefined) return void (yield* editVolume(context, ref, number, () => ({ size })))
      const identity = byIdentity(ref)
      if (before.usable === undefined) yield* makeDevice(context, row, before)
      yield* manager.checkGrow({ id, key })
      yield* editVolume(context, identity, number, () => ({ size, growing: true }))
      const reading = yield* Effect.tapError(manager.grow({ id, sizeBytes, key }), () =>
        Effect.ignore(takeBack(context, identity, before))
      )
      yield* editVolume(context, identity, number, () => ({ ...measuresOf(reading), growing: undefined }))
    })
  )
