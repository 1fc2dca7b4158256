import { basename, join } from "node:path"
import { volumeStatus } from "@volguard/core"
import { createSnapshot, createVolume, deleteVolume, exportVolume, restoreVolume } from "@volguard/runtime"
import { listStoreLeftovers } from "@volguard/runtime/internal"
import { call, promised } from "@volguard/runtime/promise"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { checksum, scratch, sparseImage, workshop } from "../../packages/local/test/workshop.js"
import { cliJson, startCli } from "../support/cli.js"

const KILLS_EACH = 50
const TIMEOUT_MS = 900_000

/** A step of the command, and how far into it. Counting steps keeps the moments spread out on a machine of any speed. */
interface KillMoment {
  readonly step: number
  readonly delayMs: number
}

/** Gives false if the command ended first. */
async function killAt(args: readonly string[], { step, delayMs }: KillMoment): Promise<boolean> {
  const { child, ended } = startCli(args)
  let started = 0
  child.stderr.on("data", (chunk: string) => {
    const before = started
    started += chunk.match(/^- /gm)?.length ?? 0
    if (before >= step || started < step) return
    if (delayMs === 0) child.kill("SIGKILL")
    else setTimeout(() => child.kill("SIGKILL"), delayMs)
  })
  return (await ended).signal === "SIGKILL"
}

async function storeWithImage(names: readonly string[] = ["db"]) {
  const folder = scratch()
  const directory = join(folder, "store")
  const w = workshop(directory)
  const sums = new Map<string, string>()
  for (const name of names) {
    const image = sparseImage(join(folder, `${name}.img`), 16, [0, 1, 5, 6, 11, 15])
    await w.finish(createVolume({ name, image }))
    await w.finish(createSnapshot({ source: name, name: "snap" }))
    sums.set(name, checksum(image))
  }
  const before = w.files()
  const expectOneCopyOf = async (source: string): Promise<void> => {
    const path = await w.pathOf("copy")
    expect(checksum(path)).toBe(sums.get(source))
    expect(w.files()).toEqual([...before, basename(path)].sort())
    expect((await w.reads.listSnapshots({})).map(({ name }) => name)).toEqual(names.map(() => "snap"))
    expect(await promised(w.store.journal).list("")).toHaveLength(before.length + 1)
    expect(await call(listStoreLeftovers, w)).toEqual([])
  }
  return { ...w, folder, directory, expectOneCopyOf }
}

describe.each([
  { command: ["clone", "db", "copy"], steps: [1, 2, 2, 2, 3, 4, 4, 5, 6, 6, 7] },
  { command: ["restore", "db@snap", "copy"], steps: [1, 2, 3, 3, 3, 3, 4, 5] }
])("volguard $command.0", ({ command, steps }) => {
  it(
    `finishes after each of ${KILLS_EACH} seeded SIGKILLs, with equal bytes and nothing stray`,
    async () => {
      const w = await storeWithImage()
      const args = ["--store", w.directory, ...command]
      const moment = fc.record({ step: fc.constantFrom(...steps), delayMs: fc.nat(25) })
      const found = new Set<string>()
      let kills = 0
      for (const at of fc.sample(fc.noBias(moment), KILLS_EACH * 4)) {
        if (await killAt(args, at)) {
          kills++
          const left = await w.reads.getDefinition("copy")
          if (left && volumeStatus(left) === "ready") await w.expectOneCopyOf("db")
          else
            expect(await w.go(exportVolume({ name: "copy", path: join(w.folder, "out") }))).toMatchObject({
              outcome: "refused"
            })
          const { status, json } = await cliJson(args)
          expect({ at, status, json }).toMatchObject({ status: 0, json: { outcome: "done" } })
          found.add(JSON.stringify(json.steps))
        }
        await w.expectOneCopyOf("db")
        await w.finish(deleteVolume({ name: "copy" }))
        if (kills === KILLS_EACH) break
      }
      expect(kills).toBe(KILLS_EACH)
      expect(found.size, "the different points that it resumed from").toBeGreaterThanOrEqual(3)
    },
    TIMEOUT_MS
  )

  it("is done in all of eight processes with one request, and makes one target", async () => {
    const w = await storeWithImage()
    const results = await Promise.all(Array.from({ length: 8 }, () => cliJson(["--store", w.directory, ...command])))
    expect(results.map(({ json }) => json.outcome)).toEqual(Array(8).fill("done"))
    expect(new Set(results.map(({ json }) => json.details.id)).size).toBe(1)
    await w.expectOneCopyOf("db")
  })

  it("gives a target that two sources race for to one, and refuses the other", async () => {
    const sources = ["db", "other"]
    const w = await storeWithImage(sources)
    const results = await Promise.all(
      sources.map((source) => cliJson(["--store", w.directory, ...command.map((word) => word.replace(/^db/, source))]))
    )
    expect(results.map(({ status }) => status).sort()).toEqual([0, 3])
    expect(results.map(({ json }) => json.code)).toContain("TargetExists")
    await w.expectOneCopyOf(sources[results.findIndex(({ status }) => status === 0)] ?? "")
  })
})

it("ends two refreshes from different snapshots with one whole target, and each deletes at most once", async () => {
  const sources = ["db", "other"]
  const w = await storeWithImage([...sources, "old"])
  await w.finish(restoreVolume({ source: "old", snapshot: "snap", target: "copy" }))
  const results = await Promise.all(
    sources.map((source) => cliJson(["--store", w.directory, "restore", `${source}@snap`, "copy", "--replace"]))
  )
  for (const { json } of results) {
    expect(["Restored", "TargetExists"]).toContain(json.code)
    expect(JSON.stringify(json.steps).split("DeleteDefinition").length - 1).toBeLessThanOrEqual(1)
  }
  const id = (await w.reads.getDefinition("copy"))?.id
  await w.expectOneCopyOf(sources[results.findIndex(({ json }) => json.details?.id === id)] ?? "")
})

it("lets several processes create one store at once", async () => {
  const directory = join(scratch(), "store")
  const names = ["v0", "v1", "v2", "v3"]
  const results = await Promise.all(
    names.map((name) => cliJson(["--store", directory, "volume", "create", name, "--size", "1Mi"]))
  )
  expect(results.map(({ json }) => json.code)).toEqual(names.map(() => "Created"))
  expect((await workshop(directory).reads.listDefinitions({})).map(({ name }) => name)).toEqual(names)
})
