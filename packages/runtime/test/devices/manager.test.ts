import { PortError, type BlockDevices } from "@volguard/runtime"
import { deviceManager, type DeviceSpec } from "@volguard/runtime/internal"
import { promised } from "@volguard/runtime/promise"
import { simulateBlockDevices, simulateJournal } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"

const GIB = 1024n ** 3n
const key = "correct horse"
const full: DeviceSpec = { id: "db", layers: ["DRBD", "LUKS", "STORAGE"], filesystem: "xfs", sizeBytes: GIB, key }

/** A machine with the device `db`, which holds "orders". */
async function machineWith(spec: Partial<DeviceSpec> = {}, wrap = (devices: BlockDevices) => devices) {
  const machine = simulateBlockDevices()
  const journal = simulateJournal()
  const manager = promised(deviceManager(wrap(machine.devices), journal))
  await manager.create({ ...full, ...spec })
  const diskOf = (id: string) => machine.disks.get(id) ?? expect.fail(`no disk ${id}`)
  diskOf("db").content = "orders"
  return { machine, journal, manager, diskOf }
}

const snapshot = [{ source: "db", target: "snapshot" }]

describe("attaching", () => {
  it("retries a probe that fails, and formats nothing", async () => {
    const { machine, manager, diskOf } = await machineWith()
    diskOf("db").unreadable = true
    const request = { id: "db", mountPoint: "/mnt/db", key }
    await expect(manager.attach(request)).rejects.toMatchObject({ reason: "Unavailable", code: "ProbeInconclusive" })
    diskOf("db").unreadable = false
    await manager.attach(request)
    expect([diskOf("db").content, diskOf("db").mountPoint, machine.formattedOver]).toEqual(["orders", "/mnt/db", []])
  })

  it("replays the log of a volume that lost power, and initialises only the new volume beside it", async () => {
    const actions: string[] = []
    const { machine, manager, diskOf } = await machineWith({}, (devices) => ({
      ...devices,
      perform(record, action, key) {
        if (record.layers[action.index]?.kind === "DRBD") actions.push(`${action._tag} ${record.id}`)
        return devices.perform(record, action, key)
      }
    }))
    await manager.attach({ id: "db", key })
    machine.reboot()
    actions.length = 0
    await manager.create({ ...full, id: "logs", filesystem: undefined })
    await manager.attach({ id: "db", key })
    expect(actions).toEqual(["Initialise logs", "Replay db", "Open db"])
    expect(diskOf("db").content).toBe("orders")
  })

  it("leaves nothing open or attached after a wrong key", async () => {
    const { manager, diskOf } = await machineWith()
    await expect(manager.attach({ id: "db", key: `${key}\n` })).rejects.toMatchObject({ code: "WrongKey" })
    expect([diskOf("db").open, (await manager.status("db"))?.attached]).toEqual([[], false])
  })

  it("refuses a second mount point until the first is given up", async () => {
    const { manager } = await machineWith()
    await manager.attach({ id: "db", mountPoint: "/a", key })
    await expect(manager.attach({ id: "db", mountPoint: "/b", key })).rejects.toMatchObject({ code: "AlreadyAttached" })
    await manager.detach("db")
    await manager.attach({ id: "db", mountPoint: "/b", key })
    expect(await manager.status("db")).toMatchObject({ mountPoint: "/b" })
  })

  it("gives the device for repair, but no mount, when its filesystem fails its check", async () => {
    const damaged = new PortError({ reason: "Failed", code: "ToolFailed", message: "RUN fsck MANUALLY" })
    const { manager, diskOf } = await machineWith({ layers: ["STORAGE"], filesystem: "ext4" }, (devices) => ({
      ...devices,
      perform: (record, action, key) =>
        action._tag === "Grow" && action.index === 1 ? damaged : devices.perform(record, action, key)
    }))
    const growth = { id: "db", sizeBytes: 2n * GIB }
    await expect(manager.grow(growth)).rejects.toMatchObject({ code: "ToolFailed" })
    await expect(manager.attach({ id: "db", mountPoint: "/a" })).rejects.toMatchObject({ code: "ToolFailed" })
    expect(await manager.attach({ id: "db" })).toMatchObject({
      devicePath: expect.any(String),
      filesystemPending: true
    })
    expect(await manager.grow(growth)).toMatchObject({ usableBytes: 2n * GIB, filesystemPending: true })
    expect(diskOf("db").content).toBe("orders")
  })

  it("forgets a filesystem that it found but could not mount, since the user may make another", async () => {
    const taken = new PortError({ reason: "Refused", code: "MountPointUnusable", message: "No.", remedy: "Another." })
    const { manager, diskOf } = await machineWith({ layers: ["STORAGE"], filesystem: undefined }, (devices) => ({
      ...devices,
      perform: (record, action, key) =>
        action._tag === "Open" && action.index === 1 ? taken : devices.perform(record, action, key)
    }))
    await manager.attach({ id: "db" })
    diskOf("db").layers.push({ kind: "xfs", onBytes: GIB, identity: "theirs", unclean: false })
    await expect(manager.attach({ id: "db", mountPoint: "/a" })).rejects.toMatchObject({ code: "MountPointUnusable" })
    diskOf("db").layers.pop()
    expect(await manager.grow({ id: "db", sizeBytes: 2n * GIB })).toMatchObject({ devicePath: expect.any(String) })
  })

  it("mounts a clone beside its source, with identities of its own that it then keeps", async () => {
    const { manager, diskOf } = await machineWith()
    const identities = (id: string) =>
      diskOf(id)
        .layers.slice(1)
        .map(({ identity }) => identity)
    await manager.attach({ id: "db", mountPoint: "/a", key })
    await manager.snapshot(snapshot)
    await manager.copy({ source: "snapshot", target: "clone" })
    await manager.attach({ id: "clone", mountPoint: "/b", key })
    const own = identities("clone")
    await manager.detach("clone")
    await manager.attach({ id: "clone", mountPoint: "/b", key })
    expect(new Set([...identities("db"), ...own]).size).toBe(6)
    expect([identities("clone"), diskOf("clone").content]).toEqual([own, "orders"])
  })
})

describe("snapshots", () => {
  it("are discarded if the freeze did not last", async () => {
    let meddle = true
    const rig = await machineWith({}, (devices) => ({
      ...devices,
      copy: (...args) => Effect.tap(devices.copy(...args), () => void (rig.diskOf("db").frozen = !meddle))
    }))
    await rig.manager.attach({ id: "db", mountPoint: "/a", key })
    await expect(rig.manager.snapshot(snapshot)).rejects.toMatchObject({ code: "FreezeLost" })
    expect([rig.machine.disks.has("snapshot"), (await rig.manager.status("snapshot"))?.ready]).toEqual([false, false])
    meddle = false
    await rig.manager.snapshot(snapshot)
    expect([rig.diskOf("snapshot").content, rig.diskOf("db").frozen]).toEqual(["orders", false])
  })

  it("leave someone else's freeze in place", async () => {
    const { manager, diskOf } = await machineWith()
    await manager.attach({ id: "db", mountPoint: "/a", key })
    diskOf("db").frozen = true
    await expect(manager.snapshot(snapshot)).rejects.toMatchObject({ code: "FreezeFailed" })
    await manager.grow({ id: "db", sizeBytes: GIB })
    expect(diskOf("db").frozen).toBe(true)
  })

  it("of a raw attached volume need a pool that copies in one step", async () => {
    const [files, thin] = [await machineWith(), await machineWith({ pool: "group/thin" })]
    for (const { manager } of [files, thin]) await manager.attach({ id: "db", key })
    await expect(files.manager.snapshot(snapshot)).rejects.toMatchObject({ code: "InconsistentCopy" })
    expect(await files.manager.list()).toEqual(["db"])
    await thin.manager.snapshot(snapshot)
    expect(thin.diskOf("snapshot").content).toBe("orders")
  })

  it("of two raw attached volumes are refused, since they would be two moments", async () => {
    const { manager } = await machineWith({ pool: "group/thin" })
    await manager.create({ ...full, id: "logs", pool: "group/thin" })
    const both = [...snapshot, { source: "logs", target: "logs-snapshot" }]
    for (const id of ["db", "logs"]) await manager.attach({ id, key })
    await expect(manager.snapshot(both)).rejects.toMatchObject({ code: "InconsistentCopy" })
    await manager.attach({ id: "logs", mountPoint: "/logs" })
    await manager.snapshot(both)
    expect(await manager.status("logs-snapshot")).toMatchObject({ ready: true })
  })

  it("cannot be copied again once their bytes are handed over", async () => {
    const { manager } = await machineWith()
    await manager.snapshot(snapshot)
    await manager.copy({ source: "snapshot", target: "first" })
    await manager.copy({ source: "snapshot", target: "second", handOver: true })
    await expect(manager.copy({ source: "snapshot", target: "third" })).rejects.toMatchObject({
      code: "DeviceNotReady"
    })
  })

  it("never land on a device that another request made", async () => {
    const { manager, diskOf } = await machineWith()
    await manager.create({ ...full, id: "empty" })
    await expect(manager.snapshot([{ source: "empty", target: "db" }])).rejects.toMatchObject({ code: "DeviceExists" })
    expect(diskOf("db").content).toBe("orders")
  })
})

describe("growth", () => {
  it("reports a filesystem as pending until it is mounted", async () => {
    const { manager } = await machineWith()
    const grown = await manager.grow({ id: "db", sizeBytes: 5n * GIB, key })
    expect(grown).toMatchObject({ usableBytes: 5n * GIB, filesystemPending: true })
    expect(await manager.attach({ id: "db", mountPoint: "/a", key })).toMatchObject({ filesystemPending: false })
  })

  it("fails when a tool exits 0 and the size does not change", async () => {
    const { manager } = await machineWith({}, (devices) => ({
      ...devices,
      perform: (record, action, key) =>
        action._tag === "Grow" && action.index === 2 ? Effect.void : devices.perform(record, action, key)
    }))
    await manager.attach({ id: "db", key })
    await expect(manager.grow({ id: "db", sizeBytes: 2n * GIB })).rejects.toMatchObject({ code: "LayerStuck" })
  })

  it("is refused before any write when metadata inside LUKS must move and there is no key", async () => {
    const { manager, journal } = await machineWith()
    const before = new Map(journal.records)
    await expect(manager.grow({ id: "db", sizeBytes: 2n * GIB })).rejects.toMatchObject({ code: "DeviceKeyNeeded" })
    expect(journal.records).toEqual(before)
  })
})

describe("records", () => {
  it("stop being new before the first byte of an image", async () => {
    const machine = simulateBlockDevices()
    const journal = simulateJournal()
    machine.images.set("/image", { sizeBytes: GIB, content: "orders" })
    let atImport: unknown
    const importImage: BlockDevices["importImage"] = (...args) => {
      atImport = journal.records.get("device/db")?.value
      return machine.devices.importImage(...args)
    }
    const manager = promised(deviceManager({ ...machine.devices, importImage }, journal))
    await manager.create({ ...full, filesystem: undefined, fromFile: "/image" })
    expect(atImport).toMatchObject({ phase: "filling", layers: Array(3).fill({ state: "initialised" }) })
  })

  it("outlast a removal that cannot tell whether the device is in use, and so do its bytes", async () => {
    const { machine, manager, diskOf } = await machineWith()
    diskOf("db").unreadable = true
    await expect(manager.remove("db")).rejects.toMatchObject({ code: "ProbeInconclusive" })
    diskOf("db").unreadable = false
    await manager.remove("db")
    expect([machine.disks.size, await manager.list()]).toEqual([0, []])
  })

  it("of a newer format are refused untouched", async () => {
    const journal = simulateJournal({ "device/db": { format: 2 } })
    const manager = promised(deviceManager(simulateBlockDevices().devices, journal))
    await expect(manager.remove("db")).rejects.toMatchObject({ code: "UnreadableDeviceRecord" })
    expect(journal.records.get("device/db")?.value).toEqual({ format: 2 })
  })
})
