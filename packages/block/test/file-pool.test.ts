import { randomBytes } from "node:crypto"
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { openBlockDevices } from "@volguard/block"
import { deviceManager } from "@volguard/runtime/internal"
import { promised } from "@volguard/runtime/promise"
import fc from "fast-check"
import { describe, expect, it, vi } from "vitest"
import { parseMountInfo } from "../src/host/kernel.js"
import { parseDrbdSuperblock } from "../src/layers/drbd-metadata.js"
import { LUKS_PROBE_BYTES, luksDataOffset } from "../src/layers/luks-header.js"
import { MIB, patch, sha256, sparseFile, workbench, type Workbench } from "./fixture.js"

const layers = ["STORAGE"]
const pair = { source: "source", target: "copy" }
const allocated = (path: string): number => statSync(path).blocks * 512

/** 64 MiB, with 64 KiB of data at the start of every 4 MiB. */
async function withSource(): Promise<Workbench & { image: string }> {
  const bench = workbench()
  const pieces = Array.from({ length: 16 }, (_, at) => [at * 4 * 2 ** 20, randomBytes(65_536)] as const)
  const image = sparseFile(join(bench.folder, "image"), 64n * MIB, pieces)
  await bench.manager.create({ id: "source", layers, sizeBytes: 64n * MIB, fromFile: image })
  return { ...bench, image }
}

describe("the file pool", () => {
  it("keeps holes through an import, a copy and an export", async () => {
    const { manager, fileOf, folder, image } = await withSource()
    await manager.snapshot([pair])
    await manager.exportTo({ id: "copy", file: join(folder, "out") })
    for (const path of [fileOf("source"), fileOf("copy"), join(folder, "out")]) {
      expect(sha256(path)).toBe(sha256(image))
      expect(allocated(path)).toBeLessThan(2 * 2 ** 20)
    }
  })

  it("copies any layout of data and holes exactly", async () => {
    const { manager, fileOf, folder } = workbench()
    const piece = fc.tuple(fc.nat(300_000), fc.integer({ min: 1, max: 70_000 }), fc.nat(255))
    await fc.assert(
      fc.asyncProperty(
        fc.array(piece, { maxLength: 5 }),
        fc.integer({ min: 1, max: 400_000 }),
        async (pieces, size) => {
          const filled = pieces.map(([offset, length, fill]) => [offset, Buffer.alloc(length, fill)] as const)
          const image = sparseFile(join(folder, "image"), BigInt(size), filled)
          await manager.create({ id: "source", layers, sizeBytes: BigInt(statSync(image).size), fromFile: image })
          await manager.snapshot([pair])
          expect(readFileSync(fileOf("copy")).equals(readFileSync(image))).toBe(true)
          for (const id of Object.values(pair)) await manager.remove(id)
        }
      ),
      { numRuns: 20 }
    )
  })

  it("moves no data when a snapshot is handed over", async () => {
    const { manager, fileOf } = await withSource()
    await manager.snapshot([pair])
    await manager.copy({ source: "copy", target: "restored" })
    await manager.copy({ source: "copy", target: "clone", handOver: true })
    const inodes = ["source", "copy", "restored", "clone"].map((id) => statSync(fileOf(id)).ino)
    expect([inodes[3], new Set(inodes).size]).toEqual([inodes[1], 3])
  })

  it("reports progress that rises to the total", async () => {
    const { manager } = await withSource()
    const reports: (readonly [bigint, bigint])[] = []
    await manager.snapshot([pair], (...report) => reports.push(report))
    expect(reports.at(-1)).toEqual([64n * MIB, 64n * MIB])
    expect(reports).toEqual(reports.toSorted(([a], [b]) => Number(a - b)))
  })

  it("stops an import when interrupted, and a repeat leaves no byte of the first attempt", async () => {
    const { devices, journal, manager, fileOf, folder, image } = await withSource()
    const stop = new AbortController()
    const spec = { id: "half", layers, sizeBytes: 64n * MIB, fromFile: image }
    const stoppable = promised(deviceManager(devices, journal), { signal: stop.signal })
    await expect(stoppable.create(spec, () => stop.abort(new Error("stop")))).rejects.toThrow("stop")
    expect(allocated(fileOf("half"))).toBeLessThan(allocated(image) / 2)
    await expect(manager.exportTo({ id: "half", file: join(folder, "out") })).rejects.toMatchObject({
      code: "DeviceNotReady"
    })

    sparseFile(image, 64n * MIB, [[2 ** 20, randomBytes(100)]])
    await manager.create(spec)
    expect(sha256(fileOf("half"))).toBe(sha256(image))
  })

  it("discards a copy of a file that is written meanwhile", async () => {
    const { manager, fileOf, folder } = await withSource()
    const file = join(folder, "out")
    utimesSync(fileOf("source"), 0, 0)
    const scribble = (): void => patch(fileOf("source"), 0n, Buffer.from("late"))
    await expect(manager.exportTo({ id: "source", file }, scribble)).rejects.toMatchObject({ code: "SourceChanged" })
    expect(readdirSync(folder).toSorted()).toEqual(["image", "pool"])
    await manager.exportTo({ id: "source", file })
    expect(sha256(file)).toBe(sha256(fileOf("source")))
  })

  it("takes back a size that is too large, so that the volume stays usable", async () => {
    const { manager } = await withSource()
    await expect(manager.grow({ id: "source", sizeBytes: 2n ** 62n })).rejects.toMatchObject({
      code: "TooLargeForPool"
    })
    expect(await manager.grow({ id: "source", sizeBytes: 65n * MIB })).toMatchObject({ usableBytes: 65n * MIB })
  })

  it("does not export onto a folder, or into the pool by way of a link", async () => {
    const { manager, fileOf, folder } = await withSource()
    symlinkSync("pool", join(folder, "link"))
    await expect(manager.exportTo({ id: "source", file: folder })).rejects.toMatchObject({ code: "FileExists" })
    for (const file of [join(folder, "link", "new.img"), join(folder, "missing", "out")]) {
      await expect(manager.exportTo({ id: "source", file })).rejects.toMatchObject({ code: "UnwritableImage" })
    }
    expect(existsSync(fileOf("new"))).toBe(false)
  })

  it.each([
    ["InvalidDevice", { id: "../escape" }],
    ["InvalidDevice", { layers: ["STORAGE", "DRBD"] }],
    ["InvalidDevice", { sizeBytes: 0n }],
    ["PoolNotFound", { pool: "--yes/thin" }],
    ["LayerNotImplemented", { filesystem: "zfs" }],
    ["UnreadableImage", { fromFile: "/nonexistent" }]
  ])("refuses with %s, and makes nothing: %o", async (code, change) => {
    const { manager, folder, directory } = workbench()
    mkdirSync(directory)
    await expect(manager.create({ id: "one", layers, sizeBytes: MIB, ...change })).rejects.toMatchObject({ code })
    expect([await manager.list(), readdirSync(directory)]).toEqual([[], ["devices.lock"]])
    expect(existsSync(join(folder, "escape.img"))).toBe(false)
  })

  it("refuses another operating system before any write", async () => {
    const { manager } = workbench()
    const check = () => manager.checkCreate({ layers, sizeBytes: MIB })
    await check()
    const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin")
    await expect(check().finally(() => platform.mockRestore())).rejects.toMatchObject({
      code: "KernelFeatureMissing",
      message: expect.stringMatching(/64-bit Linux.*darwin/)
    })
  })

  it("refuses options that are out of range", () => {
    for (const bad of [{ luks: { pbkdf2Iterations: NaN } }, { drbd: { peerSlots: 32 } }, { directory: "/a?b" }]) {
      expect(() => openBlockDevices({ directory: "/unused", ...bad })).toThrow(/cannot be/)
    }
  })
})

describe("parsers of what devices and the kernel say", () => {
  it("give an answer or none for any bytes after a magic number", () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 200 }), fc.nat(5000), fc.nat(LUKS_PROBE_BYTES), (noise, at, length) => {
        const block = Buffer.alloc(LUKS_PROBE_BYTES)
        block.set(noise, at)
        block.write("LUKS\xba\xbe", "latin1")
        block.writeUInt32BE(0x8374026d, 60)
        expect(luksDataOffset(block)).toBeGreaterThanOrEqual(0n)
        expect(luksDataOffset(block.subarray(0, Math.min(length, LUKS_PROBE_BYTES - 1)))).toBeUndefined()
        expect(parseDrbdSuperblock(block.subarray(0, length))?.format).toBe(length < 4096 ? undefined : "v09")
      })
    )
  })

  it("read back any mount point as the kernel escapes it", () => {
    const escaped = (text: string): string =>
      text.replace(/[ \t\n\\]/g, (letter) => `\\${letter.charCodeAt(0).toString(8).padStart(3, "0")}`)
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(..."a- \t\n\\040é") }), fc.string(), (name, noise) => {
        const line = `36 35 7:1 / ${escaped(`/${name}`)} rw shared:1 - ext4 /dev/loop1 rw`
        expect(parseMountInfo(`${line}\n${noise}`)[0]).toEqual({
          deviceNumber: "7:1",
          path: `/${name}`,
          source: "/dev/loop1"
        })
      })
    )
  })
})
