import { kinds, type RebuildRequest } from "@volguard/core"
import { manifests } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { deletedByClient, isOld, isRebuilt, remainsOf } from "../explore/rebuild/world.js"
import { actions, simulation, type Simulation } from "./simulated.js"

const deletedClaims = (world: Simulation): string[] =>
  deletedByClient(world, "PersistentVolumeClaim").map(({ metadata }) => metadata.name)

describe("a rebuild without a backup", () => {
  it("records, locks, checks again, and deletes the claims before the pod, as its plan says", async () => {
    const world = simulation({ set: { claims: { data: "1Gi", log: "2Gi" } } })
    const planned = await world.plan()
    expect(world.k8s.requests.filter(({ isWrite }) => isWrite)).toEqual([])

    const outcome = await world.rebuild()

    const upToTheWait = ["RecordIntent", "TakeLock", "RecordCommit", "DeleteClaim", "DeleteClaim", "DeletePod"]
    expect(actions(outcome)).toEqual([...upToTheWait, "RecordFinished", "ReleaseLock"])
    expect(planned).toMatchObject({ outcome: "planned", steps: outcome.steps.slice(0, upToTheWait.length) })
    expect(isRebuilt(world, undefined)).toBe(true)
    expect(remainsOf(world)).toEqual([])
  })

  it("spares a shared claim that the pod also mounts", async () => {
    const volumes = [{ name: "shared", persistentVolumeClaim: { claimName: "shared" } }]
    const world = simulation({ objects: [manifests.claim("shared")], spec: { template: { spec: { volumes } } } })
    expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
    expect(deletedClaims(world)).toEqual(["data-db-1"])
  })

  it("needs neither the pod nor its claim to exist, and takes a missing pod as a wait", async () => {
    const world = simulation()
    world.k8s.actors.switchOff("statefulset-controller")
    world.admin.erase(world.admin.pod("db-1"))
    world.admin.erase(world.admin.claim("data-db-1"))
    expect(await world.rebuild()).toMatchObject({ outcome: "waiting", code: "PodMissing" })
    world.k8s.actors.switchOn("statefulset-controller")
    expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
    expect(deletedClaims(world)).toEqual([])
  })

  it("deletes a second pod that came up on the old claim", async () => {
    const world = simulation()
    await world.rebuildUntil("RecordCommit")
    world.admin.delete(world.admin.pod("db-1"))
    world.k8s.actors.settle()
    const second = world.admin.pod("db-1")
    expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
    expect(deletedByClient(world, "Pod")).toMatchObject([{ metadata: { uid: second?.metadata.uid } }])
  })

  it.each(["TakeLock", "DeletePod"])(
    "spares the new pod when the old claim goes between two reads after %s",
    async (last) => {
      const world = simulation()
      const { admin, k8s } = world
      k8s.actors.switchOff("kubelet")
      await world.rebuildUntil(last)
      for (const old of [admin.claim("data-db-1"), admin.pod("db-1")]) admin.delete(old)
      const stop = k8s.beforeRequest(({ verb, kind }) => {
        if (verb !== "get" || kind.kind !== "Pod") return
        stop()
        k8s.actors.switchOn("kubelet")
        k8s.actors.settle()
      })
      expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
      expect(deletedByClient(world, "Pod").filter((pod) => !isOld(world, pod))).toEqual([])
    }
  )

  it("is not done until the new pod is healthy in the caller's sense", async () => {
    const world = simulation()
    const request = {
      isHealthy: (pod) => isOld(world, pod) || pod.metadata.labels?.synced === "yes"
    } satisfies Partial<RebuildRequest>
    expect(await world.rebuild(request)).toMatchObject({ outcome: "waiting", code: "PodUnhealthy" })
    world.admin.patch(world.admin.pod("db-1"), { metadata: { labels: { synced: "yes" } } })
    expect(await world.rebuild(request)).toMatchObject({ code: "Rebuilt" })
  })

  it("makes as many requests among 200 other pods as among none", async () => {
    const crowd = Array.from({ length: 200 }, (_, index) =>
      manifests.pod(`other-${index}`, [], { spec: { schedulingGates: [{ name: "x" }] } })
    )
    const [alone, crowded] = [simulation(), simulation({ objects: crowd })]
    for (const world of [alone, crowded]) expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
    expect(crowded.k8s.requests.length).toBe(alone.k8s.requests.length)
  })
})

describe("a replacement", () => {
  async function withReplacement(changes: (oldVolume: string) => object): Promise<Simulation> {
    const world = simulation()
    const { admin, k8s } = world
    const oldVolume = admin.claim("data-db-1")?.spec.volumeName ?? ""
    admin.patch(admin.volume(oldVolume), { spec: { persistentVolumeReclaimPolicy: "Retain" } })
    k8s.actors.switchOff("statefulset-controller")
    await world.rebuild()
    const manifest = manifests.claim("data-db-1", { metadata: { labels: { app: "db" } }, ...changes(oldVolume) })
    if ((manifest.spec as { volumeName?: string }).volumeName)
      admin.patch(admin.volume(oldVolume), { spec: { claimRef: null } })
    admin.create(manifest)
    k8s.actors.switchOn("statefulset-controller")
    return world
  }

  it.each([
    ["OldVolumeReused", (volumeName: string) => ({ spec: { volumeName } })],
    ["ForeignReplacement", () => ({ metadata: { labels: { app: "other" } } })],
    ["Rebuilt", () => ({})]
  ])("that someone else made ends in %s, and is never deleted", async (code, changes) => {
    const world = await withReplacement(changes)
    expect(await world.rebuild()).toMatchObject({ code })
    expect(deletedClaims(world)).toEqual(["data-db-1"])
  })
})

describe("a stall", () => {
  const impatient = { stallGraceMs: 0 }
  const pendingPod = manifests.pod("db-1", ["data-db-1"], { metadata: { labels: { app: "db" } } })

  async function stuck(): Promise<Simulation> {
    const world = simulation({ spec: { updateStrategy: { type: "OnDelete" } } })
    world.k8s.actors.switchOff("statefulset-controller")
    await world.rebuild()
    world.admin.create(pendingPod)
    return world
  }

  it("of a pod without its claim is left alone for a grace period, in which the controller may make the claim", async () => {
    const world = await stuck()
    const pod = world.admin.pod("db-1")
    expect(await world.rebuild({ stallGraceMs: 3_600_000 })).toMatchObject({ code: "ClaimMissing", steps: [] })
    world.k8s.actors.switchOn("statefulset-controller")
    expect(await world.rebuild(impatient)).toMatchObject({ code: "Rebuilt" })
    expect(world.admin.pod("db-1")?.metadata.uid).toBe(pod?.metadata.uid)
  })

  it("of a pod without its claim is unstuck by deleting the pod, three times at most", async () => {
    const world = await stuck()
    for (let time = 0; time < 3; time++) {
      expect(actions(await world.rebuild(impatient)).slice(0, 2)).toEqual(["RecordStuckPod", "DeletePod"])
      world.admin.create(pendingPod)
    }
    expect(await world.rebuild(impatient)).toMatchObject({ code: "RebuildStalled", steps: [] })
  })

  it("behind a finalizer spares an unscheduled pod, which holds nothing and would only be made again", async () => {
    const world = simulation({ spec: { updateStrategy: { type: "OnDelete" } } })
    const { admin, k8s } = world
    admin.patch(admin.claim("data-db-1"), { metadata: { finalizers: ["example.com/hold"] } })
    k8s.actors.switchOff("statefulset-controller")
    await world.rebuild()
    const { uid } = admin.create(pendingPod).metadata

    const waiting = { code: "ClaimTerminating", message: expect.stringContaining("example.com/hold"), steps: [] }
    expect(await world.rebuild(impatient)).toMatchObject(waiting)

    admin.patch(admin.claim("data-db-1"), { metadata: { finalizers: null } })
    k8s.actors.switchOn("statefulset-controller")
    expect(await world.rebuild(impatient)).toMatchObject({ code: "Rebuilt" })
    expect(admin.pod("db-1")?.metadata.uid).toBe(uid)
  })

  it("behind another pod names that pod, and neither deletes it nor strips the finalizer", async () => {
    const world = simulation({
      objects: [manifests.pod("backup-job", ["data-db-1"], { spec: { restartPolicy: "Never" } })]
    })
    expect(await world.rebuild()).toMatchObject({
      code: "ClaimTerminating",
      message: expect.stringContaining('pod "backup-job"')
    })
    expect(world.admin.claim("data-db-1")?.metadata.finalizers).toEqual(["kubernetes.io/pvc-protection"])
    world.admin.delete(world.admin.pod("backup-job"))
    expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
  })

  it.each([{ claim: "stands" }, { claim: "is going too" }])(
    "on a Ready node is neither forced nor planned to be, when the pod is overdue at the start and its claim $claim",
    async ({ claim }) => {
      const world = simulation()
      const request = { allowForceDelete: true }
      world.k8s.actors.switchOff("kubelet")
      if (claim !== "stands") world.admin.delete(world.admin.claim("data-db-1"))
      world.admin.delete(world.admin.pod("db-1"))
      const steps = ["RecordIntent", "TakeLock", "RecordCommit", ...(claim === "stands" ? ["DeleteClaim"] : [])]
      expect(actions(await world.plan(request))).toEqual(steps)
      const outcome = await world.rebuild(request)
      expect([outcome.code, actions(outcome)]).toEqual(["PodTerminating", steps])
    }
  )

  it("on a silent node is forced only with the option, and only once the node is not Ready", async () => {
    const world = simulation()
    const node = world.admin.get(kinds.Node, world.admin.pod("db-1")?.spec.nodeName ?? "")
    world.k8s.actors.switchOff("kubelet")
    expect(await world.rebuild({ allowForceDelete: true })).toMatchObject({ code: "PodTerminating" })
    world.admin.patch(node, { status: { conditions: [{ type: "Ready", status: "Unknown" }] } })
    world.k8s.actors.switchOn("kubelet")
    expect(await world.rebuild()).toMatchObject({ code: "PodTerminating", steps: [] })
    expect(actions(await world.rebuild({ allowForceDelete: true }))).toEqual([
      "ForceDeletePod",
      "RecordFinished",
      "ReleaseLock"
    ])
  })
})
