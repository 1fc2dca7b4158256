// fixtures/cluster-1.json holds simulated clusters as the first release left them, and every later one must resume or
// recognise what is in them. Never write it afresh, nor change the requests here: a new format gets a new file.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { kinds, type KubeObject, type Outcome, type RebuildRequest } from "@volguard/core"
import { cloneClaim, mirrorStorageClasses, restoreClaim, type Cluster, type Operation } from "@volguard/runtime"
import { cleanupRebuild, listClaimFillLeftovers, listRebuildLeftovers } from "@volguard/runtime/internal"
import { call, step } from "@volguard/runtime/promise"
import { manifests, simulateKubernetes } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { backstageOf } from "../../packages/testkit/src/kubernetes/simulate.js"
import { BACKUP, contentOf, deletedByClient, isRebuilt, remainsOf } from "../explore/rebuild/world.js"
import type { RebuildWorld } from "../explore/rebuild/world.js"
import { actions, namespace, rebuildOf } from "../rebuild/simulated.js"
import { repoRoot } from "../support/bundle.js"

const CLUSTERS = JSON.parse(readFileSync(join(repoRoot, "test/formats/fixtures/cluster-1.json"), "utf8")) as Record<
  string,
  KubeObject[]
>

/** Stores the objects past the API, which would give them new UIDs. */
function thaw(name: string): RebuildWorld {
  const objects = CLUSTERS[name]
  if (!objects) throw new Error(`The fixture has no cluster called ${name}.`)
  const k8s = simulateKubernetes({ name: `thawed ${name}`, nodes: [] })
  const { server } = backstageOf(k8s)
  for (const object of objects) server.tables.commit("Added", server.resolve(object).kind, structuredClone(object))
  const { admin } = k8s
  const volumes = admin.volumes().filter(({ spec }) => spec.claimRef?.name === "data-db-1" && spec.claimRef.uid)
  return { k8s, admin, before: [...admin.pods(), ...admin.claims(), ...volumes], start: admin.history.length }
}

function perform({ k8s }: RebuildWorld, operation: Operation<Cluster>): Promise<Outcome> {
  k8s.actors.settle()
  return step(operation, { cluster: k8s.cluster })
}

const writesTo = ({ k8s }: RebuildWorld): unknown[] => k8s.requests.filter(({ isWrite }) => isWrite)

const fromSnapshots = { data: "nightly" }
const restorePod = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "restore", labels: { job: "restore" }, annotations: { note: "déjà vu" } },
  spec: {
    containers: [
      { name: "restore", image: "example.invalid/restore", volumeMounts: [{ name: "data", mountPath: "/data" }] }
    ]
  }
}

const REPLACE = ["RecordCommit", "DeleteClaim", "DeletePod", "RestoreReclaimPolicy"]
const HAND_OFF = ["RecordRestored", "RetainVolume", "DeleteTemporaryClaim", "DeleteHelperPod", "ReserveVolume"]

const UNFINISHED: [string, Partial<RebuildRequest>, string | undefined, string[]][] = [
  ["fresh, its claim being deleted", {}, undefined, ["DeletePod"]],
  ["from a snapshot, its volume reserved", { fromSnapshots, node: "node-b" }, BACKUP, REPLACE],
  ["through a restore pod, which has succeeded", { restorePod }, BACKUP, [...HAND_OFF, ...REPLACE]]
]

describe.each(UNFINISHED)("an unfinished rebuild of format 1: %s", (name, request, content, stepsLeft) => {
  it("goes on from where it stopped", async () => {
    const world = thaw(name)
    const outcome = await perform(world, rebuildOf(request))
    expect([outcome.code, actions(outcome)]).toEqual(["Rebuilt", [...stepsLeft, "RecordFinished", "ReleaseLock"]])
    expect([isRebuilt(world, content), remainsOf(world)]).toEqual([true, []])
  })

  it("is listed, and holds its lock until it is cleaned up", async () => {
    const world = thaw(name)
    const other = rebuildOf({ id: "r2" })
    expect(await call(listRebuildLeftovers({ namespace }), world.k8s)).toMatchObject([{ name: "r1" }])
    expect(await perform(world, other)).toMatchObject({ code: "WorkloadLocked", details: { heldBy: { id: "r1" } } })
    expect(await perform(world, cleanupRebuild({ namespace, id: "r1" }))).toMatchObject({ code: "CleanedUp" })
    expect(deletedByClient(world, "PersistentVolumeClaim")).toEqual([])
    expect(await perform(world, other)).toMatchObject({ code: "Rebuilt" })
  })
})

describe("an ended rebuild of format 1", () => {
  it.each([
    ["fresh, finished", {}],
    ["from a snapshot, finished", { fromSnapshots }]
  ])("%s, repeats with no write", async (name, request) => {
    const world = thaw(name)
    const claim = world.admin.claim("data-db-1")
    expect(await perform(world, rebuildOf(request))).toMatchObject({
      code: "Rebuilt",
      details: { claims: [{ name: "data-db-1", uid: claim?.metadata.uid, volume: claim?.spec.volumeName }] }
    })
    expect(await perform(world, rebuildOf({ restorePod }))).toMatchObject({ code: "RebuildIdReused" })
    expect([writesTo(world), await call(listRebuildLeftovers({ namespace }), world.k8s)]).toEqual([[], []])
  })

  it("that was abandoned deletes nothing", async () => {
    const world = thaw("fresh, abandoned")
    expect(await perform(world, rebuildOf())).toMatchObject({ code: "RebuildAbandoned" })
    expect(writesTo(world)).toEqual([])
  })
})

describe("a claim fill of format 1", () => {
  it("that has finished repeats with no write", async () => {
    const world = thaw("claim fills")
    const restore = restoreClaim({ namespace, source: "nightly", target: "restored", storageClass: "standard" })
    expect(await perform(world, restore)).toMatchObject({ code: "Restored" })
    expect(writesTo(world)).toEqual([])
  })

  it("that is unfinished is listed, keeps its shape, and finishes", async () => {
    const world = thaw("claim fills")
    const shape = { storageClass: "late", accessModes: ["ReadWriteOnce"], volumeMode: "Filesystem" } as const
    const clone = (size: string) => cloneClaim({ namespace, source: "restored", target: "copy", ...shape, size })
    expect(await call(listClaimFillLeftovers({ namespace }), world.k8s)).toMatchObject([{ name: "pvc/copy" }])
    expect(await perform(world, clone("3Gi"))).toMatchObject({ code: "ClaimShapeDiffers" })
    world.admin.create(manifests.pod("user", ["copy"]))
    expect(await perform(world, clone("2Gi"))).toMatchObject({ code: "Cloned", steps: [{ action: "RecordFinished" }] })
    expect(contentOf(world, "copy")).toBe(BACKUP)
  })
})

describe("a mirrored class of format 1", () => {
  const fast = { kind: kinds.StorageClass, name: "fast" }
  const mirror = (host: RebuildWorld, guest: RebuildWorld, owner = "team"): Promise<Outcome> =>
    perform(guest, mirrorStorageClasses({ host: host.k8s.cluster, owner }))

  it("needs no write, and is not another owner's", async () => {
    const [host, guest] = [thaw("mirror host"), thaw("mirror guest")]
    expect(await mirror(host, guest)).toMatchObject({ code: "Mirrored" })
    expect(await mirror(host, guest, "other")).toMatchObject({ outcome: "refused" })
    expect(writesTo(guest)).toEqual([])
  })

  it("loses the fields that the mirror wrote and no others, and goes when its source does", async () => {
    const [host, guest] = [thaw("mirror host"), thaw("mirror guest")]
    host.admin.patch(fast, { metadata: { labels: null }, mountOptions: null })
    await mirror(host, guest)
    const copy = guest.admin.get(kinds.StorageClass, "fast")
    expect([copy?.metadata.labels, copy?.mountOptions]).toEqual([{ guest: "own" }, undefined])
    host.admin.delete(fast)
    expect(actions(await mirror(host, guest))).toEqual(["Delete"])
  })
})
