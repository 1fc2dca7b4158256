import type { DeviceRecord, LayerRecord } from "@volguard/core"
import { FILE_POOL, isFilesystem, quoted } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { ReportBytes } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { closingOnFailure, converge, type Workshop } from "./converge.js"
import { deviceRefusal, idTaken } from "./errors.js"
import type { DeviceSpec } from "./manager.js"
import type { BlockDevices } from "./port.js"

const kindsOf = ({ layers, filesystem }: DeviceSpec): string[] => [
  ...layers.toReversed(),
  ...(filesystem === undefined ? [] : [filesystem.toLowerCase()])
]

function problemWith({ layers, filesystem, fromFile, sizeBytes }: DeviceSpec): string | undefined {
  if (sizeBytes <= 0n) return "its size is not above zero"
  if (layers.at(-1) !== "STORAGE" || new Set(layers).size < layers.length) {
    return "its layers do not end in STORAGE, or name a layer twice"
  }
  if (layers.some((kind) => isFilesystem({ kind }))) return "its layers are not in upper case"
  if (filesystem === undefined) return undefined
  if (!isFilesystem({ kind: filesystem.toLowerCase() })) return `${quoted(filesystem)} is not a filesystem`
  return fromFile === undefined ? undefined : "it asks for both an image and a new filesystem"
}

/** The first record of a device, once everything that making it needs is known to be there. */
export const designDevice = (devices: BlockDevices, spec: DeviceSpec): Effect.Effect<DeviceRecord, PortError> =>
  Effect.gen(function* () {
    const { id, pool = FILE_POOL, sizeBytes, fromFile, key } = spec
    const imageBytes = fromFile === undefined ? 0n : yield* devices.measureImage(fromFile)
    const problem = imageBytes > sizeBytes ? "its image is larger than its size" : problemWith(spec)
    if (problem !== undefined) {
      return yield* deviceRefusal({
        code: "InvalidDevice",
        message: `The volume cannot be made: ${problem}.`,
        remedy: "Correct the request."
      })
    }
    const layers = yield* Effect.forEach(kindsOf(spec), (kind) =>
      Effect.map(devices.settingsOf(kind), (settings): LayerRecord => ({ kind, state: "new", settings }))
    )
    const record: DeviceRecord = { id, pool, phase: "preparing", layers, sizeBytes }
    yield* devices.check(record, "create", key)
    if (fromFile !== undefined) yield* devices.check(record, "transfer", key)
    return record
  })

const isMadeBy = (record: DeviceRecord, spec: DeviceSpec): boolean =>
  record.copyOf === undefined &&
  record.pool === (spec.pool ?? FILE_POOL) &&
  record.layers.flatMap(({ kind, adopted }) => (adopted ? [] : [kind])).join() === kindsOf(spec).join() &&
  (record.phase === "ready" || record.sizeBytes === spec.sizeBytes) &&
  (record.phase !== "filling" || spec.fromFile !== undefined)

export const createDevice = (
  { devices, ledger }: Workshop,
  spec: DeviceSpec,
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const { id, fromFile, key } = spec
    const found = yield* ledger.find(id)
    if (found && !isMadeBy(found.record, spec)) return yield* idTaken(id)
    if (found?.record.phase === "ready") return
    const design = yield* designDevice(devices, spec)
    const entry = found ?? (yield* ledger.add(design))
    const make = Effect.gen(function* () {
      if (fromFile !== undefined) {
        yield* converge(devices, entry, "readable", key)
        yield* entry.update({ phase: "filling" })
        yield* devices.importImage(entry.record, fromFile, reportBytes)
      }
      yield* converge(devices, entry, "settled", key)
      yield* entry.update({ phase: "ready" })
    })
    yield* closingOnFailure(devices, entry, make)
  })
