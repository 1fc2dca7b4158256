import { kinds, type RebuildRequest } from "@volguard/core"
import { PortError } from "@volguard/runtime"
import { manifests } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { deletedByClient, isRebuilt, locksOf, restorePod, type WorldShape } from "../explore/rebuild/world.js"
import { actions, fromSnapshots, simulation, type Simulation } from "./simulated.js"

interface Guard {
  readonly when: string
  readonly code: string
  readonly shape?: WorldShape
  readonly spoil?: (world: Simulation) => unknown
  readonly request?: Partial<RebuildRequest>
  /** The twin: a request that goes through in the spoilt world. Without one, the same request does in a sound world. */
  readonly allowed?: Partial<RebuildRequest>
}

const parallel = { spec: { podManagementPolicy: "Parallel" } }
const local = { binding: "WaitForFirstConsumer" } as const
const node = ({ admin }: Simulation, name = admin.pod("db-1")?.spec.nodeName ?? "") => admin.get(kinds.Node, name)
const onNodeA = { fromSnapshots, node: "node-a" }
const owner = { apiVersion: "apps/v1", kind: "StatefulSet", name: "other", controller: true }

function replaceNode(world: Simulation): void {
  const old = node(world)
  world.admin.erase(old)
  world.advance(60_000)
  world.admin.create(manifests.node(old?.metadata.name ?? ""))
}

const GUARDS: readonly Guard[] = [
  {
    when: "too few peers are healthy",
    code: "TooFewHealthyPeers",
    spoil: (world) => world.setReady("db-2", false),
    request: { minHealthy: 2 }
  },
  {
    when: "the set has one replica",
    code: "TooFewHealthyPeers",
    shape: { set: { replicas: 1 }, spec: { ordinals: { start: 1 } } },
    allowed: { minHealthy: 0 }
  },
  {
    when: "the only other pod is about to be scaled away",
    code: "TooFewHealthyPeers",
    shape: parallel,
    spoil: (world) => {
      world.k8s.actors.switchOff("statefulset-controller")
      world.setReady("db-0", false)
      world.admin.patch(world.admin.statefulSet("db"), { spec: { replicas: 2 } })
    }
  },
  {
    when: "the caller finds the peers unhealthy",
    code: "TooFewHealthyPeers",
    request: { isHealthy: async (pod) => pod.metadata.name === "db-1" },
    allowed: { isHealthy: async (pod) => pod.metadata.name !== "db-0" }
  },
  {
    when: "the peers have not been Ready for minReadySeconds",
    code: "TooFewHealthyPeers",
    shape: { spec: { minReadySeconds: 86_400, podManagementPolicy: "Parallel" } },
    allowed: { isHealthy: () => true }
  },
  {
    when: "the caller's check says that it is the primary",
    code: "CheckObjected",
    spoil: ({ admin }) => admin.patch(admin.pod("db-1"), { metadata: { labels: { role: "primary" } } }),
    request: { check: ({ pod }) => (pod?.metadata.labels?.role === "primary" ? "it is the primary" : undefined) }
  },
  {
    when: "an earlier ordinal is unready",
    code: "BlockedByEarlierReplica",
    spoil: (world) => world.setReady("db-0", false)
  },
  { when: "the ordinal is past the set", code: "NotAReplica", request: { name: "db-3" }, allowed: {} },
  {
    when: "the ordinal is before the set",
    code: "NotAReplica",
    shape: { spec: { ordinals: { start: 5 } } },
    allowed: { name: "db-6" }
  },
  {
    when: "there is no such workload",
    code: "WorkloadNotFound",
    shape: { notInstalled: [kinds.InstanceSet] },
    request: { name: "cache-1" },
    allowed: {}
  },
  {
    when: "the set is being deleted",
    code: "WorkloadHalted",
    spoil: ({ admin }) =>
      admin.delete(admin.patch(admin.statefulSet("db"), { metadata: { finalizers: ["test/hold"] } }))
  },
  {
    when: "the set has no claim templates",
    code: "NoClaimTemplates",
    spoil: ({ admin }) => admin.patch(admin.statefulSet("db"), { spec: { volumeClaimTemplates: null } })
  },
  {
    when: "the class is gone",
    code: "StorageClassMissing",
    spoil: ({ admin }) => admin.erase(admin.get(kinds.StorageClass, "standard"))
  },
  {
    when: "the claim has been expanded past its template",
    code: "ClaimWouldShrink",
    spoil: ({ admin }) =>
      admin.patch(admin.claim("data-db-1"), { spec: { resources: { requests: { storage: "5Gi" } } } }),
    allowed: { allowSmaller: true }
  },
  {
    when: "a peer mounts the claim too",
    code: "ClaimNotExclusive",
    spoil: ({ admin }) =>
      admin.patch(admin.pod("db-2"), {
        spec: { volumes: [{ name: "x", persistentVolumeClaim: { claimName: "data-db-1" } }] }
      })
  },
  {
    when: "another set owns the claim",
    code: "ClaimNotExclusive",
    spoil: ({ admin }) => {
      const { uid } = admin.create(manifests.statefulSet("other", { replicas: 0 })).metadata
      admin.patch(admin.claim("data-db-1"), { metadata: { ownerReferences: [{ ...owner, uid }] } })
    }
  },
  {
    when: "the pod only has a replica's name",
    code: "ForeignPod",
    spoil: ({ admin }) =>
      admin.patch(admin.pod("db-1"), { metadata: { labels: { app: "other" }, ownerReferences: null } })
  },
  {
    when: "the request names other claims",
    code: "ClaimUidMismatch",
    request: { claimUids: ["not-this-one"] },
    allowed: {}
  },
  {
    when: "the snapshot is missing",
    code: "BackupMissing",
    request: { fromSnapshots: { data: "typo" } },
    allowed: { fromSnapshots }
  },
  {
    when: "a snapshot is for no template",
    code: "UnknownClaimTemplate",
    request: { fromSnapshots: { ...fromSnapshots, log: "nightly" } },
    allowed: { fromSnapshots }
  },
  {
    when: "a template has no snapshot",
    code: "BackupIncomplete",
    shape: { set: { claims: { data: "1Gi", log: "1Gi" } } },
    request: { fromSnapshots },
    allowed: { fromSnapshots: { ...fromSnapshots, log: "nightly" } }
  },
  {
    when: "the restore pod mounts no such volume",
    code: "BackupIncomplete",
    request: { restorePod: restorePod(["dta"]) },
    allowed: { restorePod: restorePod() }
  },
  {
    when: "a StatefulSet is asked for a node",
    code: "NodeNotPromised",
    shape: local,
    request: { node: "node-a" },
    allowed: onNodeA
  },
  {
    when: "no restored volume could pin the pod",
    code: "NodeNotPromised",
    request: onNodeA,
    allowed: { fromSnapshots }
  },
  {
    when: "the wanted node is missing",
    code: "NodeUnfit",
    shape: local,
    request: { ...onNodeA, node: "node-z" },
    allowed: onNodeA
  },
  ...[{ unschedulable: true }, { taints: [{ key: "gpu", effect: "NoSchedule" }] }].map((spec) => ({
    when: `the wanted node has ${Object.keys(spec).join()}`,
    code: "NodeUnfit",
    shape: local,
    spoil: (world: Simulation) => world.admin.patch(node(world, "node-a"), { spec }),
    request: onNodeA
  })),
  {
    when: "the old volume's node was replaced",
    code: "NodeReplaced",
    shape: local,
    spoil: replaceNode,
    allowed: { allowReplacedNode: true }
  }
]

describe.each(GUARDS)("when $when", ({ code, shape, spoil, request, allowed }) => {
  it(`refuses with ${code} and writes nothing`, async () => {
    const world = simulation(shape)
    spoil?.(world)
    expect(await world.rebuild(request)).toMatchObject({ outcome: "refused", code })
    expect(world.k8s.requests.filter(({ isWrite }) => isWrite)).toEqual([])
  })

  it("has a twin that is rebuilt", async () => {
    const world = simulation(shape)
    if (allowed) spoil?.(world)
    expect(await world.rebuild(allowed ?? request)).toMatchObject({ outcome: "done", code: "Rebuilt" })
  })
})

describe("a claim without an owner", () => {
  it("is kept when its labels are those of another set that derives the same name", async () => {
    const other = manifests.statefulSet("a-b", { replicas: 2, claims: { x: "1Gi" } })
    const world = simulation({ set: { replicas: 0 }, objects: [other] })
    const { admin } = world
    admin.patch(admin.statefulSet("a-b"), { spec: { replicas: 0 } })
    world.k8s.actors.settle()
    admin.create(manifests.statefulSet("b", { replicas: 2, claims: { "x-a": "1Gi" } }))
    expect(await world.rebuild({ name: "b-1" })).toMatchObject({
      code: "ClaimNotExclusive",
      message: expect.stringContaining('"app=a-b"'),
      steps: []
    })

    admin.patch(admin.claim("x-a-b-1"), { metadata: { labels: { app: "b" } } })
    expect(await world.rebuild({ name: "b-1" })).toMatchObject({ code: "Rebuilt" })
  })

  it.each([null, { chart: "db-1.0" }])(
    "is replaced with the labels %j, by which the set does not select",
    async (labels) => {
      const volumeClaimTemplates = [manifests.claim("data", { metadata: { labels: { chart: "db-2.0" } } })]
      const world = simulation({ spec: { volumeClaimTemplates } })
      world.admin.patch(world.admin.claim("data-db-1"), { metadata: { labels } })
      expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
    }
  )
})

describe("the second check", () => {
  it("stops a rebuild whose peer fell ill after the start, and frees the lock for that peer's own rebuild", async () => {
    const world = simulation(parallel)
    await world.rebuildUntil("TakeLock", { minHealthy: 2 })
    world.setReady("db-2", false)

    expect(await world.rebuild({ minHealthy: 2 })).toMatchObject({ code: "TooFewHealthyPeers", canClear: true })
    expect(deletedByClient(world, "PersistentVolumeClaim")).toEqual([])
    expect(locksOf(world)).toEqual([])
    expect(await world.rebuild({ minHealthy: 2 })).toMatchObject({ code: "TooFewHealthyPeers", steps: [] })

    expect(await world.rebuild({ name: "db-2", id: "r2" })).toMatchObject({ code: "Rebuilt" })
    expect(await world.rebuild({ minHealthy: 2 })).toMatchObject({ code: "Rebuilt" })
  })

  it("stops a rebuild whose peer began to lose its claim after the start, and names the claim", async () => {
    const world = simulation()
    await world.rebuildUntil("TakeLock", { minHealthy: 2 })
    world.admin.delete(world.admin.claim("data-db-0"))

    expect(await world.rebuild({ minHealthy: 2 })).toMatchObject({
      code: "TooFewHealthyPeers",
      message: expect.stringContaining('"data-db-0"')
    })
    expect(deletedByClient(world, "PersistentVolumeClaim")).toEqual([])

    expect(await world.rebuild({ name: "db-0", id: "r0" })).toMatchObject({ code: "Rebuilt" })
    expect(await world.rebuild({ minHealthy: 2 })).toMatchObject({ code: "Rebuilt" })
  })

  it("comes after a long restore, and keeps the old claim", async () => {
    const world = simulation()
    await world.rebuildUntil("ReserveVolume", { fromSnapshots })
    expect(await world.rebuild({ fromSnapshots, check: () => "it has become the primary" })).toMatchObject({
      code: "CheckObjected",
      steps: []
    })
    expect(await world.rebuild({ fromSnapshots })).toMatchObject({ code: "Rebuilt" })
  })

  it("is the last: from the commit on, it only goes forward", async () => {
    const world = simulation(parallel)
    await world.rebuildUntil("RecordCommit")
    world.setReady("db-0", false)
    world.setReady("db-2", false)
    expect(await world.rebuild({ check: () => "no" })).toMatchObject({ code: "Rebuilt" })
  })

  it("takes a check that throws as an outage, not as consent", async () => {
    const world = simulation()
    const outcome = await world.rebuild({ check: () => Promise.reject(new Error("the database is unreachable")) })
    expect(outcome).toMatchObject({ outcome: "failed", message: "the database is unreachable", steps: [] })
  })
})

describe("a volume on a lost node", () => {
  const unattended = { onlyIfVolumeLost: true, allowForceDelete: true }

  it("is not lost while the node is only NotReady", async () => {
    const world = simulation(local)
    world.admin.patch(node(world), { status: { conditions: [{ type: "Ready", status: "Unknown" }] } })
    expect(await world.rebuild(unattended)).toMatchObject({ code: "VolumeNotLost", steps: [] })
  })

  it("is not lost because its hostname label differs from the node's name", async () => {
    const world = simulation(local)
    const old = node(world)
    world.admin.erase(old)
    world.admin.create(manifests.node("ip-10-0-0-7", { metadata: { labels: old?.metadata.labels } }))
    expect(await world.rebuild(unattended)).toMatchObject({ code: "VolumeNotLost", steps: [] })
  })

  it("is not lost because the list of nodes failed", async () => {
    const world = simulation(local)
    world.admin.erase(node(world))
    world.k8s.beforeRequest(({ kind }) =>
      kind.kind === "Node" ? new PortError({ reason: "Unavailable", message: "timed out" }) : undefined
    )
    expect(await world.rebuild({ ...unattended, nodeGraceMs: 0 })).toMatchObject({ outcome: "failed", steps: [] })
  })

  it("is replaced once the node has stayed gone, holding no lock meanwhile", async () => {
    const world = simulation(local)
    const lost = node(world)
    world.admin.erase(lost)
    const waiting = await world.rebuild(unattended)
    expect([waiting.code, actions(waiting)]).toEqual(["NodeMissing", ["RecordIntent"]])

    const outcome = await world.rebuild({ ...unattended, nodeGraceMs: 0 })
    expect(outcome).toMatchObject({ code: "Rebuilt", details: { claims: [{ oldVolumeState: "VolumeLost" }] } })
    expect(isRebuilt(world, undefined)).toBe(true)
    expect(world.admin.pod("db-1")?.spec.nodeName).not.toBe(lost?.metadata.name)
  })

  it("needs confirmation if a node of the same name turns up during the grace period", async () => {
    const world = simulation(local)
    const lost = node(world)
    world.admin.erase(lost)
    await world.rebuild(unattended)
    world.admin.create(manifests.node(lost?.metadata.name ?? ""))
    expect(await world.rebuild({ ...unattended, nodeGraceMs: 0 })).toMatchObject({ code: "NodeReplaced" })
    expect(deletedByClient(world, "PersistentVolumeClaim")).toEqual([])
    expect(await world.rebuild({ ...unattended, allowReplacedNode: true })).toMatchObject({ code: "Rebuilt" })
  })
})
