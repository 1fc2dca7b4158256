import { kinds, type PersistentVolume, type RebuildRequest } from "@volguard/core"
import { describe, expect, it } from "vitest"
import { BACKUP, deletedByClient, isRebuilt, remainsOf } from "../explore/rebuild/world.js"
import type { WorldShape } from "../explore/rebuild/world.js"
import { actions, fromSnapshots, simulation, type Simulation } from "./simulated.js"

const onNodeA = { fromSnapshots, node: "node-a", stallGraceMs: 0 }
const lateBinding: WorldShape = { binding: "WaitForFirstConsumer", spec: { updateStrategy: { type: "OnDelete" } } }
const patient = { stallGraceMs: 7_200_000 }

function sendNextPodsTo({ admin }: Simulation, nodeName: string | null): void {
  admin.patch(admin.statefulSet("db"), { spec: { template: { spec: { nodeName } } } })
}

function relabelNodeA({ admin }: Simulation): void {
  admin.patch({ kind: kinds.Node, name: "node-a" }, { metadata: { labels: { "kubernetes.io/hostname": "x" } } })
}

const nodeOfVolume = ({ spec }: PersistentVolume): string =>
  spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values[0]

/** A restore whose new pod has been put on the node that `choose` gives for that of the restored volume. */
async function restoredAndPlaced(
  request: Partial<RebuildRequest>,
  choose: (volumeNode: string) => string,
  shape: WorldShape = {}
): Promise<Simulation> {
  const world = simulation({ ...lateBinding, ...shape })
  await world.rebuildUntil("RecordCommit", request)
  const restored = world.admin.volumes().find(({ metadata }) => metadata.labels?.["volguard/rebuild"])
  sendNextPodsTo(world, choose(nodeOfVolume(restored)))
  await world.rebuildUntil("DeletePod", request)
  world.k8s.actors.settle()
  return world
}

const elsewhere = (node: string): string => (node === "node-a" ? "node-b" : "node-a")
const neverStarts: WorldShape = {
  podFate: (pod, admin) => (pod.metadata.name === "db-1" && admin.list(kinds.ConfigMap)[0] ? "Pending" : undefined)
}

describe("a new pod on a node that does not reach its restored volume", () => {
  it.each([
    ["a wanted node", onNodeA],
    ["no wanted node", { fromSnapshots, stallGraceMs: 0 }]
  ])("is deleted after the grace period, and its claim is kept, with %s", async (_, request) => {
    const world = await restoredAndPlaced(request, elsewhere)
    expect(await world.rebuild({ ...request, ...patient })).toMatchObject({
      code: "PodStranded",
      message: expect.stringContaining("does not reach"),
      steps: []
    })

    const claim = world.admin.claim("data-db-1")
    sendNextPodsTo(world, null)
    const outcome = await world.rebuild(request)

    expect([outcome.code, ...actions(outcome).slice(0, 2)]).toEqual(["Rebuilt", "RecordStuckPod", "DeletePod"])
    expect([isRebuilt(world, BACKUP), remainsOf(world)]).toEqual([true, []])
    expect(world.admin.claim("data-db-1")).toEqual(claim)
  })

  it("is seen out, though kubelet fails it as it goes", async () => {
    const world = await restoredAndPlaced(onNodeA, elsewhere)
    sendNextPodsTo(world, null)
    world.k8s.actors.switchOff("kubelet")
    await world.rebuildUntil("DeletePod", onNodeA)
    world.k8s.actors.switchOff("statefulset-controller")
    world.admin.patch(world.admin.pod("db-1"), { status: { phase: "Failed" } })
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "PodTerminating" })

    world.k8s.actors.switchOn("kubelet")
    world.k8s.actors.switchOn("statefulset-controller")
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "Rebuilt" })
  })

  it("is waited out if it fails by itself, since the workload makes another", async () => {
    const world = await restoredAndPlaced(onNodeA, elsewhere)
    sendNextPodsTo(world, null)
    world.k8s.actors.switchOff("statefulset-controller")
    world.admin.patch(world.admin.pod("db-1"), { status: { phase: "Failed" } })
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "PodUnhealthy", steps: [] })

    world.admin.delete(world.admin.pod("db-1"))
    world.k8s.actors.switchOn("statefulset-controller")
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "Rebuilt" })
  })

  it("is forced away once its node is gone, if that is allowed", async () => {
    const request = { ...onNodeA, minHealthy: 0 }
    const world = await restoredAndPlaced(request, elsewhere)
    sendNextPodsTo(world, null)
    world.admin.delete(world.admin.get(kinds.Node, "node-b"))
    expect(await world.rebuild({ ...request, ...patient })).toMatchObject({
      code: "PodStranded",
      message: expect.stringContaining("is gone")
    })
    expect(await world.rebuild(request)).toMatchObject({ code: "PodTerminating" })

    const outcome = await world.rebuild({ ...request, allowForceDelete: true })
    expect([outcome.code, actions(outcome)[0]]).toEqual(["Rebuilt", "ForceDeletePod"])
  })

  it("is deleted three times at most, and the remedy finishes the rebuild", async () => {
    const world = await restoredAndPlaced(onNodeA, elsewhere)
    expect(await world.rebuild(onNodeA)).toMatchObject({
      code: "RebuildStalled",
      message: expect.stringContaining('"node-b"')
    })
    expect(deletedByClient(world, "Pod").filter(({ metadata }) => metadata.name === "db-1")).toHaveLength(1 + 3)

    sendNextPodsTo(world, null)
    world.admin.delete(world.admin.pod("db-1"))
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "Rebuilt" })
  })

  it("is left alone if it runs all the same, as after the node's labels have changed", async () => {
    const world = await restoredAndPlaced(onNodeA, (node) => node)
    relabelNodeA(world)
    const outcome = await world.rebuild(onNodeA)
    expect(outcome.code).toBe("Rebuilt")
    expect(actions(outcome)).not.toContain("DeletePod")
  })

  it.each([
    ["True", "PodUnhealthy"],
    ["False", "PodStranded"]
  ])("with PodReadyToStartContainers %s, as while init containers run or not, is %s", async (status, code) => {
    const world = await restoredAndPlaced(onNodeA, (node) => node, neverStarts)
    relabelNodeA(world)
    const conditions = [{ type: "PodReadyToStartContainers", status }]
    world.admin.patch(world.admin.pod("db-1"), { status: { conditions } })
    expect(await world.rebuild({ ...onNodeA, ...patient })).toMatchObject({ code })
  })
})

describe("a template that names its node", () => {
  it("is refused another wanted node before anything is written", async () => {
    const world = simulation(lateBinding)
    sendNextPodsTo(world, "node-b")
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "NodeUnfit", steps: [] })
    sendNextPodsTo(world, "node-a")
    expect(await world.rebuild(onNodeA)).toMatchObject({ code: "Rebuilt" })
  })

  it("keeps the old claim while that node does not reach the restored volume", async () => {
    const world = simulation(lateBinding)
    const claim = world.admin.claim("data-db-1")
    await world.rebuildUntil("CreateHelperPod", { fromSnapshots })
    world.k8s.actors.settle()
    const node = nodeOfVolume(world.admin.volumes().find(({ spec }) => spec.claimRef.name.startsWith("volguard-")))
    sendNextPodsTo(world, elsewhere(node))
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "RestoredVolumeUnfit" })
    expect(world.admin.claim("data-db-1")).toEqual(claim)
    sendNextPodsTo(world, node)
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "Rebuilt" })
  })
})

it("leaves a new pod alone that is slow to start on a node that reaches its restored volume", async () => {
  const world = await restoredAndPlaced(onNodeA, (node) => node, neverStarts)
  expect(world.admin.pod("db-1")).toMatchObject({ spec: { nodeName: "node-a" }, status: { phase: "Pending" } })
  expect(await world.rebuild(onNodeA)).toMatchObject({ code: "PodUnhealthy", steps: [] })
})
