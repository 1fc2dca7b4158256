import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import type { BlockDevices } from "@volguard/runtime"
import { deviceManager } from "@volguard/runtime/internal"
import { promised } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { describe, expect, it, vi } from "vitest"
import { bundle } from "../../../test/support/bundle.js"
import { MIB, mustRun, sh, sha256, sparseFile, workbench, type Workbench } from "./fixture.js"

const layers = ["STORAGE"]
const pair = { source: "db", target: "copy" }
const totalBytes = (path: string): number => statfsSync(path).blocks * statfsSync(path).bsize
const freeBytes = (path: string): number => statfsSync(path).bfree * statfsSync(path).bsize
const uuidOf = (path: string): string => mustRun("blkid", "-p", "-s", "UUID", "-o", "value", path)

/** Thaws it if it was. */
const wasFrozen = (mountPoint: string): boolean => sh("fsfreeze", ["--unfreeze", mountPoint]).status === 0

async function mounted(filesystem: string, bench: Workbench = workbench(), sizeBytes = 300n * MIB) {
  const mountPoint = join(bench.folder, "mount point")
  await bench.manager.create({ id: "db", layers, sizeBytes, filesystem })
  const { devicePath = "" } = await bench.manager.attach({ id: "db", mountPoint })
  return { ...bench, mountPoint, devicePath }
}

describe.each(["ext4", "xfs", "btrfs"])("%s", (filesystem) => {
  it("is copied while mounted, with what was just written, and the copy is used and grown beside it", async () => {
    const { manager, mountPoint, folder, fileOf } = await mounted(filesystem)
    const data = randomBytes(2 ** 20)
    writeFileSync(join(mountPoint, "ledger"), data)
    await manager.snapshot([pair])
    writeFileSync(join(mountPoint, "ledger"), "changed since")

    const beside = join(folder, "beside")
    await manager.attach({ id: "copy", mountPoint: beside })
    const before = totalBytes(beside)
    const { filesystemPending } = await manager.grow({ id: "copy", sizeBytes: 600n * MIB })
    // Without CAP_SYS_RESOURCE, as in most containers, ext4 grows only while it is not mounted.
    expect(totalBytes(beside) > before).toBe(!filesystemPending)
    expect(filesystemPending && filesystem !== "ext4").toBe(false)
    await manager.detach("copy")
    expect(await manager.attach({ id: "copy", mountPoint: beside })).toMatchObject({ filesystemPending: false })
    expect(totalBytes(beside)).toBeGreaterThan(before * 1.8)
    expect(readFileSync(join(beside, "ledger")).equals(data)).toBe(true)

    await manager.detach("copy")
    expect(uuidOf(fileOf("copy"))).not.toBe(uuidOf(fileOf("db")))
    expect(mustRun("losetup", "--associated", fileOf("copy"))).toBe("")
  })
})

describe("unguarded", () => {
  it("a byte copy of a mounted filesystem lacks what was just written", async () => {
    const { mountPoint, fileOf, folder } = await mounted("ext4", workbench(), 16n * MIB)
    writeFileSync(join(mountPoint, "ledger"), "42 orders")
    mustRun("cp", fileOf("db"), join(folder, "naive"))
    expect(sh("debugfs", ["-R", "cat /ledger", join(folder, "naive")]).out).not.toContain("42 orders")
  })

  it("xfs_growfs exits 0 and does nothing after the file has grown, and our growth resumes from there", async () => {
    const { manager, mountPoint, fileOf } = await mounted("xfs")
    const before = totalBytes(mountPoint)
    mustRun("truncate", "--size=600M", fileOf("db"))
    mustRun("xfs_growfs", mountPoint)
    expect(totalBytes(mountPoint)).toBe(before)
    await manager.grow({ id: "db", sizeBytes: 600n * MIB })
    expect(totalBytes(mountPoint)).toBeGreaterThan(before * 1.8)
  })
})

describe("a small ext4 of 4 KiB blocks that grows a thousandfold", () => {
  it("is whole afterwards", async () => {
    const { manager, folder, fileOf } = workbench()
    const fromFile = sparseFile(join(folder, "image"), 16n * MIB)
    mustRun("mkfs.ext4", "-q", "-b", "4096", fromFile)
    await manager.create({ id: "db", layers, sizeBytes: 16n * MIB, fromFile })
    await manager.grow({ id: "db", sizeBytes: 20_480n * MIB })
    await manager.attach({ id: "db", mountPoint: join(folder, "mnt") })
    expect(totalBytes(join(folder, "mnt"))).toBeGreaterThan(19 * 2 ** 30)
    await manager.detach("db")
    mustRun("e2fsck", "-fn", fileOf("db"))
  })
})

describe("attaching", () => {
  it("grows a detached ext4 in its file, whose length stays what it is", async () => {
    const { manager, fileOf } = workbench()
    await manager.create({ id: "db", layers, sizeBytes: 16n * MIB, filesystem: "ext4" })
    const sizeBytes = 64n * MIB + 100n
    expect(await manager.grow({ id: "db", sizeBytes })).toEqual({
      usableBytes: sizeBytes,
      backingBytes: sizeBytes,
      filesystemPending: false
    })
    expect(mustRun("dumpe2fs", "-h", fileOf("db"))).toMatch(/^Block count: +65536$/m)
    mustRun("e2fsck", "-fn", fileOf("db"))
  })

  it("mounts the filesystem of an image, and refuses an image that has none", async () => {
    const { manager, folder, fileOf } = workbench()
    const [image, mountPoint] = [join(folder, "image"), join(folder, "mnt")]
    await manager.create({
      id: "raw",
      layers,
      sizeBytes: 8n * MIB,
      fromFile: sparseFile(image, 8n * MIB, [[0, Buffer.from("data")]])
    })
    await expect(manager.attach({ id: "raw", mountPoint })).rejects.toMatchObject({ code: "NoFilesystem" })
    expect([sha256(fileOf("raw")), mustRun("losetup", "--associated", fileOf("raw"))]).toEqual([sha256(image), ""])

    mustRun("mkfs.ext4", "-q", image)
    await manager.create({ id: "db", layers, sizeBytes: 8n * MIB, fromFile: image })
    await manager.attach({ id: "db", mountPoint })
    expect(readdirSync(mountPoint)).toEqual(["lost+found"])
  })

  it("does not hide a folder's files under a mount, or mount on a file", async () => {
    const { manager, folder } = workbench()
    await manager.create({ id: "db", layers, sizeBytes: 8n * MIB, filesystem: "ext4" })
    const file = sparseFile(join(folder, "file"), 1n)
    for (const mountPoint of [folder, file, join(file, "below")]) {
      await expect(manager.attach({ id: "db", mountPoint })).rejects.toMatchObject({ code: "MountPointUnusable" })
    }
    expect(await manager.status("db")).toMatchObject({ attached: false })
  })

  it("gives the device of a filesystem that e2fsck will not mend unasked, so that its owner can", async () => {
    const { manager, folder, fileOf } = workbench()
    const mountPoint = join(folder, "mnt")
    await manager.create({ id: "db", layers, sizeBytes: 8n * MIB, filesystem: "ext4" })
    mustRun("debugfs", "-w", "-R", "unlink lost+found", fileOf("db"))
    await expect(manager.grow({ id: "db", sizeBytes: 64n * MIB })).rejects.toMatchObject({ code: "ToolFailed" })
    const { devicePath = "" } = await manager.attach({ id: "db" })
    expect(sh("e2fsck", ["-fy", devicePath]).status).toBe(1)
    expect(await manager.attach({ id: "db", mountPoint })).toMatchObject({ filesystemPending: false })
    expect(totalBytes(mountPoint)).toBeGreaterThan(48 * 2 ** 20)
  })

  it("waits a moment for a mount that a passing namespace has copied", async () => {
    const { manager, mountPoint, fileOf } = await mounted("ext4", workbench(), 8n * MIB)
    const passing = spawn("unshare", ["--mount", "sh", "-c", "echo copied; read line"])
    await once(passing.stdout, "data")
    const detach = manager.detach("db")
    await vi.waitUntil(() => readdirSync(mountPoint).length === 0, { timeout: 60_000 })
    setTimeout(() => passing.stdin.end(), 500)
    await detach
    expect(mustRun("losetup", "--associated", fileOf("db"))).toBe("")
  })

  it("stays attached while a file is open or someone else has it mounted", async () => {
    const { manager, mountPoint, folder, devicePath } = await mounted("ext4", workbench(), 8n * MIB)
    const fd = openSync(join(mountPoint, "busy"), "w")
    await expect(manager.detach("db")).rejects.toMatchObject({ code: "DeviceInUse" })
    closeSync(fd)
    const elsewhere = join(folder, "elsewhere")
    mkdirSync(elsewhere)
    mustRun("mount", devicePath, elsewhere)
    await expect(manager.detach("db")).rejects.toMatchObject({ message: expect.stringContaining(elsewhere) })
    mustRun("umount", elsewhere)
    expect(await manager.status("db")).toMatchObject({ attached: true })
    await manager.detach("db")
    expect(readdirSync(mountPoint)).toEqual([])
  })

  it("leaves a loop device that someone else set up, and the file under it", async () => {
    const { manager, fileOf } = workbench()
    await manager.create({ id: "db", layers, sizeBytes: MIB })
    const loop = mustRun("losetup", "--find", "--show", fileOf("db"))
    const refused = await manager.remove("db").catch((error: unknown) => error)
    await manager.detach("db")
    mustRun("losetup", "--detach", loop)
    expect(refused).toMatchObject({ code: "DeviceInUse" })
    await vi.waitFor(() => manager.remove("db"), { timeout: 60_000 })
  })
})

describe("a freeze", () => {
  it("ends when the process that asked for it is killed with its whole group", async () => {
    const { directory, devices, mountPoint } = await mounted("ext4", workbench(), 8n * MIB)
    const parent = spawn(process.execPath, [bundle("packages/block/test/child.ts"), directory, "freeze", mountPoint], {
      detached: true
    })
    await once(parent.stdout, "data")
    expect(sh("fsfreeze", ["--freeze", mountPoint]).out).toContain("busy")
    process.kill(-(parent.pid ?? NaN), "SIGKILL")
    await vi.waitUntil(() => promised(devices).tryLock("held"), { timeout: 60_000 })
    expect(wasFrozen(mountPoint)).toBe(false)
  })

  it("that someone else ends early costs the snapshot", async () => {
    const { devices, journal, manager, mountPoint, directory } = await mounted("ext4", workbench(), 8n * MIB)
    const copy: BlockDevices["copy"] = (...args) =>
      Effect.tap(devices.copy(...args), () => expect(wasFrozen(mountPoint)).toBe(true))
    const meddled = promised(deviceManager({ ...devices, copy }, journal))
    await expect(meddled.snapshot([pair])).rejects.toMatchObject({ code: "FreezeLost" })
    expect(readdirSync(directory)).not.toContain("copy.img")
    await manager.snapshot([pair])
    expect([wasFrozen(mountPoint), (await manager.status("copy"))?.ready]).toEqual([false, true])
  })

  it("ends at its time limit, and says that it did not last", async () => {
    const { devices, mountPoint } = await mounted("ext4", workbench({ maxFreezeMs: 1 }), 8n * MIB)
    await promised(devices).freeze("db", mountPoint)
    // This write blocks for as long as the filesystem is frozen.
    writeFileSync(join(mountPoint, "after"), "")
    expect(await promised(devices).thaw("db", mountPoint)).toBe(false)
  })
})

describe("the filesystem under the pool", () => {
  /** A pool on a small filesystem of its own. */
  async function poolOn(filesystem: string, sizeBytes: bigint): Promise<Workbench> {
    const bench = workbench({}, (await mounted(filesystem, workbench(), sizeBytes)).mountPoint)
    const fromFile = join(bench.folder, "..", "..", "image")
    writeFileSync(fromFile, randomBytes(16 * 2 ** 20))
    await bench.manager.create({ id: "db", layers, sizeBytes: 16n * MIB, fromFile })
    return bench
  }

  it.each(["xfs", "btrfs"])(
    "shares extents if it is %s, so even a raw attached volume can be copied",
    async (filesystem) => {
      const { manager, directory, fileOf } = await poolOn(filesystem, 300n * MIB)
      await manager.attach({ id: "db" })
      const before = freeBytes(directory)
      await manager.snapshot([pair])
      expect(before - freeBytes(directory)).toBeLessThan(2 ** 20)
      expect(sha256(fileOf("copy"))).toBe(sha256(fileOf("db")))
    }
  )

  it("cannot copy a raw attached volume if it is ext4", async () => {
    const { manager } = await poolOn("ext4", 64n * MIB)
    await manager.attach({ id: "db" })
    await expect(manager.checkSnapshot(["db"])).rejects.toMatchObject({ code: "InconsistentCopy" })
    await manager.detach("db")
    await manager.snapshot([pair])
  })

  it("says so when it is full, gives the room back, and finishes once there is enough", async () => {
    const { manager, directory, folder, fileOf } = await poolOn("ext4", 64n * MIB)
    const ballast = join(folder, "ballast")
    writeFileSync(ballast, Buffer.alloc(freeBytes(directory) - 8 * 2 ** 20, 1))
    await expect(manager.snapshot([pair])).rejects.toMatchObject({ reason: "Failed", code: "NoSpace" })
    expect(readdirSync(directory)).not.toContain("copy.img")
    rmSync(ballast)
    await manager.snapshot([pair])
    expect(sha256(fileOf("copy"))).toBe(sha256(fileOf("db")))
  })

  it("may hold no file as large as was asked for, and the volume stays as it was", async () => {
    const { manager, folder } = await poolOn("ext4", 64n * MIB)
    await expect(manager.grow({ id: "db", sizeBytes: 2n ** 50n })).rejects.toMatchObject({ code: "TooLargeForPool" })
    await manager.exportTo({ id: "db", file: join(folder, "out") })
    expect(readFileSync(join(folder, "out")).length).toBe(16 * 2 ** 20)
  })
})
