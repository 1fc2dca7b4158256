import { isDeviceInUse, recordOfCopy } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ReportBytes } from "../loop/operation.js"
import { PortError } from "../ports/port-error.js"
import { converge, thawLeftover, type Workshop } from "./converge.js"
import { idTaken, requireConclusive } from "./errors.js"
import type { Entry, Ledger } from "./ledger.js"
import type { DevicePair } from "./manager.js"
import type { BlockDevices, DeviceCopyMode } from "./port.js"

interface Source {
  readonly entry: Entry
  readonly stillness: DeviceCopyMode["source"]
  readonly mountPoint?: string
}

/** Finds out how still a source is. Several mounts of one device are one filesystem, so freezing any will do. */
export const surveySource = (devices: BlockDevices, entry: Entry): Effect.Effect<Source, PortError> =>
  Effect.gen(function* () {
    const view = yield* devices.probe(entry.record)
    yield* requireConclusive(entry.record.id, view.layers)
    const [mountPoint] = view.mountPoints
    if (mountPoint !== undefined) return { entry, stillness: "frozen", mountPoint }
    const open = view.layers.some((probe) => probe.open)
    if (!open || !isDeviceInUse(entry.record, view)) return { entry, stillness: "idle" }
    yield* devices.check(entry.record, "copyLive")
    return { entry, stillness: "live" }
  })

const findTarget = (ledger: Ledger, { source, target }: DevicePair): Effect.Effect<Entry | undefined, PortError> =>
  Effect.filterOrFail(
    ledger.find(target),
    (found) => found === undefined || found.record.copyOf === source,
    () => idTaken(target)
  )

/** Records the target as a copy that is being filled. Its layers are the source's as they are now. */
const beginCopy = (ledger: Ledger, source: Entry, id: string, found?: Entry): Effect.Effect<Entry, PortError> => {
  const record = recordOfCopy(source.record, id)
  if (found === undefined) return ledger.add(record)
  return found.record.opened === undefined ? Effect.as(found.save(record), found) : Effect.fail(idTaken(id))
}

/** Freezes until the scope closes. The effect that it gives thaws sooner, and says whether the freeze lasted. */
const freeze = (
  devices: BlockDevices,
  entry: Entry,
  mountPoint: string
): Effect.Effect<Effect.Effect<boolean, PortError>, PortError, Scope.Scope> =>
  Effect.gen(function* () {
    const { id } = entry.record
    const forget = entry.update({ frozenAt: undefined })
    const thaw = yield* Effect.cached(Effect.uninterruptible(Effect.zipLeft(devices.thaw(id, mountPoint), forget)))
    yield* entry.update({ frozenAt: mountPoint })
    // A freeze that is turned down has met someone else's, which is not ours to thaw. Any other may have landed.
    const start = Effect.tapError(devices.freeze(id, mountPoint), ({ code }) =>
      Effect.ignore(code === "FreezeFailed" ? forget : thaw)
    )
    yield* Effect.acquireRelease(start, () => Effect.ignore(thaw))
    return thaw
  })

const freezeLost = (): PortError =>
  new PortError({
    reason: "Failed",
    code: "FreezeLost",
    message: "A filesystem was thawed before its snapshot was complete, so the snapshot was discarded.",
    remedy: "Stop whatever else freezes and thaws it, or detach the volume, then repeat the request."
  })

export const snapshotDevices = (
  { devices, ledger }: Workshop,
  pairs: readonly DevicePair[],
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError, Scope.Scope> =>
  Effect.gen(function* () {
    const found = yield* Effect.forEach(pairs, (pair) => findTarget(ledger, pair))
    // One moment for all: a set that is only partly complete is taken again whole.
    if (found.every((target) => target?.record.phase === "ready")) return
    const sources = yield* Effect.forEach(pairs, (pair) =>
      Effect.gen(function* () {
        const entry = yield* ledger.getReady(pair.source)
        yield* thawLeftover(devices, entry)
        if (entry.record.opened && !entry.record.attachment) yield* converge(devices, entry, "closed")
        return { ...(yield* surveySource(devices, entry)), targetId: pair.target }
      })
    )
    yield* checkOneMoment(sources)
    const jobs = yield* Effect.forEach(sources, (source, at) =>
      Effect.map(beginCopy(ledger, source.entry, source.targetId, found[at]), (target) => ({ ...source, target }))
    )
    const thaws = yield* Effect.forEach(jobs, ({ entry, mountPoint }) =>
      mountPoint === undefined ? Effect.succeed(Effect.succeed(true)) : freeze(devices, entry, mountPoint)
    )
    for (const { entry, target, stillness } of jobs) {
      yield* devices.copy(entry.record, target.record, { source: stillness }, reportBytes)
    }
    if ((yield* Effect.all(thaws)).includes(false)) {
      yield* Effect.forEach(jobs, ({ target }) => devices.remove(target.record))
      return yield* freezeLost()
    }
    yield* Effect.forEach(jobs, ({ target }) => target.update({ phase: "ready" }))
  })

/** Each copy of a live device is atomic by itself, but two of them are two moments. */
export const checkOneMoment = (sources: readonly Source[]): Effect.Effect<void, PortError> =>
  sources.filter(({ stillness }) => stillness === "live").length > 1
    ? new PortError({
        reason: "Refused",
        code: "InconsistentCopy",
        message: "Several of the volumes are attached with no filesystem to freeze, so they share no point in time.",
        remedy: "Detach the volumes, or mount them."
      })
    : Effect.void

export const copyDevice = (
  { devices, ledger }: Workshop,
  pair: DevicePair & { readonly handOver?: boolean },
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError, Scope.Scope> =>
  Effect.gen(function* () {
    const found = yield* findTarget(ledger, pair)
    if (found?.record.phase === "ready") return
    const source = yield* ledger.getReady(pair.source, pair.target)
    // Only a copy that nobody has opened is sure to be still, and to be wanted by no user.
    const untouched = source.record.copyOf !== undefined && source.record.opened === undefined
    if (!untouched) return yield* snapshotDevices({ devices, ledger }, [pair], reportBytes)
    const target = yield* beginCopy(ledger, source, pair.target, found)
    if (pair.handOver) yield* source.update({ handedTo: pair.target })
    yield* devices.copy(source.record, target.record, { source: "idle", handOver: pair.handOver }, reportBytes)
    yield* target.update({ phase: "ready" })
  })
