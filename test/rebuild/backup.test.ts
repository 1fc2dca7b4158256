import { kinds } from "@volguard/core"
import { cleanupRebuild, listRebuildLeftovers } from "@volguard/runtime/internal"
import { call } from "@volguard/runtime/promise"
import { manifests, type PodFate, type SimulatedClaim, type SimulatedPersistentVolume } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { BACKUP, contentOf, isOld, isRebuilt, nightly, remainsOf, restorePod } from "../explore/rebuild/world.js"
import { actions, fromSnapshots, namespace, simulation, type Simulation } from "./simulated.js"

const local = { binding: "WaitForFirstConsumer" } as const
const viaPod = { restorePod: restorePod() }

const temporary = ({ admin }: Simulation): SimulatedClaim | undefined =>
  admin.claims().find(({ metadata }) => metadata.name.startsWith("volguard-"))
const held = ({ admin }: Simulation): SimulatedPersistentVolume | undefined =>
  admin.volumes().find(({ metadata }) => metadata.labels?.["volguard/rebuild"])
const helper = ({ admin }: Simulation) => admin.pods().find(({ metadata }) => metadata.labels?.["volguard/rebuild"])

function expectOldDataIntact(world: Simulation): void {
  const claim = world.admin.claim("data-db-1")
  expect([isOld(world, claim), claim?.metadata.deletionTimestamp]).toEqual([true, undefined])
}

describe("a rebuild from a backup", () => {
  it("retains, releases and reserves the restored volume before the old claim goes", async () => {
    const world = simulation(local)
    expect(actions(await world.rebuild({ fromSnapshots }))).toEqual([
      ...["RecordIntent", "TakeLock", "CreateTemporaryClaim", "CreateHelperPod", "RecordRestored", "RetainVolume"],
      ...["DeleteTemporaryClaim", "DeleteHelperPod", "ReserveVolume", "RecordCommit", "DeleteClaim", "DeletePod"],
      ...["RestoreReclaimPolicy", "RecordFinished", "ReleaseLock"]
    ])
    expect(isRebuilt(world, BACKUP)).toBe(true)
    expect(remainsOf(world)).toEqual([])
  })

  it("restores every claim, and asks for a snapshot's size where that is above the template's", async () => {
    const big = nightly("big", { status: { restoreSize: "3Gi" } })
    const world = simulation({ set: { claims: { data: "1Gi", log: "2Gi" } }, objects: [big] })
    expect(await world.rebuild({ fromSnapshots: { data: "big", log: "nightly" } })).toMatchObject({ code: "Rebuilt" })
    expect(["data-db-1", "log-db-1"].map((name) => world.admin.claim(name)?.status.capacity?.storage)).toEqual([
      "3Gi",
      "2Gi"
    ])
    expect(contentOf(world, "log-db-1")).toBe(BACKUP)
  })

  it("puts back a reclaim policy of Retain as it found it", async () => {
    const world = simulation()
    world.admin.patch(world.admin.get(kinds.StorageClass, "standard"), { reclaimPolicy: "Retain" })
    await world.rebuild({ fromSnapshots })
    const volume = world.admin.volume(world.admin.claim("data-db-1")?.spec.volumeName)
    expect([volume?.spec.persistentVolumeReclaimPolicy, remainsOf(world)]).toEqual(["Retain", []])
  })

  it("gives the helper pod the replica's placement, and lets it share the old pod's node", async () => {
    const term = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: { app: "db" } } }
    const placement = {
      tolerations: [{ key: "db", operator: "Exists" }],
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } }
    }
    const world = simulation({ ...local, spec: { template: { spec: placement } } })
    await world.rebuildUntil("CreateHelperPod", { ...viaPod, node: "node-c" })
    const matchExpressions = [{ key: "statefulset.kubernetes.io/pod-name", operator: "NotIn", values: ["db-1"] }]
    expect(helper(world)?.spec).toMatchObject({
      nodeSelector: { "kubernetes.io/hostname": "node-c" },
      tolerations: placement.tolerations,
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [
            { labelSelector: { matchLabels: { app: "db" }, matchExpressions } }
          ]
        }
      }
    })
  })

  it("waits for a snapshot that is not ready, before any write", async () => {
    const world = simulation({ objects: [nightly("new", { status: { readyToUse: false } })] })
    expect(await world.rebuild({ fromSnapshots: { data: "new" } })).toMatchObject({ code: "BackupNotReady", steps: [] })
  })

  it("settles a restore that has begun though its snapshot is gone, but refuses one that was made again", async () => {
    const world = simulation()
    await world.rebuildUntil("CreateTemporaryClaim", { fromSnapshots })
    world.admin.erase(world.admin.get(kinds.VolumeSnapshot, "nightly"))
    const again = world.admin.create(nightly())
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "BackupReplaced", steps: [] })
    world.admin.erase(again)
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "Rebuilt" })
  })

  it("keeps the restore pod's secrets out of the record, and refuses the id for another pod", async () => {
    const withSecret = (value: string) => ({
      restorePod: { ...restorePod(), metadata: { name: "restore", annotations: { token: value } } }
    })
    const world = simulation()
    await world.rebuildUntil("RecordIntent", withSecret("hunter2"))
    expect(JSON.stringify(world.admin.list(kinds.ConfigMap))).not.toContain("hunter2")
    expect(await world.rebuild(withSecret("other"))).toMatchObject({ code: "RebuildIdReused" })
    expect(await world.rebuild(withSecret("hunter2"))).toMatchObject({ code: "Rebuilt" })
  })
})

describe("the old data stays", () => {
  it("while the restore pod runs, and if it fails; deleting that pod runs it again", async () => {
    let fate: PodFate | undefined = "Pending"
    const world = simulation({ podFate: (pod) => (pod.metadata.name.startsWith("restore") ? fate : undefined) })
    expect(await world.rebuild(viaPod)).toMatchObject({ code: "Restoring" })
    fate = "Failed"
    world.k8s.actors.switchOn("kubelet")
    expect(await world.rebuild(viaPod)).toMatchObject({ code: "RestoreFailed", steps: [] })
    expectOldDataIntact(world)
    fate = undefined
    world.admin.delete(helper(world))
    expect(await world.rebuild(viaPod)).toMatchObject({ code: "Rebuilt" })
    expect(isRebuilt(world, BACKUP)).toBe(true)
  })

  it("if the restore pod exits with 0 only because it was told to stop", async () => {
    const world = simulation({ podFate: (pod) => (pod.metadata.name.startsWith("restore") ? "Pending" : undefined) })
    await world.rebuild(viaPod)
    world.k8s.actors.switchOff("kubelet")
    world.admin.delete(helper(world))
    world.admin.patch(helper(world), { status: { phase: "Succeeded" } })
    expect(await world.rebuild(viaPod)).toMatchObject({ code: "HelperPodTerminating", steps: [] })
  })

  it("until the restore has run on the very claim that is handed over", async () => {
    const world = simulation()
    await world.rebuildUntil("CreateHelperPod", viaPod)
    world.admin.erase(temporary(world))
    expect(await world.rebuild(viaPod)).toMatchObject({ code: "Rebuilt" })
    expect(isRebuilt(world, BACKUP)).toBe(true)
  })

  it.each([
    ["is too small", { capacity: { storage: "512Mi" } }],
    ["lacks the access mode", { accessModes: ["ReadOnlyMany"] }],
    [
      "is out of the wanted node's reach",
      {
        nodeAffinity: {
          required: {
            nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["node-b"] }] }]
          }
        }
      }
    ],
    ["does not pin the pod to the wanted node", { nodeAffinity: null }]
  ])("if the restored volume %s", async (_what, spec) => {
    const world = simulation(local)
    const request = { fromSnapshots, node: "node-a" }
    await world.rebuildUntil("CreateHelperPod", request)
    world.admin.patch(world.admin.volume(temporary(world)?.spec.volumeName), { spec })
    expect(await world.rebuild(request)).toMatchObject({ code: "RestoredVolumeUnfit", steps: [] })
    expectOldDataIntact(world)
  })

  it("if the binder gave the temporary claim a free, empty volume in place of the snapshot", async () => {
    const world = simulation()
    world.admin.create(manifests.volume("spare"))
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "BackupNotRestored" })
    expectOldDataIntact(world)
  })

  it("if the restored volume is deleted", async () => {
    const world = simulation()
    await world.rebuildUntil("ReserveVolume", { fromSnapshots })
    world.admin.delete(held(world))
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "RestoredVolumeLost", steps: [] })
    expectOldDataIntact(world)
  })
})

describe("the hand-off", () => {
  it("waits while the new claim has no volume name, and never looks up an empty one", async () => {
    const world = simulation()
    await world.rebuildUntil("DeleteClaim", { fromSnapshots })
    world.k8s.actors.switchOff("binder")
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ outcome: "waiting", code: "ClaimUnbound" })
    expect(world.k8s.requests.filter(({ verb, name }) => verb === "get" && !name)).toEqual([])
    world.k8s.actors.switchOn("binder")
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "Rebuilt" })
  })

  it("replaces a claim that the workload made on an empty volume meanwhile", async () => {
    const world = simulation()
    await world.rebuildUntil("RetainVolume", { fromSnapshots })
    world.admin.delete(world.admin.claim("data-db-1"))
    world.admin.delete(world.admin.pod("db-1"))
    expect(actions(await world.rebuild({ fromSnapshots }))).toContain("RecordStrayClaim")
    expect(isRebuilt(world, BACKUP)).toBe(true)
  })

  it("does not replace a claim made before the commit that a request with claim UIDs has not named", async () => {
    const world = simulation()
    const uidNow = (): string => world.admin.claim("data-db-1")?.metadata.uid ?? ""
    const claimUids = [uidNow()]
    await world.rebuildUntil("RetainVolume", { fromSnapshots, claimUids })
    world.admin.delete(world.admin.claim("data-db-1"))
    world.admin.delete(world.admin.pod("db-1"))
    expect(await world.rebuild({ fromSnapshots, claimUids })).toMatchObject({ code: "ClaimUidMismatch" })
    expect(await world.rebuild({ fromSnapshots, claimUids: [...claimUids, uidNow()] })).toMatchObject({
      code: "Rebuilt"
    })
  })

  it("accepts a claim that took the restored volume before the commit, though the request names the old one", async () => {
    const world = simulation()
    const request = { fromSnapshots, claimUids: [world.admin.claim("data-db-1")?.metadata.uid ?? ""] }
    await world.rebuildUntil("ReserveVolume", request)
    world.admin.delete(world.admin.claim("data-db-1"))
    world.admin.delete(world.admin.pod("db-1"))
    expect(await world.rebuild(request)).toMatchObject({ code: "Rebuilt" })
    expect(isRebuilt(world, BACKUP)).toBe(true)
  })

  it("gives up on such claims after three, and keeps the restored volume", async () => {
    const world = simulation()
    await world.rebuildUntil("RecordCommit", { fromSnapshots })
    world.admin.patch(held(world), { spec: { accessModes: ["ReadOnlyMany"] } })
    const outcome = await world.rebuild({ fromSnapshots })
    expect(outcome.code).toBe("RestoredVolumePassedOver")
    expect(actions(outcome).filter((action) => action === "RecordStrayClaim")).toHaveLength(3)
    expect(held(world)?.spec.persistentVolumeReclaimPolicy).toBe("Retain")
  })

  it("reserves the volume again after a Pending old claim took it", async () => {
    const world = simulation()
    const { admin, k8s } = world
    admin.erase(admin.claim("data-db-1"))
    admin.create(
      manifests.claim("data-db-1", { metadata: { labels: { app: "db" } }, spec: { storageClassName: "gone" } })
    )
    k8s.actors.settle()
    const outcome = await world.rebuild({ fromSnapshots })
    expect(actions(outcome).filter((action) => action === "ReserveVolume")).toHaveLength(2)
    expect(isRebuilt(world, BACKUP)).toBe(true)
  })

  it("neither reserves again nor gives back a volume that the new claim has, while its phase still says Released", async () => {
    const world = simulation()
    await world.rebuildUntil("DeletePod", { fromSnapshots })
    world.k8s.actors.switchOff("binder")
    world.admin.patch(held(world), { status: { phase: "Released" } })
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "ClaimUnbound", steps: [] })
    world.k8s.actors.switchOn("binder")
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "Rebuilt" })
  })
})

describe("cleanup", () => {
  const cleanUp = (world: Simulation) => world.perform(cleanupRebuild({ namespace, id: "r1" }))
  const leftovers = ({ k8s }: Simulation) => call(listRebuildLeftovers({ namespace }), { cluster: k8s.cluster })

  it("keeps restored data and lists it, but stops the restore pod", async () => {
    const world = simulation()
    await world.rebuildUntil("CreateHelperPod", viaPod)
    const name = temporary(world)?.metadata.name ?? "none"
    expect(await cleanUp(world)).toMatchObject({ code: "CleanedUp", message: expect.stringContaining(name) })
    expect([helper(world), contentOf(world, name)]).toEqual([undefined, BACKUP])
    expect(await leftovers(world)).toMatchObject([{ name: "r1", message: expect.stringContaining(name) }])
  })

  it("sets a reserved volume aside, so that a later rebuild without a backup does not get it", async () => {
    const world = simulation()
    await world.rebuildUntil("ReserveVolume", { fromSnapshots })
    expect(actions(await cleanUp(world))).toEqual(["RecordAbandoned", "UnreserveVolume", "ReleaseLock"])
    expect(await world.rebuild({ id: "r2" })).toMatchObject({ code: "Rebuilt" })
    expect(isRebuilt(world, undefined)).toBe(true)
    world.editRecord(() => undefined)
    expect(await leftovers(world)).toMatchObject([
      { name: "r1", message: expect.stringContaining(held(world)?.metadata.name ?? "none") }
    ])
  })

  it("leaves the volume to a replica whose old claim is going, and puts the policy back once it has it", async () => {
    const world = simulation()
    await world.rebuildUntil("DeleteClaim", { fromSnapshots })
    await cleanUp(world)
    world.admin.delete(world.admin.pod("db-1"))
    expect(actions(await cleanUp(world))).toEqual(["RestoreReclaimPolicy"])
    expect(isRebuilt(world, BACKUP)).toBe(true)
  })

  it("leaves a reserved volume that stops that replica's rebuild without a backup, and no other", async () => {
    const world = simulation()
    await world.rebuildUntil("DeleteClaim", { fromSnapshots })
    await cleanUp(world)
    expect(await world.rebuild({ id: "r2" })).toMatchObject({
      code: "BackupStillReserved",
      message: expect.stringContaining('"r1"'),
      steps: []
    })
    expect(await world.rebuild({ name: "db-2", id: "peer" })).toMatchObject({ code: "Rebuilt" })

    world.admin.patch(held(world), { spec: { claimRef: { name: "unused" } } })
    expect(await world.rebuild({ id: "r2" })).toMatchObject({ code: "Rebuilt" })
    expect(contentOf(world, "data-db-1")).toBeUndefined()
  })

  it("undoes a reservation that landed after it, which stops a rebuild without a backup until then", async () => {
    const world = simulation()
    await world.rebuildUntil("DeleteTemporaryClaim", { fromSnapshots })
    await cleanUp(world)
    world.admin.patch(held(world), { spec: { claimRef: { name: "data-db-1", uid: null, resourceVersion: null } } })
    expect(await world.rebuild({ id: "r2" })).toMatchObject({ code: "BackupStillReserved", steps: [] })

    expect(actions(await cleanUp(world))).toEqual(["UnreserveVolume"])
    expect(await world.rebuild({ id: "r2" })).toMatchObject({ code: "Rebuilt" })
    expect(isRebuilt(world, undefined)).toBe(true)
  })
})
