import { randomBytes } from "node:crypto"
import { copyFileSync, mkdirSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { openBlockDevices, type BlockLayer } from "@volguard/block"
import type { DeviceRecord, Json } from "@volguard/core"
import { drbdLayout } from "@volguard/core/internal"
import { PortError, type BlockDevices } from "@volguard/runtime"
import { deviceManager, type DeviceSpec } from "@volguard/runtime/internal"
import { promised } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { key, MIB, mustRun, patch, sh, sha256, sparseFile, workbench, type Workbench } from "./fixture.js"

const DRBD = ["DRBD", "STORAGE"]
const LUKS = ["LUKS", "STORAGE"]
const QUICK_LUKS = ["luksFormat", "-q", "--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000", "--key-file=-"]

const drbdmeta = (file: string, ...command: string[]) =>
  sh("drbdmeta", ["--force", "-", "v09", file, "internal", ...command])
const generation = (file: string): string | undefined =>
  /^[0-9A-F]{16}/m.exec(drbdmeta(file, "get-gi", "--node-id=0").out)?.[0]
const readLedger = (file: string): string => sh("debugfs", ["-R", "cat /ledger", file]).out

function putExt4(file: string, folder: string): void {
  mkdirSync(join(folder, "tree"), { recursive: true })
  writeFileSync(join(folder, "tree", "ledger"), "42 orders")
  mustRun("mkfs.ext4", "-q", "-d", join(folder, "tree"), file)
}

/** Fails once, just before the formatter of the layer above STORAGE would run. */
async function stopBeforeFormat({ devices, journal }: Workbench, spec: DeviceSpec): Promise<void> {
  const perform: BlockDevices["perform"] = (record, action, key) =>
    action.index === 1 ? new PortError({ reason: "Failed", message: "stopped" }) : devices.perform(record, action, key)
  await expect(promised(deviceManager({ ...devices, perform }, journal)).create(spec)).rejects.toThrow("stopped")
}

async function editRecord({ journal }: Workbench, id: string, edit: (layers: Json[]) => Json[]): Promise<void> {
  const { key, version, value } = journal.records.get(`device/${id}`) ?? expect.fail("no record")
  const record = value as { layers: Json[] }
  await Effect.runPromise(journal.replace(key, version, { ...record, layers: edit(record.layers) }))
}

describe("formatters", () => {
  it.each<[string, Partial<DeviceSpec>, (file: string) => unknown]>([
    ["mkfs.ext4", { filesystem: "xfs" }, (file) => mustRun("mkfs.ext4", "-q", file)],
    ["luksFormat", { layers: LUKS }, (file) => sh("cryptsetup", [...QUICK_LUKS, file], key)]
  ])("unguarded, %s destroys data that vetoes our own format", async (_, change, unguarded) => {
    const bench = workbench()
    const spec = { id: "db", layers: ["STORAGE"], sizeBytes: 300n * MIB, key, ...change }
    const file = bench.fileOf("db")
    await stopBeforeFormat(bench, spec)
    putExt4(file, bench.folder)

    await expect(bench.manager.create(spec)).rejects.toMatchObject({ code: "DeviceMismatch" })
    expect(readLedger(file)).toContain("42 orders")
    unguarded(file)
    expect(readLedger(file)).not.toContain("42 orders")
  })

  it("unguarded, create-md destroys data that no probe can see; a copy of it is refused DRBD", async () => {
    const bench = workbench()
    const image = sparseFile(join(bench.folder, "image"), 8n * MIB, [[8 * 2 ** 20 - 8192, randomBytes(8192)]])
    await bench.manager.create({ id: "db", layers: ["STORAGE"], sizeBytes: 8n * MIB, fromFile: image })
    await bench.manager.snapshot([{ source: "db", target: "copy" }])
    // What a caller that skipped the check of layer stacks would have recorded.
    const settings = { format: "v09", peerSlots: "7" }
    await editRecord(bench, "copy", (layers) => [...layers, { kind: "DRBD", state: "new", settings }])

    await expect(bench.manager.grow({ id: "copy", sizeBytes: MIB })).rejects.toMatchObject({ code: "DeviceMismatch" })
    expect(sha256(bench.fileOf("copy"))).toBe(sha256(image))
    expect(drbdmeta(bench.fileOf("copy"), "create-md", "7").status).toBe(0)
    expect(sha256(bench.fileOf("copy"))).not.toBe(sha256(image))
  })

  it("never run on a volume whose file is missing for a while", async () => {
    const { manager, fileOf, folder, directory } = workbench()
    await manager.create({ id: "db", layers: ["STORAGE"], sizeBytes: 8n * MIB, filesystem: "ext4" })
    const before = sha256(fileOf("db"))
    renameSync(fileOf("db"), join(folder, "away"))
    await expect(manager.attach({ id: "db" })).rejects.toMatchObject({ code: "DeviceMismatch" })
    renameSync(join(folder, "away"), join(directory, "db.img"))
    await manager.attach({ id: "db" })
    expect(sha256(fileOf("db"))).toBe(before)
  })

  it("never run on a filesystem that has lost its signature, which can still be exported", async () => {
    const { manager, fileOf, folder } = workbench()
    await manager.create({ id: "db", layers: ["STORAGE"], sizeBytes: 8n * MIB, filesystem: "ext4" })
    mustRun("wipefs", "--all", fileOf("db"))
    const wiped = sha256(fileOf("db"))
    const attach = manager.attach({ id: "db", mountPoint: join(folder, "mnt") })
    await expect(attach).rejects.toMatchObject({ code: "DeviceMismatch" })
    await manager.exportTo({ id: "db", file: join(folder, "out") })
    expect(sha256(join(folder, "out"))).toBe(wiped)
  })

  it("never run on the word of a probe that failed", async () => {
    const bench = workbench()
    writeFileSync(join(bench.folder, "wipefs"), "#!/bin/sh\nexit 2\n", { mode: 0o755 })
    const blind = openBlockDevices({
      directory: bench.directory,
      searchPath: `${bench.folder}:/usr/sbin:${process.env.PATH}`
    })
    const spec = { id: "db", layers: ["STORAGE"], sizeBytes: 8n * MIB, filesystem: "ext4" }
    await expect(promised(deviceManager(blind, bench.journal)).create(spec)).rejects.toMatchObject({
      reason: "Unavailable",
      code: "ProbeInconclusive"
    })
    expect(statSync(bench.fileOf("db")).blocks).toBe(0)
    await bench.manager.create(spec)
    expect(mustRun("blkid", "-p", "-s", "TYPE", "-o", "value", bench.fileOf("db"))).toBe("ext4")
  })
})

describe("DRBD metadata", () => {
  async function withData(): Promise<Workbench & { file: string; image: string }> {
    const bench = workbench()
    const image = sparseFile(join(bench.folder, "image"), 8n * MIB, [[7 * 2 ** 20, randomBytes(2 ** 20)]])
    await bench.manager.create({ id: "db", layers: DRBD, sizeBytes: 8n * MIB, fromFile: image })
    drbdmeta(bench.fileOf("db"), "set-gi", "--node-id=0", "ABCDEF00:0:0:0")
    return { ...bench, image, file: bench.fileOf("db") }
  }
  const GENERATION = "00000000ABCDEF00"

  async function expectGrown({ manager, folder, file, image }: Awaited<ReturnType<typeof withData>>): Promise<void> {
    expect(await manager.grow({ id: "db", sizeBytes: 40n * MIB })).toMatchObject({ usableBytes: 40n * MIB })
    await manager.exportTo({ id: "db", file: join(folder, "out") })
    truncateSync(image, 40 * 2 ** 20)
    expect([generation(file), sha256(join(folder, "out"))]).toEqual([GENERATION, sha256(image)])
  }

  it("lies where our arithmetic says, on seeded sizes", () => {
    const file = join(workbench().folder, "device")
    const sizes = fc
      .integer({ min: 20, max: 37 })
      .chain((bits) => fc.bigInt(2n ** BigInt(bits), 2n ** BigInt(bits + 1)))
    fc.assert(
      fc.property(sizes, fc.integer({ min: 1, max: 31 }), (bytes, peers) => {
        drbdmeta(sparseFile(file, bytes), "create-md", String(peers))
        const dump = sh("sh", ["-c", `drbdmeta --force - v09 "$0" internal dump-md | head -n 15`, file]).out
        const offset = (name: string): bigint => BigInt(new RegExp(`# ${name}_offset (\\d+)`).exec(dump)?.[1] ?? -1)
        expect(drbdLayout(bytes, peers)).toMatchObject({
          bitmap: offset("bm"),
          activityLog: offset("al"),
          superblock: offset("md")
        })
      }),
      { numRuns: 40 }
    )
  })

  it("is stranded by a plain resize, and moved by ours with its bitmap", async () => {
    const bench = await withData()
    const marks = Buffer.from("dirty bits")
    patch(bench.file, 8n * MIB, marks)
    const control = join(bench.folder, "control")
    copyFileSync(bench.file, control)
    truncateSync(control, 40 * 2 ** 20)
    expect(generation(control)).toBeUndefined()

    await expectGrown(bench)
    expect(readFileSync(bench.file).subarray(40 * 2 ** 20, 40 * 2 ** 20 + marks.length)).toEqual(marks)
    expect(drbdmeta(bench.file, "dump-md").status).toBe(0)
  })

  it("stays at the old end until drbdmeta accepts the new one", async () => {
    const bench = await withData()
    const oldBytes = statSync(bench.file).size
    const before = readFileSync(bench.file)
    writeFileSync(join(bench.folder, "drbdmeta"), "#!/bin/sh\nexit 1\n", { mode: 0o755 })
    const doubting = openBlockDevices({
      directory: bench.directory,
      searchPath: `${bench.folder}:/usr/sbin:${process.env.PATH}`
    })
    const grow = promised(deviceManager(doubting, bench.journal)).grow({ id: "db", sizeBytes: 20n * MIB })
    await expect(grow).rejects.toMatchObject({ code: "ToolFailed" })
    expect(readFileSync(bench.file).subarray(0, oldBytes).equals(before)).toBe(true)
    await expectGrown(bench)
  })

  it("is moved clear of its old place by the smallest growth", async () => {
    const { manager, file } = await withData()
    const oldEnd = BigInt(statSync(file).size)
    expect(await manager.grow({ id: "db", sizeBytes: 8n * MIB + 1n })).toMatchObject({ usableBytes: oldEnd })
    expect(generation(file)).toBe(GENERATION)
  })

  it("that is unclean is kept, though the tool exits as it does for none and create-md would reset it", async () => {
    const bench = await withData()
    const { file, devices, journal } = bench
    patch(file, BigInt(statSync(file).size - 4096 + 56), Buffer.alloc(4))
    const control = join(bench.folder, "control")
    copyFileSync(file, control)
    const loop = mustRun("losetup", "--find", "--show", control)
    const dump = sh("drbdmeta", ["-", "v09", loop, "internal", "dump-md"])
    mustRun("losetup", "--detach", loop)
    expect(dump).toMatchObject({ status: 1, out: expect.stringContaining("unclean") })
    drbdmeta(control, "create-md", "7")
    expect(generation(control)).not.toBe(GENERATION)

    await expectGrown(bench)
    const stored = JSON.stringify(journal.records.get("device/db")?.value)
    const record = JSON.parse(stored, (name, value) => (name.endsWith("Bytes") ? BigInt(value) : value)) as DeviceRecord
    expect((await promised(devices).probe(record)).layers[1]).toMatchObject({ found: "present", unclean: true })
    await promised(devices).perform(record, { _tag: "Replay", index: 1 })
    expect((await promised(devices).probe(record)).layers[1]).toMatchObject({ found: "present", unclean: false })
    expect(generation(file)).toBe(GENERATION)
    await promised(devices).perform(record, { _tag: "Renew", index: 1 })
    expect(generation(file)).toMatch(/^(?!00000000ABCDEF00)\w{16}$/)
  })

  it.each(["ext4", "xfs", "btrfs"])("survives %s being made and grown in the same file", async (filesystem) => {
    const { manager, fileOf } = workbench()
    await manager.create({ id: "db", layers: DRBD, sizeBytes: 300n * MIB, filesystem })
    expect(await manager.grow({ id: "db", sizeBytes: 400n * MIB })).toMatchObject({ filesystemPending: true })
    expect(mustRun("wipefs", "--noheadings", "--output=TYPE", fileOf("db")).split("\n").sort()).toEqual(
      [filesystem, "drbd"].sort()
    )
    expect(drbdmeta(fileOf("db"), "dump-md").status).toBe(0)
  })
})

describe("LUKS", () => {
  const dataOffset = (file: string): bigint =>
    BigInt(/offset: (\d+) \[bytes\]/.exec(mustRun("cryptsetup", "luksDump", file))?.[1] ?? -1)

  it("gives all of 1Gi, and a copy of it needs no second header", async () => {
    const { manager, fileOf } = workbench()
    await manager.create({ id: "db", layers: LUKS, sizeBytes: 1024n * MIB, key })
    await manager.snapshot([{ source: "db", target: "copy" }])
    const reading = await manager.grow({ id: "copy", sizeBytes: 1024n * MIB })
    expect(reading).toMatchObject({ usableBytes: 1024n * MIB, backingBytes: 1_090_519_040n })
    expect(reading.backingBytes - dataOffset(fileOf("copy"))).toBe(1024n * MIB)
    const opens = (input: string) =>
      sh("cryptsetup", ["open", "--test-passphrase", "--key-file=-", fileOf("copy")], input).status
    expect([opens(key), opens("another")]).toEqual([0, 2])
  })

  it("leaves what was asked for, and under one block more, by cryptsetup's count on seeded sizes", async () => {
    const { manager, fileOf } = workbench()
    const sizes = fc.integer({ min: 0, max: 38 }).chain((bits) => fc.bigInt(2n ** BigInt(bits), 2n ** BigInt(bits + 1)))
    async function expectOffered(sizeBytes: bigint): Promise<void> {
      const offered = statSync(fileOf("db"), { bigint: true }).size - dataOffset(fileOf("db"))
      expect((await manager.read("db")).usableBytes).toBe(offered)
      expect(offered).toBe(((sizeBytes + 4095n) / 4096n) * 4096n)
    }
    await fc.assert(
      fc
        .asyncProperty(sizes, sizes, async (sizeBytes, more) => {
          await manager.create({ id: "db", layers: LUKS, sizeBytes, key })
          await expectOffered(sizeBytes)
          await manager.grow({ id: "db", sizeBytes: sizeBytes + more })
          await expectOffered(sizeBytes + more)
        })
        .afterEach(() => manager.remove("db")),
      { numRuns: 12 }
    )
  })

  it("takes its overhead from the real data offset", async () => {
    const { manager, fileOf } = workbench()
    await manager.create({ id: "db", layers: LUKS, sizeBytes: 8n * MIB, key })
    sh("cryptsetup", [...QUICK_LUKS, "--offset=4096", fileOf("db")], key)
    expect(await manager.grow({ id: "db", sizeBytes: 100n * MIB })).toMatchObject({ backingBytes: 102n * MIB })
  })

  it("is probed with no write, where cryptsetup's own probe repairs the header", async () => {
    const { manager, fileOf } = workbench()
    await manager.create({ id: "db", layers: LUKS, sizeBytes: MIB, key })
    patch(fileOf("db"), 0n, Buffer.alloc(512))
    const damaged = sha256(fileOf("db"))
    expect(await manager.grow({ id: "db", sizeBytes: MIB })).toMatchObject({ usableBytes: MIB })
    await manager.checkGrow({ id: "db", key })
    expect(sha256(fileOf("db"))).toBe(damaged)
    mustRun("cryptsetup", "isLuks", fileOf("db"))
    expect(sha256(fileOf("db"))).not.toBe(damaged)
  })
})

it("takes a layer of the user's own through creation, copying and growth", async () => {
  const header: BlockLayer = {
    kind: "BCACHE",
    check: async () => undefined,
    overhead: () => 8192n,
    probe: async ({ lower }) => ({ found: readFileSync(lower.path).includes("MINE") ? "present" : "nothing" }),
    initialise: async ({ lower }) => patch(lower.path, 0n, Buffer.from("MINE")),
    open: () => expect.fail("nothing needs it open"),
    grow: () => expect.fail("its size follows the device's"),
    close: () => expect.fail("nothing opened it")
  }
  const { manager } = workbench({ layers: [header] })
  await manager.create({ id: "db", layers: ["BCACHE", "STORAGE"], sizeBytes: MIB })
  await manager.snapshot([{ source: "db", target: "copy" }])
  expect(await manager.grow({ id: "copy", sizeBytes: 2n * MIB })).toMatchObject({ backingBytes: 2n * MIB + 8192n })
})
