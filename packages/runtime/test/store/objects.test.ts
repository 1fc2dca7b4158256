import { volumeStatus } from "@volguard/core"
import {
  createGroup,
  createSnapshot,
  createVolume,
  deleteGroup,
  deleteSnapshot,
  deleteVolume,
  exportVolume,
  type Store
} from "@volguard/runtime"
import { cleanupStore, listStoreLeftovers } from "@volguard/runtime/internal"
import { call, step } from "@volguard/runtime/promise"
import { simulateJournal } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { actionsOf, GI, refusal, scene } from "./scene.js"

describe("creating", () => {
  it("records STORAGE, resumes after any write, and refuses another shape", async () => {
    const create = createVolume({ name: "new", size: "1Gi" })
    for (const made of [1, 2, 3]) {
      const s = scene("clone")
      await s.interrupt(create, made)
      expect(volumeStatus(s.target("new"))).toBe("unfinished")
      await s.finish(create)
      expect(s.target("new")).toMatchObject({
        layers: ["STORAGE"],
        volumes: [{ sizeBytes: GI }],
        replicas: { length: 1 }
      })
      expect(await s.withoutWrites(create)).toMatchObject({ code: "Created" })
      expect(await s.withoutWrites(createVolume({ name: "NEW", size: "2Gi" }))).toMatchObject(refusal("ShapeDiffers"))
    }
  })

  it("refuses a name that is taken, and images on a store without them", async () => {
    const s = scene("clone")
    expect(await s.withoutWrites(createVolume({ name: "db", size: "1Gi" }))).toMatchObject(refusal("TargetExists"))
    expect(await s.withoutWrites(createVolume({ name: "new", image: "a.img" }))).toMatchObject(
      refusal("ImagesUnsupported")
    )
    expect(await s.withoutWrites(exportVolume({ name: "db", path: "a.img" }))).toMatchObject(
      refusal("ImagesUnsupported")
    )
  })

  it("takes a snapshot once, and never takes another's for its own", async () => {
    const s = scene("clone")
    const first = await s.finish(createSnapshot({ source: "db", name: "mine" }))
    expect(await s.withoutWrites(createSnapshot({ source: "DB", name: "MINE" }))).toEqual({ ...first, steps: [] })
    for (const request of [{ name: "snap" }, { name: "mine", properties: { "Aux/a": "1" } }]) {
      expect(await s.withoutWrites(createSnapshot({ source: "db", ...request }))).toMatchObject(
        refusal("SnapshotExists")
      )
    }
    s.admin.editSnapshot("db", "mine", { state: "failed" })
    expect(actionsOf(await s.finish(createSnapshot({ source: "db", name: "mine" })))).toEqual([
      "DeleteSnapshot",
      "CreateSnapshot"
    ])
  })

  it("takes no snapshot of an unfinished or empty volume", async () => {
    const s = scene("restore")
    await s.interrupt(s.copy(), 4)
    s.admin.create("empty", { replicas: 0 })
    expect(await s.withoutWrites(createSnapshot({ source: "copy", name: "s1" }))).toMatchObject(
      refusal("VolumeUnfinished")
    )
    expect(await s.withoutWrites(createSnapshot({ source: "empty", name: "s1" }))).toMatchObject(refusal("NoData"))
  })

  it("makes a group once, and deletes it only when it is empty", async () => {
    const s = scene("clone")
    await s.finish(createGroup({ name: "gold", layers: ["DRBD"] }))
    expect(await s.withoutWrites(createGroup({ name: "GOLD", layers: ["drbd"] }))).toMatchObject({ outcome: "done" })
    expect(await s.withoutWrites(createGroup({ name: "gold" }))).toMatchObject(refusal("GroupExists", "layers"))
    s.admin.create("member", { group: "gold" })
    expect(await s.withoutWrites(deleteGroup({ name: "gold" }))).toMatchObject(refusal("GroupInUse", "member"))
    expect(await s.withoutWrites(deleteGroup({ name: "dfltrscgrp" }))).toMatchObject(refusal("DefaultGroup"))
    s.admin.erase("member")
    expect(actionsOf(await s.finish(deleteGroup({ name: "gold" })))).toEqual(["DeleteGroup"])
  })
})

describe("deleting", () => {
  it.each([
    [true, ["snap", "copy"]],
    [false, ["snap"]]
  ])(
    "names what blocks it and deletes nothing recursively, with dependent copies %s",
    async (dependentCopies, blockers) => {
      const s = scene("restore", { dependentCopies })
      await s.finish(s.copy())
      expect(await s.withoutWrites(deleteVolume({ name: "db" }))).toMatchObject({
        code: "HasSnapshots",
        details: { blockers }
      })
      if (dependentCopies) await s.finish(deleteVolume({ name: "copy" }))
      await s.finish(deleteSnapshot({ source: "db", name: "snap" }))
      await s.finish(deleteVolume({ name: "db" }))
      expect(s.admin.definitions().map(({ name }) => name)).toEqual(dependentCopies ? [] : ["copy"])
      expect(await s.withoutWrites(deleteVolume({ name: "db" }))).toMatchObject({ code: "Deleted" })
    }
  )

  it.each(["clone", "restore"] as const)("spares what an unfinished %s needs, until it has finished", async (kind) => {
    const s = scene(kind)
    if (kind === "clone") s.admin.eraseSnapshot("db", "snap")
    const remove = kind === "clone" ? deleteVolume({ name: "db" }) : deleteSnapshot({ source: "db", name: "snap" })
    await s.interrupt(s.copy(), 1)
    expect(await s.withoutWrites(remove)).toMatchObject({ code: "NeededByCopy", details: { blockers: ["copy"] } })
    await s.finish(s.copy())
    await s.finish(remove)
  })

  it("is pinned to the identity that the caller saw", async () => {
    const s = scene("clone")
    const { id } = s.admin.create("old")
    s.admin.erase("old")
    const reborn = s.admin.create("old")
    expect(await s.withoutWrites(deleteVolume({ name: "old", id }))).toMatchObject(refusal("IdentityChanged"))
    expect(await s.withoutWrites(deleteSnapshot({ source: "db", name: "snap", id }))).toMatchObject(
      refusal("IdentityChanged")
    )
    await s.finish(deleteVolume({ name: "old", id: reborn.id }))
    expect(s.admin.definition("old")).toBeUndefined()
  })

  it("spares a volume that takes the name right after the delete", async () => {
    const s = scene("clone")
    s.admin.create("old")
    const store: Store = {
      ...s.store,
      deleteDefinition: (ref) =>
        Effect.tap(s.store.deleteDefinition(ref), () => void s.admin.create("old", { contents: ["new"] }))
    }
    expect(await step(deleteVolume({ name: "old" }), { store })).toMatchObject({
      outcome: "done",
      steps: { length: 1 }
    })
    expect(s.admin.read("old")).toEqual(["new"])
  })

  it("leaves a volume with a newer marker untouched", async () => {
    const s = scene("clone")
    s.admin.create("newer", { properties: { "Aux/volguard/made/x": '{"format":2}' } })
    expect(await s.withoutWrites(deleteVolume({ name: "newer" }))).toMatchObject(refusal("UnreadableMarker"))
  })

  it.each(["local", "blockstor"] as const)(
    "resumes the removal of an unfinished clone on a store like %s",
    async (flavour) => {
      for (const made of [1, 2]) {
        const s = scene("clone", { flavour })
        await s.interrupt(s.copy(), 3)
        await s.interrupt(deleteVolume({ name: "copy" }), made)
        if (s.admin.definition("copy")) expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("VolumeDeleting"))
        await s.finish(deleteVolume({ name: "copy" }))
        expect([s.snapshotNames(), s.admin.definition("copy")]).toEqual([["snap"], undefined])
      }
    }
  )
})

describe("leftovers", () => {
  it("finds a target whose create reply was lost, with its source gone, and cleanup removes it", async () => {
    const s = scene("restore")
    await s.interrupt(s.copy(), 1)
    s.admin.erase("db")
    expect(await call(listStoreLeftovers, s)).toMatchObject([{ name: "volume/copy", operation: "restore" }])
    expect(await s.go(cleanupStore({ id: "volume/copy" }))).toMatchObject({ code: "Cleaned" })
    expect(s.admin.definitions()).toEqual([])
  })

  it("cleans nothing that is finished, a user's or unknown", async () => {
    const s = scene("clone")
    await s.finish(s.copy())
    expect(await call(listStoreLeftovers, s)).toEqual([])
    for (const id of ["volume/copy", "volume/db", "snapshot/db@snap", "volume/none", "store-lock/COPY", "other"]) {
      expect(await s.withoutWrites(cleanupStore({ id }))).toMatchObject({ code: "NothingToClean" })
    }
  })

  it("cleans an internal snapshot whose target someone removed", async () => {
    const s = scene("clone")
    await s.interrupt(s.copy(), 2)
    s.admin.erase("copy")
    for (const { name } of await call(listStoreLeftovers, s)) await s.finish(cleanupStore({ id: name }))
    expect(s.snapshotNames()).toEqual(["snap"])
  })
})

describe("the journal's lock", () => {
  const key = "store-lock/simulated-linstor/COPY"
  const heldUntil = (expiresAt: number) =>
    simulateJournal({ [key]: { format: 1, holder: "other", operation: "clone", expiresAt } })

  it("makes a runner wait on a store with no conditional write", async () => {
    const s = scene("clone", { flavour: "linstor" })
    const journal = heldUntil(Date.now() + 3_600_000)
    expect(await step(s.copy({ target: "Copy" }), { store: s.store, journal })).toMatchObject({ code: "NameLocked" })
    expect(s.writes).toEqual([])
  })

  it("is listed once it has run out, then taken over and released", async () => {
    const s = scene("clone", { flavour: "linstor" })
    const ports = { store: s.store, journal: heldUntil(0) }
    expect(await call(listStoreLeftovers, ports)).toMatchObject([{ name: "store-lock/COPY" }])
    expect(await step(s.copy(), ports)).toMatchObject({ outcome: "done" })
    expect(ports.journal.records.size).toBe(0)
  })

  it("is removed by cleanup once it has run out", async () => {
    const ports = { store: scene("clone", { flavour: "linstor" }).store, journal: heldUntil(0) }
    await step(cleanupStore({ id: "store-lock/COPY" }), ports)
    expect(ports.journal.records.size).toBe(0)
  })

  it("stops a runner that has lost it before its next write", async () => {
    const s = scene("clone", { flavour: "linstor" })
    const journal = simulateJournal()
    const steal = Effect.flatMap(journal.get(key), (held) =>
      journal.replace(key, held?.version ?? "", held?.value ?? null)
    )
    const store: Store = { ...s.store, createDefinition: (made) => Effect.tap(s.store.createDefinition(made), steal) }
    expect(await step(s.copy(), { store, journal })).toMatchObject({ outcome: "failed", code: "LockLost" })
    expect(s.writes).toEqual(["createDefinition"])
  })
})
