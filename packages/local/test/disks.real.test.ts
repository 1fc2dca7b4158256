import { execFileSync } from "node:child_process"
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, statfsSync, truncateSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import {
  cloneVolume,
  createSnapshot,
  createVolume,
  deleteVolume,
  restoreVolume,
  type Operation,
  type Store
} from "@volguard/runtime"
import { describe, expect, it, onTestFinished } from "vitest"
import { cliJson } from "../../../test/support/cli.js"
import { checksum, MIB, scratch, sparseImage, workshop } from "./workshop.js"

/** Mounts a new filesystem from an image file of our own, until the test ends. */
function mountFresh(kind: "ext4" | "xfs", sizeMiB: number): string {
  const folder = mkdtempSync(join(tmpdir(), "volguard-disk-"))
  const [image, mountPoint] = [join(folder, "disk.img"), join(folder, "mounted")]
  writeFileSync(image, "")
  truncateSync(image, sizeMiB * MIB)
  mkdirSync(mountPoint)
  execFileSync(`mkfs.${kind}`, ["-q", ...(kind === "ext4" ? ["-m0", "-b4096"] : ["-mreflink=1"]), image])
  execFileSync("mount", ["-o", "loop", image, mountPoint])
  onTestFinished(() => {
    // Lazily, because SQLite's files stay open until its statements are collected.
    execFileSync("umount", ["--lazy", mountPoint])
    rmSync(folder, { recursive: true })
  })
  return mountPoint
}

function freeBytes(mountPoint: string): number {
  execFileSync("sync", ["--file-system", mountPoint])
  const { bavail, bsize } = statfsSync(mountPoint)
  return bavail * bsize
}

/** Takes all the room but `spareBytes`, and gives the file that holds it. */
function fillUp(mountPoint: string, spareBytes: number): string {
  const file = join(mountPoint, "filler")
  execFileSync("fallocate", ["--length", String(freeBytes(mountPoint) - spareBytes - 64 * 1024), file])
  if (spareBytes > 0) return file
  expect(() => {
    for (;;) appendFileSync(file, Buffer.alloc(4096, 1), { flush: true })
  }).toThrow("ENOSPC")
  return file
}

const DATA_AT = [0, 1, 2, 3, 8, 9, 10, 11]

describe("a full disk", () => {
  async function nearlyFull() {
    const disk = mountFresh("ext4", 64)
    const [directory, image] = [join(disk, "store"), sparseImage(join(scratch(), "image"), 16, DATA_AT)]
    const command = (...args: string[]) => cliJson(["--store", directory, ...args])
    await command("volume", "create", "db", "--from-file", image)
    await command("snapshot", "create", "db", "snap")
    return { disk, directory, image, command }
  }

  it.each([
    ["the data of a clone", ["clone", "db", "copy"], 4 * MIB],
    ["the data of a restore", ["restore", "db@snap", "copy"], 4 * MIB],
    ["the catalog", ["clone", "db", "copy"], 0]
  ])("with no room for %s fails clearly, harms nothing, and the command then finishes", async (_, args, spareBytes) => {
    const { disk, directory, image, command } = await nearlyFull()
    const filler = fillUp(disk, spareBytes)
    const { status, json, stderr } = await command(...args)
    expect({ status, json }).toMatchObject({ status: 1, json: { outcome: "failed", code: "NoSpace" } })
    expect(stderr).not.toMatch(/^\s+at /m)
    rmSync(filler)
    expect(await command(...args)).toMatchObject({ status: 0 })
    const w = workshop(directory)
    expect([checksum(await w.pathOf("db")), checksum(await w.pathOf("copy"))]).toEqual([
      checksum(image),
      checksum(image)
    ])
    expect(w.files()).toHaveLength(3)
  })

  it("still lets a delete make room", async () => {
    const { disk, command } = await nearlyFull()
    fillUp(disk, 0)
    expect(await command("snapshot", "delete", "db", "snap", "--yes")).toMatchObject({ status: 0 })
    expect(freeBytes(disk)).toBeGreaterThan(7 * MIB)
  })
})

it("shares extents where the filesystem can", async () => {
  const disk = mountFresh("xfs", 320)
  const image = sparseImage(join(scratch(), "image"), 16, DATA_AT)
  const w = workshop(join(disk, "store"))
  await w.finish(createVolume({ name: "db", image }))
  await w.finish(createSnapshot({ source: "db", name: "snap" }))
  await w.finish(cloneVolume({ source: "db", target: "cloned" }))
  await w.finish(restoreVolume({ source: "db", snapshot: "snap", target: "restored" }))
  for (const name of ["cloned", "restored"]) {
    const extents = execFileSync("filefrag", ["-v", await w.pathOf(name)], { encoding: "utf8" }).match(/^ +\d+:.*$/gm)
    expect(new Set(extents?.map((extent) => extent.includes("shared")))).toEqual(new Set([true]))
    expect(checksum(await w.pathOf(name))).toBe(checksum(image))
  }
})

it("copies a LUKS volume only with the key that opens it, and counts its header once", async () => {
  const directory = scratch()
  const withKey = async (key: string | undefined, operation: Operation<Store>) =>
    workshop(directory, { key }).go(operation)
  const clone = cloneVolume({ source: "db", target: "copy", size: "8Mi" })
  expect(await withKey("right", createVolume({ name: "db", size: "8Mi", layers: ["LUKS"] }))).toMatchObject({
    code: "Created"
  })
  for (const key of [undefined, "wrong"])
    expect(await withKey(key, clone)).toMatchObject({ code: "KeyUnavailable", steps: [] })
  expect(await withKey("right", clone)).toMatchObject({ code: "Cloned" })
  const [copy, source] = await workshop(directory).reads.listDefinitions({})
  expect(copy?.volumes[0]?.backingBytes).toBe(source?.volumes[0]?.backingBytes)
  expect(await withKey(undefined, deleteVolume({ name: "copy" }))).toMatchObject({ code: "Deleted" })
})
