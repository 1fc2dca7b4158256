import { kinds, type ClaimFillRequest } from "@volguard/core"
import { cloneClaim, restoreClaim } from "@volguard/runtime"
import { cleanupClaimFill, listClaimFillLeftovers } from "@volguard/runtime/internal"
import { call } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { BACKUP, contentOf, nightly } from "../explore/rebuild/world.js"
import { actions, namespace, simulation, type Simulation } from "./simulated.js"

const late = manifests.storageClass("late", { volumeBindingMode: "WaitForFirstConsumer" })
const start = (): Simulation => simulation({ set: { replicas: 0 }, objects: [late, manifests.claim("source")] })

const OPERATIONS = [
  {
    operation: "clone",
    fill: cloneClaim,
    source: "source",
    kind: kinds.PersistentVolumeClaim,
    remake: manifests.claim("source")
  },
  { operation: "restore", fill: restoreClaim, source: "nightly", kind: kinds.VolumeSnapshot, remake: nightly() }
]

describe.each(OPERATIONS)("a claim $operation", ({ operation, fill, source, kind, remake }) => {
  const request = (world: Simulation, changes: Partial<ClaimFillRequest> = {}) =>
    world.perform(fill({ namespace, source, target: "copy", storageClass: "standard", ...changes }))
  const cleanUp = (world: Simulation) => world.perform(cleanupClaimFill({ namespace, id: "pvc/copy" }))
  const leftovers = ({ k8s }: Simulation) => call(listClaimFillLeftovers({ namespace }), { cluster: k8s.cluster })
  const removeSource = ({ admin }: Simulation) => admin.erase(admin.get(kind, source))

  it("is final: its repeat takes two reads, even with the source gone", async () => {
    const world = start()
    expect(actions(await request(world))).toEqual(["CreateClaim", "RecordFinished"])
    removeSource(world)
    const before = world.k8s.requests.length
    expect(await request(world)).toMatchObject({ outcome: "done", steps: [] })
    expect(world.k8s.requests.length - before).toBe(2)
    expect(await leftovers(world)).toEqual([])
    expect(await cleanUp(world)).toMatchObject({ code: "NothingToClean", steps: [] })
  })

  it("is cleaned up with an answer that says what became of the claim", async () => {
    const world = start()
    await request(world, { storageClass: "late" })
    expect(await cleanUp(world)).toMatchObject({ code: "CleanedUp", message: expect.stringContaining("deleted") })
    expect(await cleanUp(world)).toMatchObject({ code: "NothingToClean" })
  })

  it("is refused once the source's name means another object", async () => {
    const world = start()
    await request(world)
    removeSource(world)
    world.admin.create(remake)
    expect(await request(world)).toMatchObject({ code: "SourceReplaced", steps: [] })
  })

  it.each([
    ["SmallerThanSource", { size: "512Mi" }],
    ["SourceMissing", { source: "typo" }],
    ["StorageClassMissing", { storageClass: "typo" }],
    ["ClaimExists", { target: "taken" }],
    ["InvalidRequest", { storageClassName: "late" } as object],
    ["InvalidSize", { size: "10gb" }],
    ["InvalidClaimFill", { accessModes: ["RWO"] }]
  ])("answers %s before any write", async (code, changes) => {
    const world = start()
    world.admin.create(manifests.claim("taken"))
    expect(await request(world, changes)).toMatchObject({ outcome: "refused", code, steps: [] })
  })

  it.each([{ size: "3Gi" }, { storageClass: "late" }, { accessModes: ["ReadWriteMany"] }])(
    "is not resumed with %j",
    async (changes) => {
      const world = start()
      await request(world, { size: "2Gi" })
      expect(await request(world, { size: "2Gi", ...changes })).toMatchObject({ code: "ClaimShapeDiffers", steps: [] })
      expect(await request(world, { size: "2048Mi" })).toMatchObject({ outcome: "done" })
    }
  )

  it("does not take a claim made from a copy of its manifest for its own", async () => {
    const world = start()
    await request(world)
    const made = world.admin.claim("copy")
    world.admin.erase(made)
    world.admin.create(
      manifests.claim("copy", {
        metadata: { annotations: made?.metadata.annotations },
        spec: { dataSource: made?.spec.dataSource }
      })
    )
    expect(await request(world)).toMatchObject({ code: "ClaimExists" })
  })

  it("refuses a marker of a newer format, and a target that is being deleted", async () => {
    const world = start()
    await request(world)
    const { admin } = world
    admin.delete(admin.patch(admin.claim("copy"), { metadata: { finalizers: ["test/hold"] } }))
    expect(await request(world)).toMatchObject({ code: "ClaimBeingDeleted" })
    admin.patch(admin.claim("copy"), { metadata: { annotations: { "volguard/fill": '{"format":2}' } } })
    expect(await request(world)).toMatchObject({ code: "UnreadableMarker" })
  })

  it("is not done on a free volume that the binder picked, nor on one that is too small", async () => {
    const world = start()
    world.admin.create(manifests.volume("spare"))
    expect(await request(world)).toMatchObject({ code: "ClaimNotFilled" })
    expect(actions(await cleanUp(world))).toEqual(["RemoveMarker"])

    const grown = { target: "grown", storageClass: "late", size: "5Gi" }
    await request(world, grown)
    world.admin.create(manifests.pod("user", ["grown"]))
    world.k8s.actors.settle()
    world.k8s.actors.switchOff("binder")
    world.admin.patch(world.admin.claim("grown"), { status: { capacity: { storage: "1Gi" } } })
    expect(await request(world, grown)).toMatchObject({ code: "ClaimTooSmall" })
  })

  it("waits for the first pod on a WaitForFirstConsumer class; cleanup then spares what that pod may have written", async () => {
    const world = start()
    expect(await request(world, { storageClass: "late" })).toMatchObject({
      outcome: "waiting",
      code: "AwaitingFirstPod"
    })
    world.admin.create(manifests.pod("user", ["copy"]))
    expect(actions(await cleanUp(world))).toEqual(["RecordFinished"])
    expect(await request(world, { storageClass: "late" })).toMatchObject({ outcome: "done", steps: [] })
  })

  it("is found by leftovers with its source gone, and removed by cleanup", async () => {
    const world = start()
    await request(world, { storageClass: "late" })
    removeSource(world)
    expect(await request(world, { storageClass: "late" })).toMatchObject({ code: "SourceMissing" })
    expect(await leftovers(world)).toMatchObject([{ name: "pvc/copy", operation }])
    expect(actions(await cleanUp(world))).toEqual(["DeleteClaim"])
    expect(world.admin.claim("copy")).toBeUndefined()
  })
})

describe("the size and shape of a filled claim", () => {
  const restore = (world: Simulation, changes: Partial<ClaimFillRequest>) =>
    world.perform(restoreClaim({ namespace, source: "other", target: "copy", storageClass: "standard", ...changes }))

  it("are the source claim's, at the capacity that its provider rounded up to", async () => {
    const coarse = manifests.storageClass("coarse", { parameters: { roundUpTo: "4Gi" } })
    const shape = { storageClassName: "coarse", volumeMode: "Block", accessModes: ["ReadWriteMany"] }
    const world = simulation({ objects: [coarse, manifests.claim("source", { spec: shape })] })
    expect(await world.perform(cloneClaim({ namespace, source: "source", target: "copy" }))).toMatchObject({
      code: "Cloned"
    })
    expect(world.admin.claim("copy")?.spec).toMatchObject({ ...shape, resources: { requests: { storage: "4Gi" } } })
  })

  it("are not guessed while the snapshot is unready, or reports no size", async () => {
    const world = start()
    const snapshot = world.admin.create(nightly("other", { status: { readyToUse: false, restoreSize: null } }))
    expect(await restore(world, {})).toMatchObject({ outcome: "waiting", code: "SourceNotReady", steps: [] })
    world.admin.patch(snapshot, { status: { readyToUse: true, restoreSize: "0" } })
    expect(await restore(world, {})).toMatchObject({ code: "SourceSizeUnknown", steps: [] })
    expect(await restore(world, { size: "1Gi" })).toMatchObject({ code: "Restored" })
    expect(contentOf(world, "copy")).toBe(BACKUP)
  })

  it.each([
    ["OtherDriver", { storageClass: "foreign" }],
    ["OtherVolumeMode", { volumeMode: "Block" }],
    ["Cloned", { volumeMode: "Filesystem" }]
  ] as const)("end in %s with %j", async (code, changes) => {
    const world = start()
    world.admin.create(manifests.storageClass("foreign", { provisioner: "other.volguard.test" }))
    expect(await world.perform(cloneClaim({ namespace, source: "source", target: "copy", ...changes }))).toMatchObject({
      code
    })
  })
})
