import type { DeviceView } from "@volguard/core"
import { deviceInUse, inWholeSectors, isDeviceInUse, isFilesystem, usableBytesOf } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { Journal } from "../journal/port.js"
import type { ReportBytes } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { attachDevice, detachDevice } from "./attach.js"
import { closingOnFailure, converge, readingOf, type Workshop } from "./converge.js"
import { checkOneMoment, copyDevice, snapshotDevices, surveySource } from "./copy.js"
import { createDevice, designDevice } from "./create.js"
import { errorOfVerdict, requireConclusive } from "./errors.js"
import { openLedger, type Entry } from "./ledger.js"
import { underLocks } from "./locks.js"
import type { DeviceManager, DeviceReading, DeviceStatus } from "./manager.js"
import type { BlockDevices } from "./port.js"

type RequestOf<Method extends "grow" | "exportTo"> = Parameters<DeviceManager[Method]>[0]

const requireIdle = (devices: BlockDevices, { record }: Entry): Effect.Effect<DeviceView, PortError> =>
  Effect.filterOrFail(
    devices.probe(record),
    (view) => !record.attachment && !isDeviceInUse(record, view),
    (view) => errorOfVerdict(deviceInUse(record, view))
  )

const grow = (
  { devices, ledger }: Workshop,
  { id, sizeBytes, key }: RequestOf<"grow">
): Effect.Effect<DeviceReading, PortError> =>
  Effect.gen(function* () {
    const entry = yield* ledger.getReady(id)
    const before = entry.record.sizeBytes
    if (sizeBytes > before) {
      const wanted = entry.record.used ? inWholeSectors(sizeBytes) : sizeBytes
      yield* devices.check({ ...entry.record, sizeBytes: wanted }, "grow", key)
      yield* entry.update({ sizeBytes: wanted })
    }
    // A size that the pool turned down must not stand in the way of every later request.
    const takeBack = Effect.gen(function* () {
      const view = yield* devices.probe(entry.record)
      const [backing] = view.layers
      if (backing?.found !== "present" || backing.capacityBytes >= view.neededBackingBytes) return
      // After a kill, `before` is that size too.
      const usable = usableBytesOf(entry.record, view)
      const held = usable > 0n && usable < before ? usable : before
      if (entry.record.sizeBytes > held) yield* entry.update({ sizeBytes: held })
    })
    const settle = Effect.tapError(converge(devices, entry, "settled", key), () => Effect.ignore(takeBack))
    const view = yield* closingOnFailure(devices, entry, settle)
    return readingOf(entry.record, view)
  })

const exportTo = (
  { devices, ledger }: Workshop,
  { id, file, key }: RequestOf<"exportTo">,
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const entry = yield* ledger.getReady(id)
    yield* requireIdle(devices, entry)
    yield* devices.check(entry.record, "transfer", key)
    const write = Effect.gen(function* () {
      const view = yield* converge(devices, entry, "readable", key)
      const { record } = entry
      // A user or a filesystem takes all that the device offers, which rounding can make more than was asked for.
      const whole = record.used === true || record.layers.some(isFilesystem)
      const sizeBytes = whole ? usableBytesOf(record, view) : record.sizeBytes
      yield* devices.exportImage({ ...record, sizeBytes }, file, reportBytes)
      if (record.opened) yield* converge(devices, entry, "closed")
    })
    yield* closingOnFailure(devices, entry, write)
  })

const remove = ({ devices, ledger }: Workshop, id: string): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const entry = yield* ledger.find(id)
    if (entry === undefined) return
    const view = yield* requireIdle(devices, entry)
    // What stands where nothing of ours was ever made is someone else's.
    if (entry.record.layers[0]?.state === "new") return yield* entry.drop()
    // A backing that cannot be seen may be in use. Damage further up is no reason to keep it.
    yield* requireConclusive(id, view.layers.slice(0, 1))
    if (entry.record.opened) yield* converge(devices, entry, "closed")
    yield* devices.remove(entry.record)
    yield* entry.drop()
  })

const status = ({ devices, ledger }: Workshop, id: string): Effect.Effect<DeviceStatus | undefined, PortError> =>
  Effect.gen(function* () {
    const record = (yield* ledger.find(id))?.record
    if (record === undefined) return undefined
    const mountPoint = record.attachment?.mountPoint
    const filesystem = record.layers.find(isFilesystem)?.kind
    return {
      id,
      ready: record.phase === "ready",
      path: yield* devices.locate(record),
      attached: record.attachment !== undefined,
      opened: record.opened === true,
      ...(mountPoint !== undefined && { mountPoint }),
      ...(filesystem !== undefined && { filesystem })
    }
  })

const read = ({ devices, ledger }: Workshop, id: string): Effect.Effect<DeviceReading, PortError> =>
  Effect.gen(function* () {
    const { record } = yield* ledger.get(id)
    const view = yield* devices.probe(record)
    yield* requireConclusive(id, view.layers)
    return readingOf(record, view)
  })

/** Joins the block devices port to a journal, which keeps each device's record under `device/<id>`. */
export function deviceManager(devices: BlockDevices, journal: Journal): DeviceManager {
  const ledger = openLedger(journal)
  const shop: Workshop = { devices, ledger }
  return {
    checkCreate: (spec) => Effect.asVoid(designDevice(devices, { ...spec, id: "unmade" })),
    create: (spec, report) => underLocks(devices, [spec.id], createDevice(shop, spec, report)),
    checkSnapshot: (sources) =>
      Effect.flatMap(
        Effect.forEach(sources, (id) => Effect.flatMap(ledger.getReady(id), (entry) => surveySource(devices, entry))),
        checkOneMoment
      ),
    snapshot: (pairs, report) =>
      underLocks(
        devices,
        pairs.flatMap(({ source, target }) => [source, target]),
        snapshotDevices(shop, pairs, report)
      ),
    copy: (pair, report) => underLocks(devices, [pair.source, pair.target], copyDevice(shop, pair, report)),
    checkGrow: ({ id, key }) => Effect.flatMap(ledger.get(id), ({ record }) => devices.check(record, "grow", key)),
    grow: (request) => underLocks(devices, [request.id], grow(shop, request)),
    attach: (request) => underLocks(devices, [request.id], attachDevice(shop, request)),
    detach: (id) =>
      underLocks(
        devices,
        [id],
        Effect.flatMap(ledger.get(id), (entry) => detachDevice(devices, entry))
      ),
    exportTo: (request, report) => underLocks(devices, [request.id], exportTo(shop, request, report)),
    remove: (id) => underLocks(devices, [id], remove(shop, id)),
    status: (id) => status(shop, id),
    read: (id) => read(shop, id),
    list: () => ledger.ids()
  }
}
