// What the controllers do that the operations rely on. The simulator's actors and the real ones both have to agree.
import { randomUUID } from "node:crypto"
import { kinds, type Kind, type KubeObject } from "@volguard/core"
import {
  manifests,
  type SimulatedClaim,
  type SimulatedPod,
  type SimulatedSet,
  type SimulatedPersistentVolume
} from "@volguard/testkit"
import { expect } from "vitest"
import { eventually, refTo, type ClusterBench } from "../../src/contracts/cluster-bench.js"
import { isReady, SELECTED_NODE } from "../../src/kubernetes/shapes.js"
import { addClaim, addClass, bound, sized, type Fact } from "./server-facts.js"

const CLAIM = kinds.PersistentVolumeClaim

const until = <T extends KubeObject>(
  bench: ClusterBench,
  kind: Kind,
  name: string,
  holds: (object: T) => unknown
): Promise<T> =>
  eventually(async () => {
    const object = await bench.get<T>(kind, name)
    if (!object || !holds(object)) throw new Error(`${kind.kind} ${name} is still ${JSON.stringify(object)}.`)
    return object
  })

const gone = (bench: ClusterBench, object: KubeObject): Promise<void> =>
  eventually(async () => expect((await bench.reread(object))?.metadata.uid).not.toBe(object.metadata.uid))

const ready = (bench: ClusterBench, name: string): Promise<SimulatedPod> => until(bench, kinds.Pod, name, isReady)

const inPhase = (bench: ClusterBench, name: string | undefined, phase: string): Promise<SimulatedPersistentVolume> =>
  until<SimulatedPersistentVolume>(bench, kinds.PersistentVolume, name ?? "", ({ status }) => status.phase === phase)

const setOf = (bench: ClusterBench, replicas: number, spec: object = {}, size = "1Gi") =>
  manifests.statefulSet("db", { replicas, storageClass: bench.namespace, claims: { data: size } }, { spec })

async function runningSet(bench: ClusterBench, replicas: number, spec: object = {}): Promise<SimulatedSet> {
  await bench.create(setOf(bench, replicas, spec))
  return until<SimulatedSet>(bench, kinds.StatefulSet, "db", ({ status }) => status.readyReplicas === replicas)
}

/** Ends once the controller has looked at the set as it is now. */
async function resync(bench: ClusterBench, set: KubeObject): Promise<void> {
  const { generation } = (await bench.patch(set, { spec: { revisionHistoryLimit: 9 } })).metadata
  await eventually(async () =>
    expect((await bench.reread(set))?.status).toMatchObject({ observedGeneration: generation })
  )
}

/** Ends once the controllers have seen the deletion: claims reach them in order, and a later one has gone. */
async function deleteClaim(bench: ClusterBench, claim: KubeObject): Promise<void> {
  const witness = await addClaim(bench, "witness")
  await bench.delete(claim)
  await bench.delete(witness)
  await gone(bench, witness)
}

const rebuildsIn =
  (volumeBindingMode: string): Fact =>
  async (bench) => {
    await addClass(bench, { volumeBindingMode })
    await runningSet(bench, 1)
    const [claim, pod] = [await bound(bench, "data-db-0"), await ready(bench, "db-0")]
    const volume = await inPhase(bench, claim.spec.volumeName, "Bound")
    expect(claim.metadata.labels).toEqual({ app: "db" })
    await deleteClaim(bench, claim)
    expect((await bench.reread(claim))?.metadata.finalizers).toEqual(["kubernetes.io/pvc-protection"])
    await bench.delete(pod)
    await Promise.all([gone(bench, claim), gone(bench, pod), gone(bench, volume)])
    await ready(bench, "db-0")
    expect((await bound(bench, "data-db-0")).spec.volumeName).not.toBe(volume.metadata.name)
  }

async function retainedVolume(bench: ClusterBench): Promise<SimulatedPersistentVolume> {
  await addClass(bench, { reclaimPolicy: "Retain" })
  await addClaim(bench, "temporary")
  const temporary = await bound(bench, "temporary")
  await bench.delete(temporary)
  return inPhase(bench, temporary.spec.volumeName, "Released")
}

async function budgetAllows(bench: ClusterBench, limits: object, orphaned: boolean): Promise<string[]> {
  await addClass(bench)
  const set = await runningSet(bench, 2, { podManagementPolicy: "Parallel" })
  if (orphaned) await bench.delete(set, { propagation: "Orphan" })
  if (orphaned) await gone(bench, set)
  const budget = await bench.create(manifests.disruptionBudget("db", limits))
  // Keeps the evicted pod from being replaced, which would make room for the next eviction.
  await bench.patch(await ready(bench, "db-1"), { metadata: { finalizers: ["volguard.test/hold"] } })
  await eventually(async () => expect((await bench.reread(budget))?.status).toMatchObject({ observedGeneration: 1 }))
  const answers: string[] = []
  for (const pod of [await ready(bench, "db-1"), await ready(bench, "db-0")]) {
    answers.push(await bench.cluster.evict(refTo(pod), { uid: pod.metadata.uid }))
  }
  return answers
}

export const controllerFacts: Readonly<Record<string, Fact>> = {
  "deleting the claim and then the pod gives a fresh volume, under Immediate": rebuildsIn("Immediate"),
  "deleting the claim and then the pod gives a fresh volume, under WaitForFirstConsumer":
    rebuildsIn("WaitForFirstConsumer"),

  async "deleting the pod first leaves its successor Ready on the old, Terminating claim"(bench) {
    await addClass(bench)
    const set = await runningSet(bench, 1)
    const [claim, pod] = [await bound(bench, "data-db-0"), await ready(bench, "db-0")]
    await bench.delete(pod)
    await gone(bench, pod)
    await ready(bench, "db-0")
    await bench.delete(claim)
    await resync(bench, set)
    expect((await bench.reread(claim))?.metadata).toMatchObject({
      uid: claim.metadata.uid,
      deletionTimestamp: expect.any(String)
    })
  },

  async "no pod is made while its claim terminates"(bench) {
    await addClass(bench)
    const set = await runningSet(bench, 1)
    const [claim, pod] = [await bound(bench, "data-db-0"), await ready(bench, "db-0")]
    await bench.patch(claim, { metadata: { finalizers: [...(claim.metadata.finalizers ?? []), "volguard.test/hold"] } })
    await deleteClaim(bench, claim)
    await bench.delete(pod)
    await until(bench, CLAIM, "data-db-0", ({ metadata }) => metadata.finalizers?.length === 1)
    expect(await bench.reread(pod)).toBeUndefined()
    await bench.patch(claim, { metadata: { finalizers: null } })
    await resync(bench, set)
    await ready(bench, "db-0")
  },

  async "an unscheduled pod does not hold its claim, which comes back once the pod changes"(bench) {
    await addClass(bench)
    await bench.create(setOf(bench, 1, { template: { spec: { nodeSelector: { zone: "none" } } } }))
    const claim = await bound(bench, "data-db-0")
    const pod = await until<SimulatedPod>(bench, kinds.Pod, "db-0", ({ status }) => status.conditions)
    expect(pod.status.conditions).toMatchObject([{ type: "PodScheduled", status: "False", reason: "Unschedulable" }])
    await bench.delete(claim)
    await gone(bench, claim)
    let nudges = 0
    await eventually(async () => {
      await bench.patch(pod, { metadata: { annotations: { nudge: `${++nudges}` } } })
      expect(await bench.reread(claim)).toBeDefined()
    })
  },

  async "under OrderedReady a replica stays gone while a lower one is unready"(bench) {
    await addClass(bench)
    const set = await runningSet(bench, 2)
    const [lower, upper] = [await ready(bench, "db-0"), await ready(bench, "db-1")]
    await bench.patch(lower, { metadata: { annotations: { "stand-in/state": "Unready" } } })
    await bench.patch(
      lower,
      { status: { conditions: [{ type: "Ready", status: "False" }] } },
      { subresource: "status" }
    )
    await until<SimulatedSet>(bench, kinds.StatefulSet, "db", ({ status }) => status.readyReplicas === 1)
    await bench.delete(upper)
    await gone(bench, upper)
    await resync(bench, set)
    expect(await bench.reread(upper)).toBeUndefined()
    await bench.patch(lower, { metadata: { annotations: null } })
    await bench.patch(lower, { status: { conditions: [{ type: "Ready", status: "True" }] } }, { subresource: "status" })
    await ready(bench, "db-1")
  },

  async "an orphan delete spares pods and claims, which a new set adopts without growing them"(bench) {
    await addClass(bench)
    const retention = { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" } }
    const old = await runningSet(bench, 1, retention)
    const pod = await ready(bench, "db-0")
    const claim = await until(bench, CLAIM, "data-db-0", ({ metadata }) => metadata.ownerReferences)
    // The collector orphans only the dependents that it has seen. It has seen the claim once it takes a later one.
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "absent", uid: randomUUID() }]
    await gone(bench, await bench.create(manifests.claim("witness", { metadata: { ownerReferences } })))
    await bench.delete(old, { propagation: "Orphan" })
    await gone(bench, old)
    expect((await bench.reread(pod))?.metadata.ownerReferences).toBeUndefined()
    const set = await bench.create(setOf(bench, 2, retention, "2Gi"))
    const owned = ({ metadata }: KubeObject): boolean => metadata.ownerReferences?.[0]?.uid === set.metadata.uid
    expect((await until(bench, kinds.Pod, "db-0", owned)).metadata.uid).toBe(pod.metadata.uid)
    expect(await until(bench, CLAIM, "data-db-0", owned)).toMatchObject({
      metadata: { uid: claim.metadata.uid },
      ...sized("1Gi")
    })
    expect(await bound(bench, "data-db-1")).toMatchObject(sized("2Gi"))
    await bench.delete(set)
    await Promise.all([gone(bench, pod), gone(bench, claim)])
  },

  async "under whenScaled: Delete a claim outlives its pod, and goes with a scale-down or a later start"(bench) {
    await addClass(bench)
    const set = await runningSet(bench, 2, { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } })
    const [first, second, pod] = [
      await bound(bench, "data-db-0"),
      await bound(bench, "data-db-1"),
      await ready(bench, "db-1")
    ]
    await bench.delete(pod)
    await gone(bench, pod)
    await ready(bench, "db-1")
    expect((await bound(bench, "data-db-1")).metadata.uid).toBe(second.metadata.uid)
    await bench.patch(set, { spec: { replicas: 1 } })
    await gone(bench, second)
    await bench.patch(set, { spec: { ordinals: { start: 5 } } })
    await Promise.all([gone(bench, first), bound(bench, "data-db-5")])
  },

  async "a changed template is rolled out"(bench) {
    await addClass(bench)
    const set = await runningSet(bench, 1)
    const pod = await ready(bench, "db-0")
    await bench.patch(set, { spec: { template: { metadata: { annotations: { changed: "yes" } } } } })
    await gone(bench, pod)
    await until<SimulatedSet>(
      bench,
      kinds.StatefulSet,
      "db",
      ({ status }) => status.currentRevision !== set.status.currentRevision
    )
  },

  async "a Succeeded pod holds its claim until it is deleted"(bench) {
    await addClass(bench)
    const claim = await addClaim(bench, "data")
    const pod = await bench.create(manifests.pod("job", ["data"], { spec: { restartPolicy: "Never" } }))
    await until<SimulatedPod>(bench, kinds.Pod, "job", ({ status }) => status.phase === "Succeeded")
    await deleteClaim(bench, claim)
    expect(await bench.reread(claim)).toBeDefined()
    await bench.delete(pod)
    expect(await bench.reread(pod)).toBeUndefined()
    await gone(bench, claim)
  },

  async "a released volume that is reserved by name goes to the claim of that name"(bench) {
    const volume = await retainedVolume(bench)
    await bench.patch(volume, { spec: { claimRef: { name: "data", uid: null, resourceVersion: null } } })
    await inPhase(bench, volume.metadata.name, "Available")
    await addClaim(bench, "unrelated")
    expect((await bound(bench, "unrelated")).spec.volumeName).not.toBe(volume.metadata.name)
    await addClaim(bench, "data")
    expect((await bound(bench, "data")).spec.volumeName).toBe(volume.metadata.name)
  },

  async "a reservation that keeps the old UID is passed over"(bench) {
    const volume = await retainedVolume(bench)
    await bench.patch(volume, { spec: { claimRef: { name: "data" } } })
    await addClaim(bench, "data")
    expect((await bound(bench, "data")).spec.volumeName).not.toBe(volume.metadata.name)
  },

  async "a reserved volume that is too small is passed over"(bench) {
    const volume = await retainedVolume(bench)
    await bench.patch(volume, { spec: { claimRef: { name: "data", uid: null, resourceVersion: null } } })
    await inPhase(bench, volume.metadata.name, "Available")
    await addClaim(bench, "data", { resources: { requests: { storage: "2Gi" } } })
    expect((await bound(bench, "data")).spec.volumeName).not.toBe(volume.metadata.name)
  },

  async "a volume with no claimRef goes to any claim, and moving a claimRef leaves its claim Lost"(bench) {
    const volume = await retainedVolume(bench)
    await bench.patch(volume, { spec: { claimRef: null } })
    await inPhase(bench, volume.metadata.name, "Available")
    await addClaim(bench, "unrelated")
    expect((await bound(bench, "unrelated")).spec.volumeName).toBe(volume.metadata.name)
    await bench.patch(volume, { spec: { claimRef: { name: "data", uid: null, resourceVersion: null } } })
    await until<SimulatedClaim>(bench, CLAIM, "unrelated", ({ status }) => status.phase === "Lost")
  },

  async "a late-binding claim with a selected node draws its pod there"(bench) {
    await addClass(bench, { volumeBindingMode: "WaitForFirstConsumer" })
    await bench.patch(await addClaim(bench, "data-db-0"), { metadata: { annotations: { [SELECTED_NODE]: "node-c" } } })
    await runningSet(bench, 1)
    expect((await ready(bench, "db-0")).spec.nodeName).toBe("node-c")
    expect((await bound(bench, "data-db-0")).metadata.labels).toBeUndefined()
  },

  async "a disruption budget lets one pod go and not two"(bench) {
    expect(await budgetAllows(bench, { maxUnavailable: 1 }, false)).toEqual(["Evicted", "Blocked"])
  },

  async "minAvailable as a number counts orphaned pods too"(bench) {
    expect(await budgetAllows(bench, { minAvailable: 1 }, true)).toEqual(["Evicted", "Blocked"])
  },

  async "maxUnavailable blocks every eviction of orphaned pods"(bench) {
    expect(await budgetAllows(bench, { maxUnavailable: 1 }, true)).toEqual(["Blocked", "Blocked"])
  },

  async "a foreground delete waits for the dependents"(bench) {
    const owner = await bench.create({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "owner" } })
    const { name, uid } = owner.metadata
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name, uid, blockOwnerDeletion: true }]
    const metadata = { name: "dependent", ownerReferences, finalizers: ["volguard.test/hold"] }
    const dependent = await bench.create({ apiVersion: "v1", kind: "ConfigMap", metadata })
    await bench.delete(owner, { propagation: "Foreground" })
    await until(bench, kinds.ConfigMap, "dependent", (object) => object.metadata.deletionTimestamp)
    expect((await bench.reread(owner))?.metadata.finalizers).toEqual(["foregroundDeletion"])
    await bench.patch(dependent, { metadata: { finalizers: null } })
    await gone(bench, owner)
  }
}
