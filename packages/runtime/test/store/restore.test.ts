import type { RestoreVolumeRequest } from "@volguard/core"
import { cloneVolume, deleteSnapshot, restoreVolume, step, Store } from "@volguard/runtime"
import { restoreVolumeDefinitions } from "@volguard/runtime/internal"
import type { SimulatedVolume } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { actionsOf, GI, refusal, scene } from "./scene.js"

const names = { source: "db", snapshot: "snap", target: "copy" }
const restore = (request: Partial<RestoreVolumeRequest> = {}) => restoreVolume({ ...names, ...request })

describe("a restore", () => {
  it("completes a half-built target, and is done only when both replicas are usable", async () => {
    const s = scene("restore", { flavour: "linstor" }, { sizes: ["2Gi"], replicas: 2 })
    await s.interrupt(restore({ replicas: 2 }), 2)
    expect(s.target()).toMatchObject({ volumes: [{ sizeBytes: 2n * GI }], replicas: [] })
    expect(actionsOf(await s.plan(restore({ replicas: 2 })))).toEqual([
      "FillVolumes",
      "UpdateDefinition",
      "UpdateDefinition"
    ])
    await s.interrupt(restore({ replicas: 2 }), 1)
    const { replicas } = s.target()
    s.admin.edit("copy", { replicas: replicas.map((replica, at) => ({ ...replica, usable: at === 0 })) })
    expect(await s.go(restore({ replicas: 2 }))).toMatchObject({ outcome: "waiting", code: "ReplicasNotUsable" })
    s.admin.edit("copy", { replicas })
    await s.finish(restore({ replicas: 2 }))
    expect(await s.withoutWrites(restore({ replicas: 2 }))).toMatchObject({ code: "Restored" })
  })

  it.each([
    ["pending", { outcome: "waiting", code: "SnapshotPending" }],
    ["failed", refusal("SnapshotFailed")],
    ["deleting", refusal("SnapshotDeleting")]
  ] as const)("does not start from a snapshot that is %s", async (state, answer) => {
    const s = scene("restore")
    s.admin.editSnapshot("db", "snap", { state })
    expect(await s.withoutWrites(restore())).toMatchObject(answer)
  })

  it("settles once it is filled, though its snapshot is then deleted", async () => {
    const s = scene("restore")
    await s.interrupt(restore(), 3)
    s.admin.erase("db")
    await s.finish(restore())
    expect(s.admin.read("copy")).toEqual(["data of db/0"])
  })

  it("does not finish empty when its replica is removed after the fill", async () => {
    const s = scene("restore")
    await s.interrupt(restore(), 4)
    s.admin.edit("copy", { data: "none", replicas: [] })
    expect(await s.withoutWrites(restore())).toMatchObject(refusal("DataRemoved"))
  })

  it("waits while the backend fills the target, and refuses once the backend gives up", async () => {
    const s = scene("restore")
    await s.interrupt(restore(), 2)
    s.admin.edit("copy", { data: "filling" })
    expect(await s.withoutWrites(restore())).toMatchObject({ outcome: "waiting", code: "FillRunning" })
    s.admin.edit("copy", { data: "failed" })
    expect(await s.withoutWrites(restore())).toMatchObject(refusal("FillFailed"))
  })

  it("plans only the growth of a copy that is whole, and believes only a size that was read back", async () => {
    const s = scene("restore")
    const larger = restore({ size: "5Gi" })
    await s.interrupt(larger, 4)
    expect(actionsOf(await s.plan(larger))).toEqual(["ResizeVolume", "UpdateDefinition"])
    const volume = { number: 0, sizeBytes: 5n * GI }
    for (const behind of [{ usableBytes: GI }, { pendingGrowth: "interrupted" as const }]) {
      s.admin.edit("copy", { volumes: [{ ...volume, ...behind }] })
      expect(actionsOf(await s.plan(larger))[0]).toBe("ResizeVolume")
    }
    s.admin.edit("copy", { volumes: [{ ...volume, pendingGrowth: "running" }] })
    expect(await s.withoutWrites(larger)).toMatchObject({ outcome: "waiting", code: "GrowthRunning" })
    s.admin.edit("copy", { volumes: [{ ...volume, pendingGrowth: "filesystem" }] })
    expect(await s.finish(larger)).toMatchObject({ details: { filesystemPending: true } })
  })
})

describe("a prepared target", () => {
  const prepared = (volume: SimulatedVolume) => {
    const s = scene("restore", {}, { properties: { "Aux/csi-provisioning-completed-by": "csi", "Aux/a": "1" } })
    s.admin.createGroup("plain", ["STORAGE"])
    s.admin.create("copy", { replicas: 0, ...volume })
    return s
  }

  it.each<SimulatedVolume>([{}, { sizes: [] }, { layers: null, group: "plain" }])(
    "is marked and filled: %j",
    async (volume) => {
      const s = prepared(volume)
      const { id, group } = s.target()
      expect(await s.withoutWrites(restore())).toMatchObject(refusal("TargetExists"))
      await s.finish(restore({ allowPrepared: true }))
      expect(s.target()).toMatchObject({ id, group, properties: { "Aux/a": "1" } })
      expect(s.target().properties).not.toHaveProperty(["Aux/csi-provisioning-completed-by"])
      expect(s.admin.read("copy")).toEqual(["data of db/0"])
    }
  )

  it.each<[string, SimulatedVolume]>([
    ["TargetExists", { replicas: 1 }],
    ["VolumesDiffer", { sizes: ["2Gi"] }],
    ["VolumesDiffer", { sizes: ["1Gi", "1Gi"] }],
    ["LayerMismatch", { layers: ["LUKS", "STORAGE"] }],
    ["LayerMismatch", { layers: null }]
  ])("is refused as %s: %j", async (code, volume) =>
    expect(await prepared(volume).withoutWrites(restore({ allowPrepared: true }))).toMatchObject(refusal(code))
  )

  it("is refused if it is flagged DELETE, or if the store cannot fill one", async () => {
    const s = prepared({})
    s.admin.edit("copy", { deleting: true })
    expect(await s.withoutWrites(restore({ allowPrepared: true }))).toMatchObject(refusal("VolumeDeleting"))
    const other = scene("restore", { flavour: "blockstor" })
    other.admin.create("copy", { replicas: 0 })
    expect(await other.withoutWrites(restore({ allowPrepared: true }))).toMatchObject(refusal("PreparedUnsupported"))
  })

  it("can be made from the snapshot, before or after the restore", async () => {
    const s = scene("restore")
    await s.finish(restoreVolumeDefinitions(names))
    expect(s.target()).toMatchObject({ volumes: [{ sizeBytes: GI }], data: "none" })
    await s.finish(restore({ allowPrepared: true, nodes: ["node-a"] }))
    expect(await s.withoutWrites(restoreVolumeDefinitions(names))).toMatchObject({ code: "Prepared" })
  })
})

describe.each(["local", "linstor", "blockstor"] as const)("replacing on a store like %s", (flavour) => {
  const refresh = restore({ allowReplace: true })
  async function nextNight() {
    const s = scene("restore", { flavour })
    await s.finish(refresh)
    s.admin.write("db", "tonight")
    s.admin.eraseSnapshot("db", "snap")
    s.admin.takeSnapshot("db", "snap")
    return s
  }

  it("resumes after any write, and repeats as done", async () => {
    const calm = await nextNight()
    const { steps } = await calm.finish(refresh)
    for (let made = 0; made < steps.length; made++) {
      const s = await nextNight()
      await s.interrupt(refresh, made)
      await s.finish(refresh)
      expect(s.admin.read("copy")).toEqual(["tonight"])
      s.admin.write("copy", "used by staging")
      expect(await s.withoutWrites(refresh)).toMatchObject({ outcome: "done" })
    }
  })

  it("never deletes what a rival refresh from another snapshot has made meanwhile", async () => {
    const { steps } = await (await nextNight()).finish(refresh)
    for (let after = 1; after <= steps.length; after++) {
      const s = await nextNight()
      s.admin.write("db", "the rival's")
      s.admin.takeSnapshot("db", "other")
      const rival = Effect.provideService(step(restore({ snapshot: "other", allowReplace: true })), Store, s.store)
      let made = 0
      let rivalsId: unknown
      const outcome = await Effect.runPromise(
        step(refresh, {
          onProgress({ type }) {
            if (type === "StepFinished" && ++made === after) rivalsId = Effect.runSync(rival).details?.id
          }
        }).pipe(Effect.provideService(Store, s.store))
      )
      // The rival is itself refused while a target that the fill created has only the server's marker.
      expect(outcome).toMatchObject(rivalsId ? refusal("TargetExists") : { outcome: "done" })
      expect(s.admin.read("copy")).toEqual([rivalsId ? "the rival's" : "tonight"])
      if (flavour !== "blockstor") expect(s.target().id).toBe(rivalsId)
    }
  })

  it("leaves the name absent, and is refused, if the snapshot goes between the delete and the create", async () => {
    const s = await nextNight()
    await s.interrupt(refresh, 1)
    await s.finish(deleteSnapshot({ source: "db", name: "snap" }))
    expect(await s.withoutWrites(refresh)).toMatchObject(refusal("SnapshotNotFound"))
    expect(s.admin.definition("copy")).toBeUndefined()
  })

  it("waits while the old target is being filled", async () => {
    const s = await nextNight()
    s.admin.edit("copy", { data: "filling" })
    expect(await s.withoutWrites(refresh)).toMatchObject({ outcome: "waiting", code: "FillRunning" })
  })

  it("checks the new snapshot and shape before it deletes", async () => {
    const s = await nextNight()
    const answer = (request: Partial<RestoreVolumeRequest>) =>
      s.withoutWrites(restore({ allowReplace: true, ...request }))
    expect(await answer({ snapshot: "missing" })).toMatchObject(refusal("SnapshotNotFound"))
    expect(await answer({ size: "1Mi" })).toMatchObject(refusal("SizeTooSmall"))
    expect(await answer({ group: "gold" })).toMatchObject(refusal("GroupNotFound"))
    s.admin.editSnapshot("db", "snap", { state: "failed" })
    expect(await answer({})).toMatchObject(refusal("SnapshotFailed"))
  })

  it("spares a target that is in use or has a snapshot", async () => {
    const s = await nextNight()
    s.admin.takeSnapshot("copy", "keep")
    expect(await s.withoutWrites(refresh)).toMatchObject(refusal("HasSnapshots", "keep"))
    s.admin.edit("copy", { replicas: [{ node: "node-a", usable: true, inUse: true }] })
    expect(await s.withoutWrites(refresh)).toMatchObject(refusal("VolumeInUse", "node-a"))
  })

  it("spares whatever no restore of ours made", async () => {
    const s = await nextNight()
    s.admin.create("theirs")
    await s.finish(cloneVolume({ source: "db", target: "cloned" }))
    for (const target of ["theirs", "cloned"]) {
      expect(await s.withoutWrites(restore({ allowReplace: true, target }))).toMatchObject(refusal("TargetExists"))
    }
  })
})

it("never replaces a target that the caller prepared", async () => {
  const s = scene("restore")
  s.admin.create("copy", { replicas: 0 })
  s.admin.takeSnapshot("db", "later")
  await s.finish(restore({ allowPrepared: true }))
  expect(await s.withoutWrites(restore({ snapshot: "later", allowReplace: true }))).toMatchObject(
    refusal("TargetExists")
  )
})
