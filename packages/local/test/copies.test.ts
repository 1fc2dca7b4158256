import { appendFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { volumeStatus } from "@volguard/core"
import { definitionRef } from "@volguard/core/internal"
import {
  cloneVolume,
  createSnapshot,
  createVolume,
  deleteSnapshot,
  deleteVolume,
  exportVolume,
  PortError,
  restoreVolume,
  type BlockDevices
} from "@volguard/runtime"
import { step } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { dyingAfter } from "../../runtime/test/store/scene.js"
import { checksum, MIB, scratch, sparseImage, workshop, type WorkshopOptions } from "./workshop.js"

const clone = cloneVolume({ source: "db", target: "copy" })
const restore = restoreVolume({ source: "db", snapshot: "snap", target: "copy" })

async function storeWithImage(options?: WorkshopOptions) {
  const folder = scratch()
  const image = sparseImage(join(folder, "image"), 16, [0, 9])
  const w = workshop(join(folder, "store"), options)
  await w.finish(createVolume({ name: "db", image }))
  await w.finish(createSnapshot({ source: "db", name: "snap" }))
  return { ...w, folder, image }
}

/** Lets a test step in after each copy of bytes. */
const afterCopy =
  (react: (handOver: boolean) => Effect.Effect<void, PortError>) =>
  (devices: BlockDevices): BlockDevices => ({
    ...devices,
    copy: (...args) => Effect.tap(devices.copy(...args), () => react(args[2].handOver ?? false))
  })

describe("copies on real files", () => {
  it("keep holes, and a clone copies its data once", async () => {
    const copies: boolean[] = []
    const w = await storeWithImage({ wrap: afterCopy((handOver) => Effect.sync(() => void copies.push(handOver))) })
    await step(clone, { store: dyingAfter(w.store, 2) })
    const inodes = w.files().map((name) => statSync(join(w.folder, "store/volumes", name)).ino)
    copies.length = 0
    await w.finish(clone)
    const file = statSync(await w.pathOf("copy"))
    expect(copies).toEqual([true])
    expect(inodes).toContain(file.ino)
    expect(file.nlink).toBe(1)
    expect(file.blocks * 512).toBeLessThan(3 * MIB)
    expect(checksum(await w.pathOf("copy"))).toBe(checksum(w.image))
  })

  it("are independent of their source and snapshot", async () => {
    const w = await storeWithImage()
    await w.finish(clone)
    for (const name of ["db", "copy"]) writeFileSync(await w.pathOf(name), name, { flag: "r+" })
    await w.finish(restoreVolume({ source: "db", snapshot: "snap", target: "restored" }))
    await w.finish(deleteSnapshot({ source: "db", name: "snap" }))
    await w.finish(deleteVolume({ name: "db" }))
    expect(
      readFileSync(await w.pathOf("copy"))
        .subarray(0, 4)
        .toString()
    ).toBe("copy")
    expect(checksum(await w.pathOf("restored"))).toBe(checksum(w.image))
    expect(w.files()).toHaveLength(2)
  })

  it("grow to a larger size, which is read back, with the data at the start", async () => {
    const w = await storeWithImage()
    await w.finish(restoreVolume({ source: "db", snapshot: "snap", target: "copy", size: "20Mi" }))
    expect((await w.reads.getDefinition("copy"))?.volumes).toMatchObject([{ usableBytes: 20n * BigInt(MIB) }])
    const expected = Buffer.concat([readFileSync(w.image), Buffer.alloc(4 * MIB)])
    expect(readFileSync(await w.pathOf("copy")).equals(expected)).toBe(true)
  })

  it.each([
    ["clone", clone, 6],
    ["restore", restore, 4]
  ])(
    "are not ready, exported or given an empty replica at any point of an unfinished %s",
    async (_, operation, writes) => {
      const w = await storeWithImage()
      const path = join(w.folder, "exported")
      for (let made = 1; made <= writes; made++) {
        await step(operation, { store: dyingAfter(w.store, 1) })
        const [target] = await w.reads.listDefinitions({})
        if (target?.name !== "copy") throw new Error("There is no target.")
        expect(volumeStatus(target)).toBe("unfinished")
        expect(await w.go(exportVolume({ name: "copy", path }))).toMatchObject({ code: "VolumeUnfinished" })
        if (target.data !== "none") continue
        await expect(w.reads.placeReplicas(definitionRef(target), { count: 1, nodes: [] })).rejects.toThrow(
          "no empty replica"
        )
      }
      expect(existsSync(path)).toBe(false)
      await w.finish(operation)
      await w.finish(exportVolume({ name: "copy", path }))
      expect(checksum(path)).toBe(checksum(w.image))
    }
  )

  it.each([
    ["clone", clone],
    ["restore", restore]
  ])("give back the room of a %s that fails, which then finishes", async (_, operation) => {
    let isFull = false
    const noSpace = new PortError({ reason: "Failed", code: "NoSpace", message: "The disk is full." })
    const w = await storeWithImage({ wrap: afterCopy(() => (isFull ? Effect.fail(noSpace) : Effect.void)) })
    const before = w.files()
    isFull = true
    expect(await w.go(operation)).toMatchObject({ outcome: "failed", code: "NoSpace" })
    expect(w.files()).toEqual(before)
    isFull = false
    await w.finish(operation)
    expect(checksum(await w.pathOf("copy"))).toBe(checksum(w.image))
  })

  it.each([
    ["SnapshotPending", clone],
    ["FillRunning", restore]
  ])("make a second runner wait as %s while the first is copying", async (code, operation) => {
    const seen: string[] = []
    let look: () => Promise<unknown> = () => Promise.resolve()
    const w = await storeWithImage({ wrap: afterCopy(() => Effect.asVoid(Effect.promise(look))) })
    const second = workshop(join(w.folder, "store"))
    look = async () => seen.push((await step(operation, second)).code)
    await w.finish(operation)
    expect(seen[0]).toBe(code)
  })

  it("are refused by the store itself under other layers, even if the decision is skipped", async () => {
    const w = await storeWithImage()
    const [snapshot] = await w.reads.listSnapshots({})
    await w.reads.createDefinition({ name: "copy", group: "DfltRscGrp", layers: ["DRBD", "STORAGE"], properties: {} })
    const target = { name: "copy", id: (await w.reads.getDefinition("copy"))?.id ?? "" }
    if (snapshot === undefined) throw new Error("There is no snapshot.")
    await w.reads.addVolumes(target, snapshot.volumes)
    await expect(w.reads.fillVolumes({ snapshot, target, nodes: [], consume: false })).rejects.toMatchObject({
      code: "LayerMismatch"
    })
  })
})

describe("images", () => {
  it("are imported once: a repeat is done, even with the file gone, and a changed file is refused", async () => {
    const w = await storeWithImage()
    const create = createVolume({ name: "db", image: w.image })
    expect(await w.go(create)).toMatchObject({ outcome: "done", steps: [] })
    appendFileSync(w.image, "more")
    expect(await w.go(create)).toMatchObject({ code: "SourceReplaced", steps: [] })
    rmSync(w.image)
    expect(await w.go(create)).toMatchObject({ outcome: "done", steps: [] })
    expect(await w.go(createVolume({ name: "other", image: w.image }))).toMatchObject({
      code: "ImageNotFound",
      steps: []
    })
  })

  it("of an odd size come back exactly, and need a size that holds them", async () => {
    const w = await storeWithImage()
    const [image, path] = [join(w.folder, "odd"), join(w.folder, "exported")]
    writeFileSync(image, "x".repeat(1001))
    expect(await w.go(createVolume({ name: "odd", image, size: 1000n }))).toMatchObject({
      code: "SizeTooSmall",
      steps: []
    })
    await w.finish(createVolume({ name: "odd", image }))
    await w.finish(cloneVolume({ source: "odd", target: "copy" }))
    await w.finish(exportVolume({ name: "copy", path }))
    expect(checksum(path)).toBe(checksum(image))
  })

  it("that are already exported are done untouched, and refused if one byte differs, in data or in a hole", async () => {
    const w = await storeWithImage()
    const path = join(w.folder, "exported")
    const exporting = exportVolume({ name: "db", path })
    await w.finish(exporting)
    const { ino, mtimeMs } = statSync(path)
    await w.finish(exporting)
    expect(statSync(path)).toMatchObject({ ino, mtimeMs })
    for (const at of [10 * MIB - 1, 16 * MIB - 1]) {
      const bytes = readFileSync(w.image)
      bytes.writeUInt8(bytes.readUInt8(at) ^ 1, at)
      writeFileSync(path, bytes)
      expect(await w.go(exporting)).toMatchObject({ outcome: "refused", code: "FileExists", steps: [] })
    }
    expect(await w.go(exportVolume({ name: "db", path: sparseImage(path, 16, []) }))).toMatchObject({
      code: "FileExists"
    })
  })

  it("are never exported under a name of the catalog's", async () => {
    const w = await storeWithImage()
    const exportTo = (path: string) => w.go(exportVolume({ name: "db", path: join(w.folder, path) }))
    expect(await exportTo("store/catalog.db-journal")).toMatchObject({ code: "UnwritableImage" })
    expect(await exportTo("catalog.db-journal")).toMatchObject({ code: "Exported" })
  })

  it("are never exported over a file", async () => {
    const w = await storeWithImage()
    const path = join(w.folder, "precious")
    writeFileSync(path, "precious")
    expect(await w.go(exportVolume({ name: "db", path }))).toMatchObject({ code: "FileExists" })
    expect(readFileSync(path, "utf8")).toBe("precious")
  })
})
