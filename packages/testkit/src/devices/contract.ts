import type { BlockDevices, PortError } from "@volguard/runtime"
import { deviceManager, type DeviceManager, type DeviceSpec } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { crashAfterWrite } from "../explorer/crash-after.js"
import { journalPort, simulateJournal, type SimulatedJournal } from "../journal/simulate.js"
import { blockDevicesPort } from "./simulate.js"

/** An empty backend for one test of {@link blockDevicesContract}. */
export interface BlockDevicesFixture {
  /** Opens the port as a new process would. When `lifetime` is aborted, that process has died. */
  open(lifetime?: AbortSignal): BlockDevices
  /** Makes an image of this size whose bytes follow from `label`, and gives its path. */
  makeImage(label: string, sizeBytes: bigint): string
  /** A path with nothing at it. */
  freshPath(): string
  /** The label of the image that this one starts with, if it is whole, and this one's size. */
  readImage(path: string): { readonly label: string | undefined; readonly sizeBytes: bigint }
  /** The ids of the devices that have a backing. */
  backings(): readonly string[]
  close(): Promise<void>
}

/** Options of {@link blockDevicesContract}. Stacks are listed from the top down. */
export interface BlockDevicesContractOptions {
  readonly start: () => BlockDevicesFixture
  readonly pool?: string
  /** Stacks that can be made, copied, grown, imported and exported here. */
  readonly stacks: readonly (readonly string[])[]
  /** Stacks that can be made, copied and grown here, but whose payload is out of reach. */
  readonly opaqueStacks?: readonly (readonly string[])[]
  /** Stacks that can be attached here. */
  readonly attachableStacks?: readonly (readonly string[])[]
}

interface Rig extends BlockDevicesFixture {
  readonly devices: BlockDevices
  readonly journal: SimulatedJournal
  readonly manager: DeviceManager
  readonly spec: DeviceSpec
}

const MIB = 1024n * 1024n
const ODD_SIZE = 3n * MIB + 321n
const key = "correct horse"

const done = <A>(effect: Effect.Effect<A, PortError>): Promise<A> => Effect.runPromise(effect)
const refusal = (effect: Effect.Effect<unknown, PortError>): Promise<PortError> =>
  Effect.runPromise(Effect.flip(effect))

/** Makes, snapshots, hands over and grows. Like a catalog, it goes by what is already there. */
const cloneAndGrow = (manager: DeviceManager, spec: DeviceSpec): Effect.Effect<unknown, PortError> =>
  Effect.gen(function* () {
    yield* manager.create(spec)
    if (!(yield* manager.status("clone"))?.ready) {
      yield* manager.snapshot([{ source: spec.id, target: "snapshot" }])
      yield* manager.copy({ source: "snapshot", target: "clone", handOver: true })
    }
    yield* manager.remove("snapshot")
    yield* manager.grow({ id: "clone", sizeBytes: 12n * MIB, key })
  })

async function exported(rig: Rig, id: string): Promise<ReturnType<BlockDevicesFixture["readImage"]>> {
  const file = rig.freshPath()
  await done(rig.manager.exportTo({ id, file, key }))
  return rig.readImage(file)
}

type Test = (title: string, body: (rig: Rig) => Promise<void>) => void

function anyStack(test: Test): void {
  test("gives at least the size asked for, and a repeat writes nothing", async ({ manager, journal, spec }) => {
    await done(manager.create(spec))
    const before = new Map(journal.records)
    await done(manager.create(spec))
    const reading = await done(manager.grow({ id: spec.id, sizeBytes: spec.sizeBytes, key }))
    expect(reading.usableBytes).toBeGreaterThanOrEqual(spec.sizeBytes)
    expect(journal.records).toEqual(before)
  })

  test("adds its overhead once, however the size is reached, and never shrinks", async ({ manager, spec }) => {
    await done(manager.create({ ...spec, id: "large", sizeBytes: 64n * MIB }))
    await done(manager.create(spec))
    await done(manager.grow({ id: spec.id, sizeBytes: 16n * MIB, key }))
    await done(manager.grow({ id: spec.id, sizeBytes: 64n * MIB, key }))
    await done(manager.snapshot([{ source: spec.id, target: "copy" }]))
    const large = await done(manager.read("large"))
    expect(await done(manager.grow({ id: "copy", sizeBytes: 64n * MIB, key }))).toEqual(large)
    expect(await done(manager.grow({ id: spec.id, sizeBytes: MIB, key }))).toEqual(large)
  })

  test("removes a device with its record, and only that one", async ({ manager, spec, backings }) => {
    await done(manager.create(spec))
    await done(manager.snapshot([{ source: spec.id, target: "copy" }]))
    await done(manager.remove(spec.id))
    await done(manager.remove(spec.id))
    expect([backings(), await done(manager.list())]).toEqual([["copy"], ["copy"]])
  })

  test("refuses to make a device over one that has lost its record", async ({ manager, spec, devices, backings }) => {
    await done(manager.create(spec))
    const amnesiac = deviceManager(devices, simulateJournal())
    expect(await refusal(amnesiac.create(spec))).toMatchObject({ reason: "Refused", code: "DeviceMismatch" })
    await done(amnesiac.remove(spec.id))
    expect(backings()).toEqual([spec.id])
  })
}

function readableStack(test: Test): void {
  test("exports exactly the image that it was made from", async (rig) => {
    await done(rig.manager.create({ ...rig.spec, fromFile: rig.makeImage("ledger", ODD_SIZE) }))
    expect(await exported(rig, rig.spec.id)).toEqual({ label: "ledger", sizeBytes: ODD_SIZE })
  })

  test("does not export over a file", async ({ manager, spec, makeImage, readImage }) => {
    const file = makeImage("precious", MIB)
    await done(manager.create(spec))
    expect(await refusal(manager.exportTo({ id: spec.id, file, key }))).toMatchObject({ code: "FileExists" })
    expect(readImage(file).label).toBe("precious")
  })

  test("repeats an export that has finished", async (rig) => {
    const request = { id: rig.spec.id, file: rig.freshPath(), key }
    await done(rig.manager.create({ ...rig.spec, fromFile: rig.makeImage("ledger", ODD_SIZE) }))
    await done(rig.manager.exportTo(request))
    await done(rig.manager.exportTo(request))
    expect(rig.readImage(request.file)).toEqual({ label: "ledger", sizeBytes: ODD_SIZE })
  })

  test("keeps a snapshot's bytes when its source is gone and its copies grow", async (rig) => {
    const { manager, spec } = rig
    await done(manager.create({ ...spec, fromFile: rig.makeImage("ledger", ODD_SIZE) }))
    await done(manager.snapshot([{ source: spec.id, target: "snapshot" }]))
    await done(manager.remove(spec.id))
    await done(manager.copy({ source: "snapshot", target: "first" }))
    await done(manager.grow({ id: "first", sizeBytes: 8n * MIB, key }))
    await done(manager.copy({ source: "snapshot", target: "second" }))
    expect(await exported(rig, "first")).toEqual({ label: "ledger", sizeBytes: 8n * MIB })
    expect(await exported(rig, "second")).toEqual({ label: "ledger", sizeBytes: ODD_SIZE })
  })
}

const survivesCrashes = (test: Test, readable: boolean): void =>
  test("finishes a clone and its growth after a crash at any write", async (rig) => {
    const spec = { ...rig.spec, ...(readable && { fromFile: rig.makeImage("ledger", ODD_SIZE) }) }
    let nth = 1
    for (; ; nth++) {
      const crash = crashAfterWrite(nth)
      const devices = crash.wrap(blockDevicesPort(rig.open(crash.signal)))
      await crash.run(cloneAndGrow(deviceManager(devices, crash.wrap(journalPort(rig.journal))), spec))
      await done(cloneAndGrow(rig.manager, spec))
      expect((await done(rig.manager.read("clone"))).usableBytes).toBeGreaterThanOrEqual(12n * MIB)
      if (readable)
        expect(await exported(rig, "clone"), `write ${nth}`).toEqual({ label: "ledger", sizeBytes: 12n * MIB })
      expect(rig.backings().toSorted()).toEqual(["clone", spec.id])
      for (const id of rig.backings()) await done(rig.manager.remove(id))
      if (!crash.happened) break
    }
    expect(nth).toBeGreaterThan(12)
  })

function attachableStack(test: Test): void {
  test("grows while attached, and is neither removed nor exported until it is detached", async (rig) => {
    const { manager, spec } = rig
    const { id } = spec
    await done(manager.create({ ...spec, fromFile: rig.makeImage("ledger", ODD_SIZE) }))
    const attached = await done(manager.attach({ id, key }))
    expect(attached.devicePath).toMatch(/^\/dev\//)
    expect(attached.usableBytes).toBeGreaterThanOrEqual(ODD_SIZE)
    expect(await done(manager.attach({ id, key }))).toEqual(attached)
    const grown = await done(manager.grow({ id, sizeBytes: 16n * MIB }))
    expect(grown.devicePath).toBe(attached.devicePath)
    expect(grown.usableBytes).toBeGreaterThanOrEqual(16n * MIB)
    expect(await refusal(manager.remove(id))).toMatchObject({ code: "DeviceInUse" })
    expect(await refusal(manager.exportTo({ id, file: rig.freshPath(), key }))).toMatchObject({ code: "DeviceInUse" })

    await done(manager.detach(id))
    expect(await done(manager.status(id))).toMatchObject({ attached: false })
    expect(await exported(rig, id)).toEqual({ label: "ledger", sizeBytes: grown.usableBytes })
    await done(manager.remove(id))
    expect(rig.backings()).toEqual([])
  })
}

/** Declares the vitest suite that every implementation of the block devices port must pass. */
export function blockDevicesContract(name: string, options: BlockDevicesContractOptions): void {
  const { start, pool, stacks, opaqueStacks = [], attachableStacks = [] } = options
  const testOn =
    (layers: readonly string[]): Test =>
    (title, body) =>
      it(`${layers.join(",")}: ${title}`, async () => {
        const fixture = start()
        const devices = fixture.open()
        const journal = simulateJournal()
        const manager = deviceManager(devices, journal)
        const spec = { id: "source", layers, pool, key, sizeBytes: ODD_SIZE }
        try {
          await body({ ...fixture, devices, journal, manager, spec })
        } finally {
          for (const id of await done(manager.list())) await done(Effect.ignore(manager.detach(id)))
          await fixture.close()
        }
      })

  describe(`the block devices contract, on ${name}`, () => {
    const test = testOn(["STORAGE"])
    test("gives a device's lock to one holder at a time, until that holder dies", async ({ devices, open }) => {
      const life = new AbortController()
      const other = open(life.signal)
      expect(await done(Effect.all([other.tryLock("one"), other.tryLock("one")]))).toEqual([true, false])
      expect(await done(Effect.all([devices.tryLock("one"), devices.tryLock("two")]))).toEqual([false, true])
      await done(devices.unlock("two"))
      expect(await done(other.tryLock("two"))).toBe(true)
      life.abort()
      await expect.poll(() => done(devices.tryLock("one")), { timeout: 60_000 }).toBe(true)
    })

    test("refuses a layer that it lacks by name, before any write", async ({ manager, spec, journal, backings }) => {
      const error = await refusal(manager.create({ ...spec, layers: ["NVME", "STORAGE"] }))
      expect(error).toMatchObject({ reason: "Refused", code: "LayerNotImplemented" })
      expect(error.message).toContain("NVME")
      expect([journal.records.size, backings()]).toEqual([0, []])
    })

    for (const layers of [...stacks, ...opaqueStacks]) {
      anyStack(testOn(layers))
      survivesCrashes(testOn(layers), stacks.includes(layers))
    }
    for (const layers of [...stacks, ...opaqueStacks].filter((stack) => stack.includes("LUKS"))) {
      testOn(layers)("needs a key to be made, and tells a wrong one from the right one", async ({ manager, spec }) => {
        expect(await refusal(manager.create({ ...spec, key: undefined }))).toMatchObject({ code: "DeviceKeyNeeded" })
        await done(manager.create(spec))
        await done(manager.checkGrow({ id: spec.id, key }))
        expect(await refusal(manager.checkGrow({ id: spec.id, key: `${key}\n` }))).toMatchObject({ code: "WrongKey" })
      })
    }
    for (const layers of stacks) readableStack(testOn(layers))
    for (const layers of attachableStacks) attachableStack(testOn(layers))
  })
}
