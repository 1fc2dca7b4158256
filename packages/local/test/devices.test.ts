import { attachVolume, detachVolume, openLocalStore } from "@volguard/local"
import { createSnapshot, createVolume, deleteVolume, expandVolume, exportVolume, PortError } from "@volguard/runtime"
import type { BlockDevices, Operation, Store } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { simulateBlockDevices, simulateStore } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { scratch } from "./workshop.js"

const name = "db"

/** The embedded store over simulated block devices. */
function machine() {
  const { devices, disks, reboot } = simulateBlockDevices()
  const directory = scratch()
  async function go(operation: Operation<Store>, change: Partial<BlockDevices> = {}, signal?: AbortSignal) {
    const store = openLocalStore({ directory, devices: { ...devices, ...change }, key: "correct horse" })
    onTestFinished(() => store.close())
    return run(operation, { store, signal })
  }
  return {
    devices,
    reboot,
    go,
    disk: () => [...disks.values()][0] ?? expect.fail("no disk"),
    async finish(operation: Operation<Store>) {
      const outcome = await go(operation)
      expect(outcome.outcome, outcome.message).toBe("done")
      return outcome
    },
    /** Runs an operation up to a call that does not return, and gives it no chance to tidy up. */
    async stopAt(operation: Operation<Store>, change: (hang: Effect.Effect<never>) => Partial<BlockDevices>) {
      const stop = new AbortController()
      const hang = Effect.async<never>(() => void setImmediate(() => stop.abort()))
      await go(operation, change(hang), stop.signal).catch(() => undefined)
      expect(stop.signal.aborted).toBe(true)
    }
  }
}

describe("attach", () => {
  it("writes nothing when repeated, and opens the volume again after a reboot", async () => {
    const { finish, go, disk, reboot } = machine()
    await finish(createVolume({ name, size: "1Gi", layers: ["DRBD", "LUKS", "STORAGE"], filesystem: "xfs" }))
    const attach = attachVolume({ name, mountPoint: "/mnt/db" })
    await finish(attach)
    expect((await finish(attach)).steps).toEqual([])
    expect(await go(attachVolume({ name, mountPoint: "/mnt/other" }))).toMatchObject({ code: "AlreadyAttached" })
    reboot()
    await finish(attach)
    expect(disk().mountPoint).toBe("/mnt/db")
  })

  it.each([
    ["VolumeNotFound", { name: "other" }],
    ["VolumeNumberNeeded", { name, number: 1 }],
    ["InvalidRequest", { name, mountPoint: "mnt" }],
    ["InvalidRequest", { name, mountPoint: "/mnt/../etc" }]
  ])("answers %s with no write to %o", async (code, request) => {
    const { finish, go } = machine()
    await finish(createVolume({ name, size: "1Gi", filesystem: "xfs" }))
    expect(await go(attachVolume(request))).toMatchObject({ code, steps: [] })
    await finish(attachVolume({ name, number: 0 }))
  })

  it("is refused by a store that is not the embedded one", async () => {
    expect(await run(attachVolume({ name }), { store: simulateStore().store })).toMatchObject({
      code: "AttachUnsupported"
    })
  })
})

describe("detach", () => {
  it("lets a volume be deleted, and writes nothing when repeated", async () => {
    const { finish, go } = machine()
    await finish(createVolume({ name, size: "1Gi" }))
    await finish(attachVolume({ name }))
    expect((await go(deleteVolume({ name }))).outcome).toBe("refused")
    await finish(detachVolume({ name }))
    expect((await finish(detachVolume({ name }))).steps).toEqual([])
    await finish(deleteVolume({ name }))
  })

  it("closes the plaintext device that an interrupted export left open", async () => {
    const { finish, stopAt, disk } = machine()
    await finish(createVolume({ name, size: "1Gi", layers: ["LUKS", "STORAGE"] }))
    await stopAt(exportVolume({ name, path: "/nonexistent/out" }), (hang) => ({ exportImage: () => hang }))
    expect(disk().open).toHaveLength(2)
    await finish(detachVolume({ name }))
    expect(disk().open).toEqual([])
  })
})

describe("a size that the pool turns down leaves the volume usable", () => {
  const tooLarge = new PortError({ reason: "Refused", code: "TooLargeForPool", message: "No.", remedy: "Less." })
  const mistake = expandVolume({ name, size: "1Pi" })
  const extending = (devices: BlockDevices, result: Effect.Effect<void, PortError>): Partial<BlockDevices> => ({
    perform: (record, action, key) =>
      action._tag === "Extend" && action.backingBytes >= 2n ** 50n ? result : devices.perform(record, action, key)
  })

  async function expectTakenBack({ go, finish, devices, disk }: ReturnType<typeof machine>): Promise<void> {
    expect(await go(mistake, extending(devices, tooLarge))).toMatchObject({ code: "TooLargeForPool" })
    await finish(createSnapshot({ source: name, name: "nightly" }))
    await finish(expandVolume({ name, size: "1Gi" }))
    expect(disk().backingBytes).toBe(2n ** 30n)
  }

  it("after an attach has rounded it up to whole sectors", async () => {
    const rig = machine()
    for (const step of [createVolume({ name, size: "100M" }), attachVolume({ name }), detachVolume({ name })]) {
      await rig.finish(step)
    }
    await expectTakenBack(rig)
  })

  it("though the first attempt was killed with that size recorded", async () => {
    const rig = machine()
    await rig.finish(createVolume({ name, size: "100Mi" }))
    await rig.stopAt(mistake, (hang) => extending(rig.devices, hang))
    await expectTakenBack(rig)
  })
})
