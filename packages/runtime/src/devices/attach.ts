import type { DeviceRecord, DeviceView } from "@volguard/core"
import { inWholeSectors, isFilesystem, quoted } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"
import { converge, readingOf, type Workshop } from "./converge.js"
import { deviceRefusal } from "./errors.js"
import type { Entry } from "./ledger.js"
import type { DeviceManager, DeviceReading } from "./manager.js"
import type { BlockDevices, DeviceKey } from "./port.js"

const alreadyMounted = ({ id }: DeviceRecord, mountPoint: string): PortError =>
  deviceRefusal({
    code: "AlreadyAttached",
    message: `Device ${id} is already attached, with the mount point ${quoted(mountPoint)}.`,
    remedy: "Use that mount point, or detach the volume first."
  })

/** Takes on a filesystem that came with an image or that the user made. It is recorded as copied, so never formatted. */
const adoptFilesystem = (devices: BlockDevices, entry: Entry): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const kind = yield* devices.findFilesystem(entry.record)
    if (kind === undefined) {
      return yield* deviceRefusal({
        code: "NoFilesystem",
        message: `Device ${entry.record.id} holds no ext4, xfs or btrfs filesystem to mount.`,
        remedy: "Attach it with no mount point and make a filesystem on it, or create a volume with a filesystem."
      })
    }
    const layers = [...entry.record.layers, { kind, state: "copied", settings: {}, adopted: true } as const]
    yield* devices.check({ ...entry.record, layers }, "attach")
    yield* entry.update({ layers })
  })

const ownLayers = ({ layers }: DeviceRecord): DeviceRecord["layers"] => layers.filter(({ adopted }) => !adopted)

/** A filesystem that its tools give up on must not keep its owner from the device, which is where it is repaired. */
const openUnmounted = (devices: BlockDevices, entry: Entry, key?: DeviceKey): Effect.Effect<DeviceView, PortError> =>
  Effect.catchIf(
    converge(devices, entry, "attached", key),
    ({ code }) => (code === "ToolFailed" || code === "LayerStuck") && entry.record.layers.some(isFilesystem),
    () => converge(devices, entry, "repairable", key)
  )

export const detachDevice = (devices: BlockDevices, entry: Entry): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    if (!entry.record.attachment && !entry.record.opened) return
    yield* converge(devices, entry, "closed")
    yield* entry.update({ attachment: undefined, layers: ownLayers(entry.record) })
  })

export const attachDevice = (
  { devices, ledger }: Workshop,
  { id, mountPoint, key }: Parameters<DeviceManager["attach"]>[0]
): Effect.Effect<DeviceReading, PortError> =>
  Effect.gen(function* () {
    const entry = yield* ledger.getReady(id)
    const before = entry.record.attachment
    if (before?.mountPoint !== undefined && before.mountPoint !== mountPoint) {
      return yield* alreadyMounted(entry.record, before.mountPoint)
    }
    const attachment = { mountPoint, ready: false }
    yield* devices.check({ ...entry.record, attachment }, "attach", key)
    if (!before?.ready || before.mountPoint !== mountPoint) {
      yield* entry.update({ attachment, used: true, sizeBytes: inWholeSectors(entry.record.sizeBytes) })
    }
    const open = Effect.gen(function* () {
      if (mountPoint === undefined) return yield* openUnmounted(devices, entry, key)
      if (!entry.record.layers.some(isFilesystem)) {
        yield* converge(devices, entry, "attached", key)
        yield* adoptFilesystem(devices, entry)
      }
      return yield* converge(devices, entry, "attached", key)
    })
    const undo = Effect.suspend(() => {
      if (!before?.ready) return detachDevice(devices, entry)
      const layers = before.mountPoint === undefined ? ownLayers(entry.record) : entry.record.layers
      return entry.update({ attachment: before, layers })
    })
    const view = yield* Effect.tapError(open, () => Effect.ignore(undo))
    if (!entry.record.attachment?.ready) yield* entry.update({ attachment: { mountPoint, ready: true } })
    return readingOf(entry.record, view)
  })
