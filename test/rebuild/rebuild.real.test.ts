import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { isPodReady, kinds, type Outcome, type RebuildRequest } from "@volguard/core"
import { connectCluster } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { cloneClaim, Cluster, PortError, rebuildReplica, restoreClaim } from "@volguard/runtime"
import { run as runEffect, type Operation } from "@volguard/runtime"
import {
  cleanupClaimFill,
  cleanupRebuild,
  listClaimFillLeftovers,
  listRebuildLeftovers
} from "@volguard/runtime/internal"
import { call, promised, run, step } from "@volguard/runtime/promise"
import { clusterPort, crashAfterWrite, manifests } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest"
import { stringify } from "yaml"
import { restorePod } from "../explore/rebuild/world.js"
import { cliJson, startCli } from "../support/cli.js"
import { instanceSet, NODE_ONCE } from "../support/instance-set.js"
import { addNode, CONTENT, follow, POD_STATE, WRITES } from "../support/stand-ins.js"
import { BACKUP, BINDING_MODES, DEAD_NODE, eventually, spaceWithSet, startStage } from "./real-stage.js"
import type { Space, Stage } from "./real-stage.js"

// The cases mostly wait for the controllers, each in a namespace of its own.
vi.setConfig({ maxConcurrency: 12, testTimeout: 1_200_000 })

let stage: Stage
const connections: { close(): Promise<void> }[] = []

beforeAll(async () => {
  stage = await startStage({ checksMounts: true })
})

afterAll(async () => {
  await Promise.all(connections.map((connection) => connection.close()))
  await stage.stop()
})

interface Client {
  readonly cluster: Cluster
  readonly kubeconfig: string
  /** What it has created, and the UIDs of the claims that it has deleted. */
  readonly created: string[]
  readonly deletedClaims: string[]
}

/** Every operation here runs with no more access than the shipped roles give. */
async function clientIn({ namespace }: Space): Promise<Client> {
  const kubeconfig = await stage.plane.kubeconfigFor("deploy/rbac/rebuild.yaml", { namespace })
  const real = connectCluster({ kubeConfig: readKubeconfig({ path: kubeconfig }) })
  connections.push(real)
  const created: string[] = []
  const deletedClaims: string[] = []
  const cluster: Cluster = {
    ...real,
    create: (kind, manifest, options) =>
      Effect.tap(real.create(kind, manifest, options), () => created.push(kind.kind)),
    delete: (ref, onlyIf, options) =>
      Effect.tap(real.delete(ref, onlyIf, options), () => {
        if (ref.kind === kinds.PersistentVolumeClaim && !ref.name.startsWith("volguard-"))
          deletedClaims.push(onlyIf.uid)
      })
  }
  return { cluster, kubeconfig, created, deletedClaims }
}

/** The client, with `interlude` run just before it deletes the pod that has this UID. */
function beforeDeleteOfPod(client: Client, uid: string | undefined, interlude: () => Promise<void>): Client {
  const { cluster } = client
  const remove: Cluster["delete"] = (ref, onlyIf, options) =>
    Effect.zipRight(onlyIf.uid === uid ? Effect.promise(interlude) : Effect.void, cluster.delete(ref, onlyIf, options))
  return { ...client, cluster: { ...cluster, delete: remove } }
}

const rebuildIn = ({ namespace }: Space, request: Partial<RebuildRequest> = {}): Operation<Cluster> =>
  rebuildReplica({ namespace, name: "db-1", id: "r", ...request })

const finish = (operation: Operation<Cluster>, { cluster }: Client): Promise<Outcome> =>
  run(operation, { cluster, timeoutMs: 300_000 })

function killedAfter(nth: number, operation: Operation<Cluster>, { cluster }: Client): Promise<Outcome | undefined> {
  const crash = crashAfterWrite(nth)
  const running = runEffect(operation, { timeoutMs: 300_000 })
  return crash.run(Effect.provideService(running, Cluster, crash.wrap(clusterPort(cluster))))
}

const uidsOf = async (space: Space, pod: string, claim = `data-${pod}`): Promise<(string | undefined)[]> =>
  (await Promise.all([space.pod(pod), space.claim(claim), space.volumeOf(claim)])).map((each) => each?.metadata.uid)

async function expectRebuilt(space: Space, old: (string | undefined)[], content: string): Promise<void> {
  const [pod, volume] = await Promise.all([space.pod("db-1"), space.volumeOf("data-db-1")])
  expect(pod && isPodReady(pod)).toBe(true)
  for (const uid of await uidsOf(space, "db-1")) expect([...old, undefined]).not.toContain(uid)
  expect(volume?.metadata.annotations?.[CONTENT]).toBe(content)
  expect(volume?.spec.persistentVolumeReclaimPolicy).toBe("Delete")
  expect(await space.remains()).toEqual([])
}

const writingPod = { ...restorePod(), metadata: { name: "restore", annotations: { [WRITES]: BACKUP } } }

const PATHS = [
  { path: "on a fresh claim", request: {}, content: "", writes: 7 },
  { path: "from a snapshot", request: { fromSnapshots: { data: "nightly" } }, content: BACKUP, writes: 13 },
  { path: "through a restore pod", request: { restorePod: writingPod }, content: BACKUP, writes: 15 }
]

describe.concurrent("killed after each write in turn, and run again", () => {
  const cases = BINDING_MODES.flatMap((binding) => PATHS.map((each) => ({ binding, ...each })))

  it.each(cases)("a rebuild $path, binding $binding", async ({ binding, request, content, writes }) => {
    const space = await spaceWithSet(stage, binding)
    const client = await clientIn(space)
    const peer = await uidsOf(space, "db-0")
    let nth = 0
    for (let unharmed = false; !unharmed;) {
      const old = await uidsOf(space, "db-1")
      const operation = rebuildIn(space, { ...request, id: `r${++nth}` })
      unharmed = (await killedAfter(nth, operation, client)) !== undefined
      expect(await finish(operation, client), `killed after write ${nth}`).toMatchObject({ code: "Rebuilt" })
      await expectRebuilt(space, old, content)
      expect(client.deletedClaims.splice(0)).toEqual([old[1]])
    }
    expect(nth).toBeGreaterThan(writes)
    expect(await uidsOf(space, "db-0")).toEqual(peer)
  })

  it.each(BINDING_MODES)("claim fills, binding %s", async (binding) => {
    const space = await spaceWithSet(stage, binding)
    const client = await clientIn(space)
    const { namespace } = space
    const storageClass = binding.toLowerCase()
    for (const nth of [1, 2]) {
      // The clone is of the restored claim, so both end up with the backup.
      const fills = {
        [`restored-${nth}`]: restoreClaim({ namespace, source: "nightly", target: `restored-${nth}`, storageClass }),
        [`cloned-${nth}`]: cloneClaim({ namespace, source: `restored-${nth}`, target: `cloned-${nth}`, size: "2Gi" })
      }
      for (const [target, operation] of Object.entries(fills)) {
        const killed = killedAfter(nth, operation, client)
        if (binding === "WaitForFirstConsumer") {
          await eventually("the claim exists", async () => (await space.claim(target)) !== undefined)
          expect(await step(operation, client)).toMatchObject({ outcome: "waiting", code: "AwaitingFirstPod" })
          await space.create(manifests.pod(`user-of-${target}`, [target]))
        }
        expect(await killed).toBeUndefined()
        expect(await finish(operation, client)).toMatchObject({ outcome: "done" })
        expect((await space.volumeOf(target))?.metadata.annotations?.[CONTENT]).toBe(BACKUP)
        expect(await finish(operation, client)).toMatchObject({ outcome: "done", steps: [] })
      }
    }
    expect(client.created).toEqual(Array(4).fill("PersistentVolumeClaim"))
  })
})

describe.concurrent("on the real control plane", () => {
  const annotate = async (space: Space, pod: string, state: string): Promise<void> => {
    const ref = { kind: kinds.Pod, namespace: space.namespace, name: pod }
    const uid = (await space.pod(pod))?.metadata.uid ?? ""
    await stage.admin.patch(ref, { metadata: { annotations: { [POD_STATE]: state } } }, { uid })
    await eventually("the pod is not Ready", async () => space.pod(pod).then((found) => !!found && !isPodReady(found)))
  }

  const changeNextPods = async ({ namespace }: Space, spec: object): Promise<void> => {
    const ref = { kind: kinds.StatefulSet, namespace, name: "db" }
    const patch = { spec: { updateStrategy: { type: "OnDelete", rollingUpdate: null }, template: { spec } } }
    await stage.admin.patch(ref, patch, { uid: (await stage.admin.get(ref))?.metadata.uid ?? "" })
    await eventually("the controller has seen the template", async () => {
      const set = await stage.admin.get(ref)
      return (set?.status as { observedGeneration?: number }).observedGeneration === set?.metadata.generation
    })
  }

  it("rebuilds 20 times in a row with no stall, under OrderedReady and both retention policies", async () => {
    const persistentVolumeClaimRetentionPolicy = { whenDeleted: "Delete", whenScaled: "Delete" }
    const space = await spaceWithSet(stage, "Immediate", {
      podManagementPolicy: "OrderedReady",
      persistentVolumeClaimRetentionPolicy
    })
    const client = await clientIn(space)
    for (let round = 0; round < 20; round++) {
      // With nothing unstuck, a stall would last until the deadline.
      const operation = rebuildIn(space, { name: `db-${round % 2}`, id: `r${round}`, stallGraceMs: 3_600_000 })
      expect(await finish(operation, client)).toMatchObject({ code: "Rebuilt" })
    }
    expect(new Set(client.deletedClaims).size).toBe(20)
    expect(client.deletedClaims).toHaveLength(20)
  })

  it("deletes no claim, makes no helper and strips no finalizer when the claim is Terminating under an initialising pod", async () => {
    const space = await spaceWithSet(stage)
    const client = await clientIn(space)
    const old = await uidsOf(space, "db-1")
    await annotate(space, "db-1", "Initialising")
    const ref = { kind: kinds.PersistentVolumeClaim, namespace: space.namespace, name: "data-db-1" }
    await stage.admin.delete(ref, { uid: old[1] ?? "" })

    await killedAfter(3, rebuildIn(space), client)
    expect((await space.claim("data-db-1"))?.metadata.finalizers).toEqual(["kubernetes.io/pvc-protection"])
    const outcome = await finish(rebuildIn(space), client)

    expect(outcome.steps.map(({ action }) => action).filter((action) => /Claim/.test(action))).toEqual([])
    expect(client.deletedClaims).toEqual([])
    expect(client.created).toEqual(["ConfigMap", "ConfigMap"])
    await expectRebuilt(space, old, "")
  })

  it.each(PATHS.slice(0, 2))("lets two runners with one id rebuild $path once", async ({ request, content }) => {
    const space = await spaceWithSet(stage)
    const client = await clientIn(space)
    const old = await uidsOf(space, "db-1")
    const outcomes = await Promise.all([1, 2].map(() => finish(rebuildIn(space, request), client)))
    expect(outcomes).toMatchObject([{ code: "Rebuilt" }, { code: "Rebuilt" }])
    expect([...new Set(client.deletedClaims)]).toEqual([old[1]])
    // The slower runner may make a helper again after the faster one has finished.
    if (content === BACKUP) await finish(cleanupRebuild({ namespace: space.namespace, id: "r" }), client)
    await eventually("the helpers have gone", async () => (await space.remains()).length === 0)
    await expectRebuilt(space, old, content)
  })

  it("makes a second id wait, naming the first, until that is cleaned up", async () => {
    const space = await spaceWithSet(stage)
    const client = await clientIn(space)
    const { namespace } = space
    await killedAfter(2, rebuildIn(space, { id: "first", name: "db-0" }), client)

    const waiting = await step(rebuildIn(space), client)
    expect(waiting).toMatchObject({ code: "WorkloadLocked", steps: [], details: { heldBy: { id: "first" } } })
    expect(await call(listRebuildLeftovers({ namespace }), client)).toMatchObject([{ name: "first" }])
    expect(await finish(cleanupRebuild({ namespace, id: "first" }), client)).toMatchObject({ code: "CleanedUp" })

    expect(await finish(rebuildIn(space), client)).toMatchObject({ code: "Rebuilt" })
    expect(await finish(rebuildIn(space, { id: "first", name: "db-0" }), client)).toMatchObject({
      code: "RebuildAbandoned"
    })
    expect(client.deletedClaims).toHaveLength(1)
  })

  it("runs two ids that start at once one after the other", async () => {
    const space = await spaceWithSet(stage)
    const { cluster } = await clientIn(space)
    const order: string[] = []
    const start = (name: string): Promise<Outcome> =>
      run(rebuildIn(space, { name, id: name, minHealthy: 0 }), {
        cluster,
        onProgress: (event) => {
          if (event.type === "StepStarted" && /Commit|Finished/.test(event.step.action)) order.push(name)
        }
      })
    expect(await Promise.all([start("db-0"), start("db-1")])).toMatchObject([{ code: "Rebuilt" }, { code: "Rebuilt" }])
    expect(["db-0,db-0,db-1,db-1", "db-1,db-1,db-0,db-0"]).toContain(order.join())
  })

  it("rebuilds a crash-looping replica, and refuses its only healthy peer", async () => {
    const space = await spaceWithSet(stage)
    const client = await clientIn(space)
    await annotate(space, "db-1", "Unready")
    const refused = await finish(rebuildIn(space, { name: "db-0", id: "peer" }), client)
    expect(refused).toMatchObject({ code: "TooFewHealthyPeers", steps: [] })
    expect(await finish(rebuildIn(space), client)).toMatchObject({ code: "Rebuilt" })
  })

  it("refuses the last replica that keeps its claim, until its Ready peer has been rebuilt", async () => {
    const space = await spaceWithSet(stage)
    const client = await clientIn(space)
    const ref = { kind: kinds.PersistentVolumeClaim, namespace: space.namespace, name: "data-db-0" }
    await stage.admin.delete(ref, { uid: (await space.claim(ref.name))?.metadata.uid ?? "" })
    expect(await finish(rebuildIn(space), client)).toMatchObject({ code: "TooFewHealthyPeers", steps: [] })
    expect(await finish(rebuildIn(space, { name: "db-0", id: "peer" }), client)).toMatchObject({ code: "Rebuilt" })
    expect(await finish(rebuildIn(space), client)).toMatchObject({ code: "Rebuilt" })
  })

  it("does not count a Ready peer whose claim was forced away and made again, until it has been rebuilt", async () => {
    const space = await stage.space()
    await space.create(instanceSet("db", "immediate"))
    await space.awaitReady("db-0", "db-1")
    const client = await clientIn(space)
    const ref = { kind: kinds.PersistentVolumeClaim, namespace: space.namespace, name: "disk-0" }
    const old = { uid: (await space.claim(ref.name))?.metadata.uid ?? "" }
    // The server's times are in whole seconds.
    await sleep(1100)
    await stage.admin.delete(ref, old)
    await stage.admin.patch(ref, { metadata: { finalizers: null } }, old)
    await eventually("an empty claim is Bound", async () => {
      const claim = await space.claim(ref.name)
      return claim?.metadata.uid !== old.uid && claim?.status?.phase === "Bound"
    })
    expect(await finish(rebuildIn(space), client)).toMatchObject({
      code: "TooFewHealthyPeers",
      message: expect.stringContaining("made again"),
      steps: []
    })
    expect(await finish(rebuildIn(space, { name: "db-0", id: "peer" }), client)).toMatchObject({ code: "Rebuilt" })
    expect(await finish(rebuildIn(space), client)).toMatchObject({ code: "Rebuilt" })
  })

  it("keeps the claim of another set that derives the same name, and rebuilds that set's own replica", async () => {
    const space = await stage.space()
    const shape = { replicas: 2, storageClass: "immediate" }
    await space.create(manifests.statefulSet("a-b", { ...shape, claims: { x: "1Gi" } }))
    await space.awaitReady("a-b-0", "a-b-1")
    await space.create(manifests.statefulSet("b", { ...shape, claims: { "x-a": "1Gi" } }))
    await space.awaitReady("b-0", "b-1")
    const { cluster } = await clientIn(space)
    const refused = await step(rebuildIn(space, { name: "b-1" }), { cluster })
    expect(refused).toMatchObject({ code: "ClaimNotExclusive", steps: [] })

    const ref = { kind: kinds.StatefulSet, namespace: space.namespace, name: "b" }
    await stage.admin.patch(ref, { spec: { replicas: 0 } }, { uid: (await stage.admin.get(ref))?.metadata.uid ?? "" })
    expect(await finish(rebuildIn(space, { name: "a-b-1" }), await clientIn(space))).toMatchObject({ code: "Rebuilt" })
  })

  it("leaves a delayed nudge nothing to land on, on a workload that writes no status", async () => {
    const space = await stage.space()
    await space.create(instanceSet("db", "immediate"))
    await space.awaitReady("db-0", "db-1")
    const client = await clientIn(space)
    const real = client.cluster
    const late: Parameters<Cluster["patch"]>[] = []
    // Between the delete and the nudge this client sees no pod, as if the controller were backing off.
    const hidesPod = () => client.deletedClaims.length > 0 && late.length === 0
    const cluster: Cluster = {
      ...real,
      get: (ref) => (ref.kind === kinds.Pod && hidesPod() ? Effect.succeed(undefined) : real.get(ref)),
      patch: (...patch) =>
        patch[0].kind.kind === "InstanceSet" && late.length === 0 && late.push(patch)
          ? new PortError({ reason: "Unavailable", message: "No answer." })
          : real.patch(...patch)
    }
    expect(await finish(rebuildIn(space, { stallGraceMs: 0 }), { ...client, cluster })).toMatchObject({
      code: "Rebuilt"
    })
    await expect(promised(real).patch(...late[0])).rejects.toMatchObject({ reason: "Conflict" })
  })

  it("deletes a pod that is stuck without its claim, so that the controller makes both again", async () => {
    const space = await spaceWithSet(stage)
    const client = await clientIn(space)
    const { namespace } = space
    const old = await uidsOf(space, "db-1")
    await killedAfter(3, rebuildIn(space), client)
    // The next pod is made while the old claim exists, and stays unscheduled, so the claim can go from under it.
    await changeNextPods(space, { schedulingGates: [{ name: "stand-in.volguard.test/hold" }] })
    await stage.admin.delete({ kind: kinds.Pod, namespace, name: "db-1" }, { uid: old[0] ?? "" })
    await eventually("a second pod exists", async () => ![old[0], undefined].includes((await uidsOf(space, "db-1"))[0]))
    await changeNextPods(space, { schedulingGates: null })
    await stage.admin.delete({ kind: kinds.PersistentVolumeClaim, namespace, name: "data-db-1" }, { uid: old[1] ?? "" })
    await eventually("the claim has gone", async () => (await space.claim("data-db-1"))?.metadata.uid !== old[1])
    const stuck = await space.pod("db-1")
    // A late sync can make the claim after all. Taking it away again leaves the controller none the wiser.
    const claimRef = { kind: kinds.PersistentVolumeClaim, namespace, name: "data-db-1" }
    const taker = follow(stage.plane.admin, claimRef, ({ metadata: { uid } }) =>
      Effect.flatMap(stage.plane.admin.get({ kind: kinds.Pod, namespace, name: "db-1" }), (pod) =>
        pod?.metadata.uid === stuck?.metadata.uid ? stage.plane.admin.delete(claimRef, { uid }) : Effect.void
      )
    )

    const undisturbed = beforeDeleteOfPod(client, stuck?.metadata.uid, taker.stop)

    const outcome = await finish(rebuildIn(space, { stallGraceMs: 500 }), undisturbed).finally(taker.stop)

    expect(outcome.steps.map(({ action }) => action).slice(0, 2)).toEqual(["RecordStuckPod", "DeletePod"])
    await expectRebuilt(space, [...old, stuck?.metadata.uid], "")
  })

  it("leaves a replica on a dead node alone until it is allowed, then brings it up elsewhere", async () => {
    const nodeRef = { kind: kinds.Node, name: DEAD_NODE }
    // Cordoned from the start, so that no other case's pod lands on it.
    await addNode(stage.plane.admin, DEAD_NODE, "pool-2", { unschedulable: true })
    const node = { uid: (await stage.admin.get(nodeRef))?.metadata.uid ?? "" }
    const space = await stage.space()
    const client = await clientIn(space)
    const onPool = {
      nodeSelectorTerms: [{ matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: ["pool-2"] }] }]
    }
    const storageClassName = "waitforfirstconsumer"
    const claimRef = { namespace: space.namespace, name: "data-db-1" }
    await space.create(
      manifests.volume("on-pool-2", { spec: { storageClassName, claimRef, nodeAffinity: { required: onPool } } })
    )
    const tolerations = [{ key: "node.kubernetes.io/unschedulable", operator: "Exists" }]
    const template = { spec: { tolerations, terminationGracePeriodSeconds: 1 } }
    await space.create(manifests.claim("data-db-1", { spec: { storageClassName, volumeName: "on-pool-2" } }))
    // While the claim is unbound, the scheduler may put its pod on any node.
    await space.awaitBound("data-db-1")
    await space.create(
      manifests.statefulSet(
        "db",
        { replicas: 1, storageClass: storageClassName },
        { spec: { ordinals: { start: 1 }, template } }
      )
    )
    await eventually("the pod is on the node", async () => (await space.pod("db-1"))?.spec.nodeName === DEAD_NODE)
    const request = { minHealthy: 0, onlyIfVolumeLost: true, nodeGraceMs: 1 }
    const notReady = { status: { conditions: [{ type: "Ready", status: "Unknown" }] } }
    await stage.admin.patch(nodeRef, notReady, node, { subresource: "status" })
    expect(await finish(rebuildIn(space, request), client)).toMatchObject({ code: "VolumeNotLost", steps: [] })

    const old = await uidsOf(space, "db-1")
    await stage.admin.delete(nodeRef, node)
    const outcome = await finish(rebuildIn(space, { ...request, allowForceDelete: true }), client)

    expect(outcome).toMatchObject({ code: "Rebuilt", details: { claims: [{ oldVolumeState: "VolumeLost" }] } })
    await expectRebuilt(space, old, "")
  })

  it("refuses a node for a StatefulSet, unless a restored volume pins the pod there", async () => {
    const space = await spaceWithSet(stage, "WaitForFirstConsumer")
    const client = await clientIn(space)
    const node = (await space.pod("db-1"))?.spec.nodeName === "node-a" ? "node-b" : "node-a"
    expect(await finish(rebuildIn(space, { node }), client)).toMatchObject({ code: "NodeNotPromised", steps: [] })
    const outcome = await finish(rebuildIn(space, { node, fromSnapshots: { data: "nightly" } }), client)
    expect(outcome).toMatchObject({ code: "Rebuilt" })
    expect((await space.pod("db-1"))?.spec.nodeName).toBe(node)
  })

  it("deletes a pod that was put on a node out of reach of its restored volume", async () => {
    const space = await spaceWithSet(stage, "WaitForFirstConsumer")
    const client = await clientIn(space)
    const old = await uidsOf(space, "db-1")
    const request = { node: "node-a", fromSnapshots: { data: "nightly" } }
    // The scheduler's own slip is too rare to wait for. Before the commit, this template would be refused.
    const misleading = beforeDeleteOfPod(client, old[0], () => changeNextPods(space, { nodeName: "node-b" }))
    const patient = rebuildIn(space, { ...request, stallGraceMs: 3_600_000 })
    const isStranded = async () => (await step(patient, misleading)).code === "PodStranded"
    await eventually("the pod is stranded", isStranded)
    await changeNextPods(space, { nodeName: null })

    const outcome = await finish(rebuildIn(space, { ...request, stallGraceMs: 500 }), client)

    expect(outcome.steps.map(({ action }) => action).slice(0, 2)).toEqual(["RecordStuckPod", "DeletePod"])
    expect((await space.pod("db-1"))?.spec.nodeName).toBe("node-a")
    expect(client.deletedClaims[0]).toBe(old[1])
    await expectRebuilt(space, old, BACKUP)
  })

  it("rebuilds an InstanceSet's replica on the wanted node, under its own claim name", async () => {
    const space = await stage.space()
    const client = await clientIn(space)
    await space.create(instanceSet("db", "waitforfirstconsumer"))
    await space.awaitReady("db-0", "db-1")
    const old = await uidsOf(space, "db-1", "disk-1")
    const node = (await space.pod("db-1"))?.spec.nodeName === "node-a" ? "node-b" : "node-a"

    const outcome = await finish(rebuildIn(space, { node }), client)

    expect(outcome).toMatchObject({ code: "Rebuilt", details: { claims: [{ name: "disk-1", oldUid: old[1] }] } })
    expect((await space.pod("db-1"))?.spec.nodeName).toBe(node)
    expect(client.deletedClaims).toEqual([old[1]])
    const ref = { kind: kinds.InstanceSet, namespace: space.namespace, name: "db" }
    await eventually(
      "the choice is used up",
      async () => !(await stage.admin.get(ref))?.metadata.annotations?.[NODE_ONCE]
    )
  })

  it("finds and removes a claim whose create reply was lost and whose snapshot is gone", async () => {
    const space = await spaceWithSet(stage, "WaitForFirstConsumer")
    const client = await clientIn(space)
    const { namespace } = space
    const restore = restoreClaim({
      namespace,
      source: "nightly",
      target: "restore-1",
      storageClass: "waitforfirstconsumer"
    })
    await killedAfter(1, restore, client)
    const snapshot = { kind: kinds.VolumeSnapshot, namespace, name: "nightly" }
    await stage.admin.delete(snapshot, { uid: (await stage.admin.get(snapshot))?.metadata.uid ?? "" })

    expect(await finish(restore, client)).toMatchObject({ code: "SourceMissing" })
    expect(await call(listClaimFillLeftovers({ namespace }), client)).toMatchObject([{ name: "pvc/restore-1" }])
    expect(await finish(cleanupClaimFill({ namespace, id: "pvc/restore-1" }), client)).toMatchObject({
      outcome: "done"
    })
    await eventually("the claim has gone", async () => (await space.claim("restore-1")) === undefined)
  })

  it("writes nothing for a restore pod that the API server would reject", async () => {
    const space = await spaceWithSet(stage)
    const containers = [{ name: "no-image", volumeMounts: [{ name: "data", mountPath: "/data" }] }]
    const outcome = await finish(
      rebuildIn(space, { restorePod: { ...writingPod, spec: { containers } } }),
      await clientIn(space)
    )
    expect(outcome).toMatchObject({ outcome: "refused", message: expect.stringContaining("image"), steps: [] })
  })

  it("finishes from the command line after SIGKILL, with a pod file saved on Windows", async ({ onTestFinished }) => {
    const space = await spaceWithSet(stage)
    const { kubeconfig } = await clientIn(space)
    const old = await uidsOf(space, "db-1")
    const folder = mkdtempSync(join(tmpdir(), "volguard-rebuild-"))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const file = join(folder, "restore.yaml")
    writeFileSync(file, `\uFEFF${stringify(writingPod).replaceAll("\n", "\r\n")}`)
    const args = ["rebuild", "db-1", "--id", "cli", "--restore-pod", file, "--kubeconfig", kubeconfig, "--yes"]

    const { child, ended } = startCli(args)
    child.stderr.on("data", (text: string) => text.includes("Reserve volume") && child.kill("SIGKILL"))
    expect((await ended).signal).toBe("SIGKILL")

    expect(await cliJson(args)).toMatchObject({ status: 0, json: { code: "Rebuilt" } })
    await expectRebuilt(space, old, BACKUP)
  })
})
