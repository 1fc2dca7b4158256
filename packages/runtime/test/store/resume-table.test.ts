import { volumeStatus } from "@volguard/core"
import { withoutMarkers } from "@volguard/core/internal"
import { cloneVolume, createSnapshot, createVolume, restoreVolume } from "@volguard/runtime"
import { resumeCopy } from "@volguard/runtime/internal"
import { describe, expect, it } from "vitest"
import { actionsOf, GI, refusal, scene, type CopyOptions, type Kind } from "./scene.js"

const cases = (["local", "linstor", "blockstor"] as const).flatMap((flavour) =>
  (["clone", "restore"] as const).map((kind: Kind) => ({ flavour, kind }))
)

describe.each(cases)("a $kind on a store like $flavour", ({ kind, flavour }) => {
  const open = (volume: Parameters<typeof scene>[2] = {}) => scene(kind, { flavour }, volume)
  /** The writes that it takes until the target carries our marker. */
  const toMark = flavour !== "blockstor" ? 1 : kind === "clone" ? 3 : 2
  const keptSnapshots = flavour === "blockstor" && kind === "clone" ? 2 : 1

  describe("finds under its target's name", () => {
    it("nothing, and starts", async () => {
      const s = open({ sizes: ["1Gi", "2Gi"] })
      await s.finish(s.copy())
      expect(s.admin.read("copy")).toEqual(["data of db/0", "data of db/1"])
      expect(s.target().volumes.map(({ sizeBytes }) => sizeBytes)).toEqual([GI, 2n * GI])
      expect(s.snapshotNames()).toHaveLength(keptSnapshots)
    })

    it("its own unfinished target after any write, and does only what is missing", async () => {
      const request = { size: "2Gi", replicas: 2, properties: { set: { "Aux/a": "new" }, delete: ["Aux/b"] } }
      const properties = { "Aux/a": "old", "Aux/b": "old", "Aux/c": "old" }
      const calm = open({ properties })
      const whole = actionsOf(await calm.finish(calm.copy(request)))
      for (let made = toMark; made < whole.length; made++) {
        const s = open({ properties })
        await s.interrupt(s.copy(request), made)
        expect(volumeStatus(s.target())).toBe("unfinished")
        expect(actionsOf(await s.finish(s.copy(request)))).toEqual(whole.slice(made))
        expect(s.admin.read("copy")).toEqual(["data of db/0"])
        expect(s.target()).toMatchObject({ volumes: [{ sizeBytes: 2n * GI }], replicas: { length: 2 } })
        expect(withoutMarkers(s.target().properties)).toEqual({ "Aux/a": "new", "Aux/c": "old" })
        expect(s.snapshotNames()).toHaveLength(keptSnapshots)
      }
    })

    it("its own finished target, and is done in two reads though the source has grown, gained a volume or gone", async () => {
      const s = open()
      const first = await s.finish(s.copy())
      const grown = { number: 0, sizeBytes: 5n * GI }
      const changes = [
        () => s.admin.edit("db", { volumes: [grown] }),
        () => s.admin.edit("db", { volumes: [grown, { number: 1, sizeBytes: GI }] }),
        () => s.admin.erase("db")
      ]
      for (const change of changes) {
        change()
        const before = s.reads.length
        expect(await s.withoutWrites(s.copy())).toEqual({ ...first, steps: [] })
        expect(s.reads.length - before).toBe(2)
      }
    })

    it("a volume with no marker, even an empty one, and refuses", async () => {
      const s = open()
      s.admin.create("copy", { contents: ["data of db/0"] })
      s.admin.create("empty", { sizes: [] })
      expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("TargetExists", "outside volguard"))
      expect(await s.withoutWrites(s.copy({ target: "empty" }))).toMatchObject(refusal("TargetExists"))
    })

    it("another operation's target, and refuses", async () => {
      const s = open()
      s.admin.create("other")
      s.admin.takeSnapshot("other", "snap")
      s.admin.takeSnapshot("db", "later")
      await s.finish(cloneVolume({ source: "other", target: "t1" }))
      await s.finish(restoreVolume({ source: "other", snapshot: "snap", target: "t2" }))
      await s.finish(restoreVolume({ source: "db", snapshot: "later", target: "t3" }))
      await s.finish(createVolume({ name: "t4", size: "1Gi" }))
      for (const target of ["t1", "t2", "t3", "t4"]) {
        expect(await s.withoutWrites(s.copy({ target }))).toMatchObject(refusal("TargetExists", "another operation"))
      }
    })

    describe.each(["unfinished", "finished"])("its own %s target", (state) => {
      const begun = async (request: CopyOptions = {}) => {
        const s = open()
        s.admin.createGroup("gold")
        await (state === "finished" ? s.finish(s.copy(request)) : s.interrupt(s.copy(request), toMark))
        return s
      }

      it("flagged DELETE, and refuses", async () => {
        const s = await begun()
        s.admin.edit("copy", { deleting: true })
        expect(await s.withoutWrites(s.copy())).toMatchObject({ ...refusal("VolumeDeleting"), canClear: true })
      })

      it.each<[string, CopyOptions]>([
        ["group", { group: "gold" }],
        ["layers", { layers: ["DRBD", "STORAGE"] }],
        ["size", { size: "2Gi" }],
        ["replicas", { replicas: 2 }],
        ["nodes", { nodes: ["node-a"] }],
        ["properties", { properties: { delete: ["Aux/a"] } }]
      ])("begun with another %s, and refuses, naming it", async (field, request) => {
        const s = await begun()
        const outcome = await s.withoutWrites(s.copy(request))
        expect(outcome).toMatchObject({ ...refusal("ShapeDiffers", field), details: { fields: [field] } })
      })

      it("and refuses a retry that drops part of the request", async () => {
        const s = await begun({ group: "gold", size: "2Gi" })
        expect(await s.withoutWrites(s.copy())).toMatchObject({ details: { fields: ["group", "size"] } })
      })

      it("and takes a retry in another case, or with the defaults spelled out, as the same", async () => {
        const s = await begun()
        const names = { source: "DB", snapshot: "SNAP", target: "COPY" }
        await s.finish(s.copy({ ...names, group: "dfltrscgrp", layers: ["storage"], size: "1024Mi", replicas: 1 }))
        expect(s.admin.definitions().map(({ name }) => name)).toEqual(["copy", "db"])
        expect(s.admin.read("copy")).toEqual(["data of db/0"])
      })

      it("whose source or snapshot was deleted and made again, and refuses", async () => {
        const s = await begun()
        s.admin.erase("db")
        s.admin.create("db")
        s.admin.takeSnapshot("db", "snap")
        expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("SourceReplaced"))
      })

      it("and can be carried on from its marker alone", async () => {
        const s = await begun({ size: "2Gi", replicas: 2 })
        await s.finish(resumeCopy({ target: "copy" }))
        expect(s.admin.read("copy")).toEqual(["data of db/0"])
        await s.withoutWrites(s.copy({ size: "2Gi", replicas: 2 }))
      })
    })
  })

  describe("layers", () => {
    it("refuses LUKS added and LUKS dropped, and copies LUKS to LUKS", async () => {
      const plain = open()
      const added = await plain.withoutWrites(plain.copy({ layers: ["LUKS", "STORAGE"] }))
      expect(added).toMatchObject(refusal("LayerMismatch", "adding LUKS would format over"))
      const s = open({ layers: ["LUKS", "STORAGE"] })
      expect(await s.withoutWrites(s.copy({ layers: ["STORAGE"] }))).toMatchObject(
        refusal("LayerMismatch", "dropping LUKS")
      )
      await s.finish(s.copy({ layers: ["luks", "storage"] }))
      expect(s.admin.read("copy")).toEqual(["data of db/0"])
    })

    it("takes an unrecorded stack as DRBD,STORAGE", async () => {
      const s = open({ layers: null })
      expect(await s.withoutWrites(s.copy({ layers: ["STORAGE"] }))).toMatchObject(
        refusal("LayerMismatch", "dropping DRBD")
      )
      await s.finish(s.copy({ layers: ["DRBD", "STORAGE"] }))
      expect(s.admin.read("copy")).toEqual(["data of db/0"])
    })

    it("needs the key for LUKS", async () => {
      const s = scene(kind, { flavour, hasKey: false }, { layers: ["LUKS", "STORAGE"] })
      expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("KeyUnavailable"))
    })
  })

  it("needs a named group to exist", async () => {
    const s = open()
    expect(await s.withoutWrites(s.copy({ group: "gold" }))).toMatchObject(refusal("GroupNotFound"))
    s.admin.createGroup("Gold")
    await s.finish(s.copy({ group: "gold" }))
    expect(s.target().group).toBe("Gold")
  })

  it("refuses a smaller size, one size for two volumes, and replicas that it has no nodes for", async () => {
    const s = open()
    expect(await s.withoutWrites(s.copy({ size: "512Mi" }))).toMatchObject(refusal("SizeTooSmall"))
    expect(await s.withoutWrites(s.copy({ replicas: 4 }))).toMatchObject(refusal("TooFewNodes"))
    expect(await s.withoutWrites(s.copy({ nodes: ["node-z"] }))).toMatchObject(refusal("NodeNotFound"))
    expect(await s.withoutWrites(s.copy({ nodes: ["node-b"] }))).toMatchObject(refusal("NodeLacksData"))
    await s.finish(s.copy({ nodes: ["NODE-C"], replicas: 2 }))
    expect(s.target().replicas.map(({ node }) => node)).toEqual(["node-a", "node-c"])
    const two = open({ sizes: ["1Gi", "1Gi"] })
    expect(await two.withoutWrites(two.copy({ size: "2Gi" }))).toMatchObject(refusal("SizeAmbiguous"))
  })

  it("keeps as many replicas as its source has", async () => {
    const s = open({ replicas: 3 })
    await s.finish(s.copy())
    expect(s.target().replicas).toHaveLength(3)
  })

  it("inherits no marker, so that a copy of a copy can go back under the first one's name", async () => {
    const s = open()
    const copyOf = async (source: string, target: string) => {
      await s.finish(createSnapshot({ source, name: "snap" }))
      await s.finish(s.copy({ source, target }))
    }
    await s.finish(s.copy())
    await copyOf("copy", "second")
    s.admin.erase("copy")
    await copyOf("second", "copy")
    expect(Object.keys(s.target().properties)).toHaveLength(1)
    expect(s.admin.read("copy")).toEqual(["data of db/0"])
  })

  it("does not take a stranger's volume that inherited its marker for its own", async () => {
    const s = open()
    await s.finish(s.copy())
    const { properties } = s.target()
    s.admin.erase("copy")
    s.admin.create("copy", { properties })
    expect(await s.withoutWrites(s.copy())).toMatchObject(refusal("TargetExists", "outside volguard"))
  })

  it("plans with no write the steps that it then takes", async () => {
    const s = open()
    const planned = await s.plan(s.copy({ size: "2Gi", replicas: 2 }))
    expect(s.writes).toEqual([])
    const { steps } = await s.finish(s.copy({ size: "2Gi", replicas: 2 }))
    expect(planned).toMatchObject({
      outcome: "planned",
      steps: flavour === "blockstor" ? steps.slice(0, toMark - 1) : steps
    })
  })

  it.each<object>([
    { target: "DB" },
    { target: "a/b" },
    { size: "10gb" },
    { replicas: 0 },
    { replicas: 1, nodes: ["node-a", "node-b"] },
    { properties: { set: { "Aux/volguard/made/x": "y" } } },
    { layer: ["STORAGE"] }
  ])("refuses the malformed %j with no I/O", async (request) => {
    const s = open()
    expect(await s.withoutWrites(s.copy(request))).toMatchObject({ outcome: "refused", malformed: true })
    expect(s.reads).toEqual([])
  })
})
