import type { DeviceRecord, DeviceView } from "@volguard/core"
import { blockDepth, decideDevice, isUnfitted, usableBytesOf, type DeviceGoal } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { PortError } from "../ports/port-error.js"
import { errorOfVerdict } from "./errors.js"
import type { Entry, Ledger } from "./ledger.js"
import type { DeviceReading } from "./manager.js"
import type { BlockDevices, DeviceKey } from "./port.js"

/** What the drivers of device operations work with. */
export interface Workshop {
  readonly devices: BlockDevices
  readonly ledger: Ledger
}

const MAX_TIMES_PER_STEP = 4

const stuck = (description: string): PortError =>
  new PortError({
    reason: "Failed",
    code: "LayerStuck",
    message: `A step reports success, but reading the device back shows no change: ${description}.`,
    remedy: "Look in the kernel log for the cause, then repeat the request."
  })

/** Thaws what a runner that died together with its helper process left frozen. */
export const thawLeftover = (devices: BlockDevices, entry: Entry): Effect.Effect<void, PortError> =>
  Effect.suspend(() => {
    const { id, frozenAt } = entry.record
    if (frozenAt === undefined) return Effect.void
    return Effect.gen(function* () {
      const { mountPoints } = yield* devices.probe(entry.record)
      if (mountPoints.includes(frozenAt)) yield* devices.thaw(id, frozenAt)
      yield* entry.update({ frozenAt: undefined })
    })
  })

/** Probes, decides and performs until the device meets `goal`, and gives the last view. The caller holds its lock. */
export const converge = (
  devices: BlockDevices,
  entry: Entry,
  goal: DeviceGoal,
  key?: DeviceKey
): Effect.Effect<DeviceView, PortError> =>
  Effect.gen(function* () {
    yield* thawLeftover(devices, entry)
    const times = new Map<string, number>()
    for (;;) {
      const view = yield* devices.probe(entry.record)
      const decision = decideDevice(entry.record, view, goal)
      if (decision._tag === "Done") return view
      if (decision._tag !== "Act") return yield* errorOfVerdict(decision)
      const { step, description } = decision
      const count = (times.get(description) ?? 0) + 1
      if (count > MAX_TIMES_PER_STEP) return yield* stuck(description)
      times.set(description, count)
      if (step._tag === "Record") {
        yield* entry.save(step.record)
        continue
      }
      const { after, ...action } = step
      yield* Effect.withSpan(devices.perform(entry.record, action, key), `volguard.device.${action._tag}`, {
        attributes: { description },
        captureStackTrace: false
      })
      if (after) yield* entry.save(after)
    }
  })

/** Runs `work`, and if it fails closes what it opened only for its own use. */
export const closingOnFailure = <A>(
  devices: BlockDevices,
  entry: Entry,
  work: Effect.Effect<A, PortError>
): Effect.Effect<A, PortError> =>
  Effect.tapError(work, () =>
    entry.record.opened && !entry.record.attachment ? Effect.ignore(converge(devices, entry, "closed")) : Effect.void
  )

export function readingOf(record: DeviceRecord, view: DeviceView): DeviceReading {
  const depth = blockDepth(record)
  const top = view.layers[depth - 1]
  const { ready, mountPoint } = record.attachment ?? {}
  const usable =
    ready === true && top?.open === true && (mountPoint === undefined || view.mountPoints.includes(mountPoint))
  return {
    usableBytes: usableBytesOf(record, view),
    backingBytes: view.layers[0]?.capacityBytes ?? 0n,
    filesystemPending: isUnfitted(record, view, depth),
    ...(usable && { devicePath: top.path })
  }
}
