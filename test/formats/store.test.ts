// fixtures/store-1 was written by the first release, and every later one must open it. Never write it afresh: a new
// format gets a new folder beside it.
import { cpSync, readFileSync } from "node:fs"
import { basename, join } from "node:path"
import { volumeStatus } from "@volguard/core"
import { withoutMarkers } from "@volguard/core/internal"
import {
  cloneVolume,
  createGroup,
  createSnapshot,
  createVolume,
  deleteSnapshot,
  deleteVolume,
  restoreVolume
} from "@volguard/runtime"
import { listStoreLeftovers } from "@volguard/runtime/internal"
import { call, promised } from "@volguard/runtime/promise"
import { describe, expect, it } from "vitest"
import { checksum, scratch, workshop, type Workshop } from "../../packages/local/test/workshop.js"
import { repoRoot } from "../support/bundle.js"

/** What `db` held at its nth moment. It was overwritten after each snapshot. */
const moment = (nth: number): Buffer => Buffer.from(Array.from({ length: 4096 }, (_, at) => (at * nth) % 251))

const PROPERTIES = { "Aux/team": "shop", "Aux/old": "x", "Aux/ns/a": "y" }

const FINISHED = [
  createGroup({ name: "Gold", layers: ["STORAGE"], properties: { "Aux/tier": "1" } }),
  createVolume({ name: "db", image: "db.img", properties: { set: PROPERTIES } }),
  createSnapshot({ source: "db", name: "nightly", properties: { "Aux/keep": "7" } }),
  cloneVolume({
    source: "db",
    target: "Copy",
    group: "Gold",
    size: "8Ki",
    properties: { set: { "Aux/role": "test" }, delete: ["Aux/old"], deleteNamespaces: ["Aux/ns"] }
  }),
  restoreVolume({ source: "db", snapshot: "nightly", target: "staging" })
]

function openCopy(): Workshop & { readonly directory: string } {
  const directory = join(scratch(), "moved here")
  cpSync(join(repoRoot, "test/formats/fixtures/store-1"), directory, { recursive: true })
  return { ...workshop(directory, { node: "another-host" }), directory }
}

const bytesOf = async (w: Workshop, name: string): Promise<Buffer> => readFileSync(await w.pathOf(name))

describe("a store of format 1, in another folder on another host", () => {
  it("holds its volumes and their bytes", async () => {
    const w = openCopy()
    const rows = (await w.reads.listDefinitions({})).map((found) => [
      found.name,
      volumeStatus(found),
      found.group,
      found.layers,
      found.volumes.map(({ sizeBytes }) => sizeBytes),
      found.replicas.map(({ node }) => node),
      withoutMarkers(found.properties)
    ])
    expect(rows).toEqual([
      ["Copy", "ready", "Gold", ["STORAGE"], [8192n], ["another-host"], { "Aux/team": "shop", "Aux/role": "test" }],
      ["db", "ready", "DfltRscGrp", ["STORAGE"], [4096n], ["another-host"], PROPERTIES],
      ["half", "unfinished", "DfltRscGrp", ["STORAGE"], [4096n], [], PROPERTIES],
      ["mid_fill", "unfinished", "DfltRscGrp", ["STORAGE"], [4096n], [], PROPERTIES],
      ["staging", "ready", "DfltRscGrp", ["STORAGE"], [4096n], ["another-host"], PROPERTIES]
    ])
    expect(await bytesOf(w, "db")).toEqual(moment(5))
    expect(await bytesOf(w, "copy")).toEqual(Buffer.concat([moment(2), Buffer.alloc(4096)]))
    expect(await bytesOf(w, "staging")).toEqual(moment(1))
  })

  it("holds its snapshot, group, journal record and settings", async () => {
    const w = openCopy()
    const admin = promised(w.store.admin)
    expect(await w.reads.getSnapshot("db", "nightly")).toMatchObject({
      state: "ready",
      properties: { "Aux/keep": "7" },
      sourceProperties: PROPERTIES
    })
    await w.finish(restoreVolume({ source: "db", snapshot: "nightly", target: "again" }))
    expect(await bytesOf(w, "again")).toEqual(moment(1))
    expect(await w.reads.listGroups({})).toMatchObject([
      { name: "DfltRscGrp" },
      { name: "Gold", layers: ["STORAGE"], properties: { "Aux/tier": "1" } }
    ])
    expect(await promised(w.store.journal).list("app/")).toMatchObject([
      { key: "app/récord", value: { format: 1, items: ["a", 2, null] } }
    ])
    expect(await admin.getControllerProperties()).toEqual({ "Aux/site": "north" })
    expect(await admin.listKeyValues()).toEqual([{ name: "Backups", properties: { last: "monday" } }])
    expect(await admin.getPassphraseState()).toBe("locked")
    await admin.enterPassphrase("not a secret")
    expect(await admin.getPassphraseState()).toBe("unlocked")
  })

  it("repeats its finished operations with no write", async () => {
    const w = openCopy()
    const state = () => [checksum(join(w.directory, "catalog.db")), w.files()]
    const before = state()
    for (const operation of FINISHED) expect(await w.finish(operation)).toMatchObject({ steps: [] })
    await w.close()
    expect(state()).toEqual(before)
  })

  it("finishes its unfinished clones from the snapshots that they took, and leaves nothing stray", async () => {
    const w = openCopy()
    expect(await call(listStoreLeftovers, w)).toMatchObject([{ name: "volume/half" }, { name: "volume/mid_fill" }])
    // One stopped before its fill, and one just after its snapshot had handed its file over.
    for (const target of ["half", "mid_fill"]) await w.finish(cloneVolume({ source: "db", target }))
    expect(await bytesOf(w, "half")).toEqual(moment(3))
    expect(await bytesOf(w, "mid_fill")).toEqual(moment(4))
    expect(await call(listStoreLeftovers, w)).toEqual([])
    await w.finish(deleteSnapshot({ source: "db", name: "nightly" }))
    for (const name of ["copy", "staging", "half", "mid_fill"]) await w.finish(deleteVolume({ name }))
    expect(w.files()).toEqual([basename(await w.pathOf("db"))])
  })
})
