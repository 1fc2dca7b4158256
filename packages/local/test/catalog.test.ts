import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { blockDevicesLayer } from "@volguard/block"
import { localStoreLayer } from "@volguard/local"
import { cloneVolume, createGroup, createVolume, deleteVolume, run } from "@volguard/runtime"
import { plan } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import Database from "libsql"
import { describe, expect, it } from "vitest"
import { checksum, openWorkshop, scratch, workshop } from "./workshop.js"

function execute(file: string, sql: string): void {
  const database = new Database(file)
  database.exec(`${sql}; PRAGMA wal_checkpoint(TRUNCATE)`)
  database.close()
}

const edit = (file: string, change: (bytes: Buffer) => Buffer): void => writeFileSync(file, change(readFileSync(file)))

/** A closed store that holds the volume `db`. */
async function storeWithVolume(): Promise<{ directory: string; file: string }> {
  const directory = scratch()
  const first = openWorkshop(directory)
  await first.finish(createVolume({ name: "db", size: "1Mi" }))
  await first.close()
  return { directory, file: join(directory, "catalog.db") }
}

describe("the catalog", () => {
  it.each<[string, string, (file: string) => void]>([
    ["of a newer format", "CatalogTooNew", (file) => execute(file, "PRAGMA user_version = 2")],
    ["of another program", "CatalogDamaged", (file) => execute(file, "PRAGMA application_id = 7")],
    ["that is not SQLite", "CatalogDamaged", (file) => writeFileSync(file, "not a database\n".repeat(999))],
    ["that is cut short", "CatalogDamaged", (file) => edit(file, (bytes) => bytes.subarray(0, 6000))],
    ["that is emptied", "CatalogDamaged", (file) => writeFileSync(file, "")],
    [
      "with an unread page overwritten",
      "CatalogDamaged",
      (file) => edit(file, (bytes) => bytes.fill(7, bytes.length - 4096))
    ],
    [
      "with a record altered",
      "CatalogDamaged",
      (file) => execute(file, "UPDATE definitions SET document = replace(document, '1048576', '1048577')")
    ]
  ])("%s is refused untouched", async (_, code, harm) => {
    const made = await storeWithVolume()
    // Worked on as a copy, which shares no connection or log with the store that wrote it.
    const directory = scratch()
    const file = join(directory, "catalog.db")
    cpSync(made.directory, directory, { recursive: true, filter: (path) => !/-(wal|shm)$/.test(path) })
    harm(file)
    const w = workshop(directory)
    const before = [checksum(file), w.files()]
    for (const operation of [cloneVolume({ source: "db", target: "copy" }), deleteVolume({ name: "db" })]) {
      expect(await w.go(operation)).toMatchObject({ outcome: "refused", code, steps: [] })
    }
    await w.close()
    expect([checksum(file), w.files()]).toEqual(before)
  })

  it("that is sound opens again with what it held", async () => {
    const w = workshop((await storeWithVolume()).directory)
    await w.finish(cloneVolume({ source: "db", target: "copy" }))
  })

  it("that is missing beside volumes' files is not made afresh", async () => {
    const { directory, file } = await storeWithVolume()
    rmSync(file)
    expect(await workshop(directory).go(createGroup({ name: "gold" }))).toMatchObject({ code: "CatalogDamaged" })
    expect(existsSync(file)).toBe(false)
  })

  it("is not written once a newer volguard has upgraded it", async () => {
    const { directory, file } = await storeWithVolume()
    const w = workshop(directory)
    await w.finish(createGroup({ name: "before" }))
    execute(file, "PRAGMA user_version = 2")
    expect(await w.go(createGroup({ name: "after" }))).toMatchObject({ code: "CatalogTooNew" })
  })

  it("is not created by a read, a plan or a refusal, and is seen once another creates it", async () => {
    const directory = join(scratch(), "store")
    const w = workshop(directory)
    expect(await w.reads.listDefinitions({})).toEqual([])
    expect(await plan(createVolume({ name: "db", size: "1Mi" }), w)).toMatchObject({ outcome: "planned" })
    expect(await w.go(cloneVolume({ source: "db", target: "copy" }))).toMatchObject({ code: "VolumeNotFound" })
    expect(existsSync(directory)).toBe(false)
    await workshop(directory).finish(createVolume({ name: "db", size: "1Mi" }))
    expect(await w.reads.listDefinitions({})).toMatchObject([{ name: "db" }])
  })

  it("in a place that is no directory gives an error with a remedy", async () => {
    const file = join(scratch(), "file")
    writeFileSync(file, "")
    expect(await workshop(file).go(createGroup({ name: "gold" }))).toMatchObject({
      outcome: "failed",
      code: "CatalogUnusable"
    })
  })

  it("is offered as a layer", async () => {
    const directory = scratch()
    const outcome = await run(createVolume({ name: "db", size: "1Mi" })).pipe(
      Effect.provide(localStoreLayer({ directory })),
      Effect.provide(blockDevicesLayer({ directory: join(directory, "volumes") })),
      Effect.runPromise
    )
    expect(outcome).toMatchObject({ code: "Created" })
  })
})
