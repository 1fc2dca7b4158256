import { internalSnapshotName } from "@volguard/core"
import { deleteSnapshot, deleteVolume, restoreVolume, type Store } from "@volguard/runtime"
import { listStoreLeftovers, resumeCopy } from "@volguard/runtime/internal"
import { call, step } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { actionsOf, GI, refusal, scene } from "./scene.js"

const INTERNAL = internalSnapshotName("copy")
const AFTER_SNAPSHOT = 2
const AFTER_FILL = 4
const AFTER_COPIED = 5

describe("a clone's internal snapshot", () => {
  it("is reused by a retry, so that the clone stays one point in time", async () => {
    const s = scene("clone")
    await s.interrupt(s.copy(), AFTER_SNAPSHOT)
    s.admin.write("db", "written later")
    await s.finish(s.copy())
    expect(s.admin.read("copy")).toEqual(["data of db/0"])
  })

  it.each([
    ["grown", AFTER_SNAPSHOT, [2n * GI]],
    ["gained a volume", AFTER_SNAPSHOT, [GI, GI]],
    ["grown", AFTER_FILL, [2n * GI]]
  ])("is stale once the source has %s after %i writes, and goes with the target", async (_, made, sizes) => {
    const s = scene("clone")
    await s.interrupt(s.copy(), made)
    const volumes = sizes.map((sizeBytes, number) => ({ number, sizeBytes }))
    s.admin.edit("db", { volumes })
    expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("StaleSnapshot"))
    await s.finish(deleteVolume({ name: "copy" }))
    expect(s.snapshotNames()).toEqual(["snap"])
    await s.finish(s.copy())
    expect(s.target().volumes).toEqual(volumes)
  })

  it.each([AFTER_COPIED, AFTER_COPIED + 1])("is neither judged nor taken again after %i writes", async (made) => {
    const s = scene("clone")
    await s.interrupt(s.copy(), made)
    s.admin.edit("db", { volumes: [{ number: 0, sizeBytes: 2n * GI }] })
    expect(actionsOf(await s.finish(s.copy()))).not.toContain("CreateSnapshot")
    expect(s.target().volumes).toEqual([{ number: 0, sizeBytes: GI }])
  })

  it("is never a user's snapshot of the same name, which is neither used nor deleted", async () => {
    const s = scene("clone")
    s.admin.takeSnapshot("db", INTERNAL.toUpperCase())
    expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("SnapshotNameTaken"))

    const begun = scene("clone")
    await begun.interrupt(begun.copy(), 1)
    begun.admin.takeSnapshot("db", INTERNAL)
    expect(await begun.withoutWrites(begun.copy())).toMatchObject(refusal("SnapshotNameTaken"))
    await begun.finish(deleteVolume({ name: "copy" }))
    expect(begun.snapshotNames()).toContain(INTERNAL)
  })

  it("is taken afresh if it belongs to an earlier target that someone removed", async () => {
    const s = scene("clone")
    await s.interrupt(s.copy(), AFTER_SNAPSHOT)
    s.admin.erase("copy")
    s.admin.write("db", "written later")
    await s.finish(s.copy())
    expect(s.admin.read("copy")).toEqual(["written later"])
  })

  it("is awaited while pending, and taken afresh once it has failed", async () => {
    const s = scene("clone")
    await s.interrupt(s.copy(), AFTER_SNAPSHOT)
    s.admin.editSnapshot("db", INTERNAL, { state: "pending" })
    expect(await s.withoutWrites(s.copy())).toMatchObject({ outcome: "waiting", code: "SnapshotPending" })
    s.admin.editSnapshot("db", INTERNAL, { state: "failed" })
    expect(actionsOf(await s.finish(s.copy())).slice(0, 2)).toEqual(["DeleteSnapshot", "CreateSnapshot"])
  })

  it("is not taken over and over on a backend whose snapshots always fail", async () => {
    const s = scene("clone")
    const store: Store = {
      ...s.store,
      createSnapshot: (...args) =>
        Effect.tap(s.store.createSnapshot(...args), () => s.admin.editSnapshot("db", INTERNAL, { state: "failed" }))
    }
    expect(await step(s.copy(), { store })).toMatchObject({ ...refusal("SnapshotFailed"), steps: { length: 2 } })
  })

  it("can be neither restored nor deleted from under its clone", async () => {
    const s = scene("clone")
    await s.interrupt(s.copy(), AFTER_SNAPSHOT)
    const restore = restoreVolume({ source: "db", snapshot: INTERNAL, target: "other" })
    expect(await s.withoutWrites(restore)).toMatchObject(refusal("InternalSnapshot"))
    expect(await s.withoutWrites(deleteSnapshot({ source: "db", name: INTERNAL }))).toMatchObject(
      refusal("NeededByCopy", '"copy"')
    )
  })

  it("is what proves a fill: an empty replica that someone placed is not taken for the data", async () => {
    const s = scene("clone", { flavour: "linstor" })
    await s.interrupt(s.copy(), 1)
    s.admin.edit("copy", { data: "present", replicas: [{ node: "node-a", usable: true, inUse: false }] })
    expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("FillUnproven"))
  })

  it("is deleted and taken afresh when it came first and has no target", async () => {
    const s = scene("clone", { flavour: "blockstor" })
    await s.interrupt(s.copy(), 1)
    expect(await call(listStoreLeftovers, s)).toMatchObject([{ name: `snapshot/db@${INTERNAL}` }])
    s.admin.write("db", "written later")
    await s.finish(s.copy())
    expect(s.admin.read("copy")).toEqual(["written later"])
  })

  it.each([{ flavour: "blockstor" as const }, { dependentCopies: true }])(
    "stays, listed, until the clone goes: %j",
    async (options) => {
      const s = scene("clone", options)
      await s.finish(s.copy())
      expect(await call(listStoreLeftovers, s)).toMatchObject([
        { message: expect.stringContaining("is kept") as string }
      ])
      expect(await s.withoutWrites(deleteSnapshot({ source: "db", name: INTERNAL }))).toMatchObject(
        refusal("HasDependents")
      )
      await s.finish(deleteVolume({ name: "copy" }))
      expect(s.snapshotNames()).toEqual(["snap"])
    }
  )
})

describe("a clone's source", () => {
  it.each(["local", "blockstor"] as const)(
    "takes any valid stack if it has no volumes, on a store like %s",
    async (flavour) => {
      const s = scene("clone", { flavour }, { sizes: [], properties: { "Aux/a": "1" } })
      expect(await s.withoutWrites(s.copy({ group: "gold" }))).toMatchObject(refusal("GroupNotFound"))
      expect(await s.withoutWrites(s.copy({ layers: ["NVME"] }))).toMatchObject(refusal("LayerUnsupported", "NVME"))
      expect(await s.withoutWrites(s.copy({ replicas: 1 }))).toMatchObject(refusal("NoVolumes"))
      await s.finish(s.copy({ layers: ["DRBD", "LUKS"] }))
      expect(s.target()).toMatchObject({
        layers: ["DRBD", "LUKS", "STORAGE"],
        volumes: [],
        properties: { "Aux/a": "1" }
      })
    }
  )

  it("needs the key for LUKS even with no volumes", async () => {
    const s = scene("clone", { hasKey: false }, { sizes: [] })
    expect(await s.withoutWrites(s.copy({ layers: ["LUKS"] }))).toMatchObject(refusal("KeyUnavailable"))
  })

  it("gives its volumes and no replica if it was never placed, unless it gets data meanwhile", async () => {
    const s = scene("clone", {}, { replicas: 0 })
    await s.finish(s.copy())
    expect(s.target()).toMatchObject({ volumes: [{ sizeBytes: GI }], replicas: [] })
    await s.interrupt(s.copy({ target: "late" }), 1)
    s.admin.edit("db", { data: "present" })
    expect(await s.withoutWrites(s.copy({ target: "late" }))).toMatchObject(refusal("SourceChanged"))
  })

  it("must exist, and be whole, usable and not on its way out", async () => {
    const s = scene("clone")
    const answer = (source: string) => s.withoutWrites(s.copy({ source, target: "next" }))
    expect(await answer("nothing")).toMatchObject(refusal("VolumeNotFound"))
    await s.interrupt(s.copy(), AFTER_COPIED)
    expect(await answer("copy")).toMatchObject(refusal("VolumeUnfinished"))
    s.admin.edit("db", { replicas: [{ node: "node-a", usable: false, inUse: false }] })
    expect(await answer("db")).toMatchObject({ outcome: "waiting", code: "NoUsableReplica" })
    s.admin.edit("db", { volumes: [{ number: 0, sizeBytes: GI, pendingGrowth: "interrupted" }] })
    expect(await answer("db")).toMatchObject(refusal("GrowthInterrupted"))
    s.admin.edit("db", { deleting: true })
    expect(await answer("db")).toMatchObject(refusal("VolumeDeleting"))
  })
})

describe("resuming from a marker", () => {
  it("never starts a copy", async () => {
    const s = scene("clone")
    expect(await s.withoutWrites(resumeCopy({ target: "copy" }))).toMatchObject({ code: "NothingToResume" })
  })

  it("needs the request where the fill overwrites the caller's edits", async () => {
    const s = scene("clone", { flavour: "linstor" })
    const request = { properties: { set: { "Aux/a": "1" } } }
    await s.interrupt(s.copy(request), AFTER_FILL)
    expect(await s.withoutWrites(resumeCopy({ target: "copy" }))).toMatchObject(refusal("RequestNeeded"))
    await s.finish(s.copy(request))
  })
})
