import { spawnSync } from "node:child_process"
import { createHash } from "node:crypto"
import { closeSync, existsSync, ftruncateSync, mkdtempSync, openSync, readdirSync, readFileSync } from "node:fs"
import { realpathSync, rmSync, writeSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { openBlockDevices, type BlockDevicesOptions, type LocalBlockDevices } from "@volguard/block"
import { deviceManager, type DeviceManager } from "@volguard/runtime/internal"
import { promised, type Promised } from "@volguard/runtime/promise"
import { simulateJournal, type SimulatedJournal } from "@volguard/testkit"
import type { BlockDevicesFixture } from "@volguard/testkit/contracts"
import { onTestFinished } from "vitest"

export const MIB = 1024n * 1024n
export const key = "correct horse"
export const quickKeys = { luks: { pbkdf2Iterations: 1000 } }

const newFolder = (parent = tmpdir()): string => realpathSync(mkdtempSync(join(parent, "volguard-block-")))

export const sha256 = (path: string): string => createHash("sha256").update(readFileSync(path)).digest("hex")

/** Runs a real tool as a person would, with none of our guards. */
export function sh(program: string, args: readonly string[], input?: string): { status: number | null; out: string } {
  const { status, stdout, stderr, error } = spawnSync(program, args, { input, encoding: "utf8" })
  if (error) throw error
  return { status, out: stdout + stderr }
}

export function mustRun(program: string, ...args: string[]): string {
  const { status, out } = sh(program, args)
  if (status !== 0) throw new Error(`${program} ${args.join(" ")}: ${out}`)
  return out.trim()
}

export function sparseFile(path: string, sizeBytes: bigint, pieces: Iterable<readonly [number, Buffer]> = []): string {
  const fd = openSync(path, "w")
  ftruncateSync(fd, Number(sizeBytes))
  for (const [offset, bytes] of pieces) writeSync(fd, bytes, 0, bytes.length, offset)
  closeSync(fd)
  return path
}

export function patch(path: string, offset: bigint, bytes: Buffer): void {
  const fd = openSync(path, "r+")
  writeSync(fd, bytes, 0, bytes.length, Number(offset))
  closeSync(fd)
}

/** A header, a run in the middle and the very last bytes, with holes between. */
function piecesOf(label: string, size: number): [number, Buffer][] {
  const run = Buffer.alloc(70_000, createHash("sha256").update(label).digest())
  return [
    [0, Buffer.from(`${label} ${size}\n`)],
    [Math.floor(size / 2), run],
    [size - run.length, run]
  ]
}

export function filesFixture(): BlockDevicesFixture {
  const folder = newFolder()
  const directory = join(folder, "pool")
  const opened: LocalBlockDevices[] = []
  let paths = 0
  const freshPath = (): string => join(folder, `image-${++paths}`)
  return {
    open(lifetime) {
      const devices = openBlockDevices({ directory, ...quickKeys })
      opened.push(devices)
      lifetime?.addEventListener("abort", () => void devices.close())
      return devices
    },
    freshPath,
    makeImage: (label, sizeBytes) => sparseFile(freshPath(), sizeBytes, piecesOf(label, Number(sizeBytes))),
    readImage(path) {
      const bytes = readFileSync(path)
      rmSync(path)
      const [, label = "", size = "0"] = /^(\w+) (\d+)\n/.exec(bytes.toString("latin1", 0, 64)) ?? []
      const expected = Buffer.alloc(bytes.length)
      if (label) for (const [offset, piece] of piecesOf(label, Number(size))) piece.copy(expected, offset)
      return { label: label && bytes.equals(expected) ? label : undefined, sizeBytes: BigInt(bytes.length) }
    },
    backings: () =>
      (existsSync(directory) ? readdirSync(directory) : [])
        .filter((name) => name !== "devices.lock")
        .map((name) => name.replace(/\.img$/, "")),
    async close() {
      await Promise.all(opened.map((devices) => devices.close()))
      rmSync(folder, { recursive: true })
    }
  }
}

export interface Workbench {
  readonly folder: string
  readonly directory: string
  readonly devices: LocalBlockDevices
  readonly journal: SimulatedJournal
  readonly manager: Promised<DeviceManager>
  readonly fileOf: (id: string) => string
}

/** A file pool for one test. Whatever is still attached when the test ends is detached. */
export function workbench(options: Partial<BlockDevicesOptions> = {}, parent?: string): Workbench {
  const folder = newFolder(parent)
  const directory = join(folder, "pool")
  const devices = openBlockDevices({ directory, ...quickKeys, ...options })
  const journal = simulateJournal()
  const manager = promised(deviceManager(devices, journal))
  onTestFinished(async () => {
    await devices.close()
    for (const id of await manager.list()) await manager.detach(id)
    rmSync(folder, { recursive: true })
  })
  return { folder, directory, devices, journal, manager, fileOf: (id) => join(directory, `${id}.img`) }
}
