// The real control plane and the real external-resizer, with stand-ins for kubelet, the attacher and the provisioner.
import { kinds, type Manifest, type PersistentVolumeClaim, type Pod, type StatefulSet } from "@volguard/core"
import {
  claimNamesOf,
  isClaimBound,
  isTerminating,
  requestedBytes,
  storageBytes,
  unchanged
} from "@volguard/core/internal"
import type { Cluster, CsiDriver, PortError } from "@volguard/runtime"
import { isStale, readers } from "@volguard/runtime/internal"
import { promised } from "@volguard/runtime/promise"
import { manifests, simulateCsiDriver, type SimulatedCsiDriver } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { GO_DRIVER_NAME, startGoDriver, startProgram } from "../../packages/csi/test/go-driver.js"
import { serveDriver } from "../../packages/csi/test/serve.js"
import { startControlPlane, type ControlPlane } from "../support/control-plane.js"
import { addNode, follow, startKubelet, startProvisioner, together, type Running } from "../support/stand-ins.js"
import { tool } from "../support/tools.js"

export interface RealStage {
  readonly plane: ControlPlane
  /** Behind the class `offline`. The class `standard` has the Go driver. */
  readonly offlineDriver: SimulatedCsiDriver
  create(namespace: string, manifest: Manifest): Promise<unknown>
  read(namespace: string): Promise<Contents>
  /** Waits until the set `db` has this many Ready replicas. */
  ready(namespace: string, replicas: number): Promise<Contents>
  stop(): Promise<void>
}

export interface Contents {
  readonly set: StatefulSet | undefined
  readonly pods: readonly Pod[]
  readonly claims: readonly PersistentVolumeClaim[]
  readonly records: number
}

const OFFLINE_DRIVER = "offline.csi.volguard.test"

interface NodeSide {
  readonly offlineDriver: SimulatedCsiDriver
  readonly online: CsiDriver
  readonly pathOf: (id: string) => Promise<string>
}

/** Attaches before a pod starts, detaches after it has gone, and does the node's part of a resize in between. */
function startNode(cluster: Cluster, { offlineDriver, online, pathOf }: NodeSide): Running {
  const mounts = new Map<string, { readonly claimUid: string; readonly offlineId?: string }>()
  const isMounted = (claimUid: string): boolean => [...mounts.values()].some((mount) => mount.claimUid === claimUid)
  const volumeOf = (claim: PersistentVolumeClaim) => readers.volumes.get(cluster, claim.spec.volumeName ?? "")

  const growOnNode = (claim: PersistentVolumeClaim): Effect.Effect<void, PortError> =>
    Effect.gen(function* () {
      if (claim.status?.allocatedResourceStatuses?.storage !== "NodeResizePending" || !isMounted(claim.metadata.uid))
        return
      const { csi, capacity } = (yield* volumeOf(claim))?.spec ?? {}
      if (!csi) return
      const call = { volumeId: csi.volumeHandle, range: { requiredBytes: storageBytes(capacity) ?? 0n } }
      const volumePath = yield* Effect.promise(() => pathOf(csi.volumeHandle))
      yield* (csi.driver === OFFLINE_DRIVER ? offlineDriver : online).nodeExpand({ ...call, volumePath })
      const status = { capacity: { ...capacity }, allocatedResourceStatuses: null, conditions: null }
      const ref = readers.claims.ref(claim.metadata.name, claim.metadata.namespace)
      yield* cluster.patch(ref, { status }, unchanged(claim), { subresource: "status" })
    })

  const mount = (pod: Pod): Effect.Effect<void, PortError> =>
    Effect.gen(function* () {
      const { uid, namespace } = pod.metadata
      const [name] = claimNamesOf(pod)
      const claim = name === undefined ? undefined : yield* readers.claims.get(cluster, name, namespace)
      if (!claim || mounts.has(uid)) return
      const { csi } = (yield* volumeOf(claim))?.spec ?? {}
      const offlineId = csi?.driver === OFFLINE_DRIVER ? csi.volumeHandle : undefined
      mounts.set(uid, { claimUid: claim.metadata.uid, offlineId })
      if (offlineId !== undefined) {
        const spec = {
          attacher: OFFLINE_DRIVER,
          nodeName: "node-a",
          source: { persistentVolumeName: claim.spec.volumeName }
        }
        offlineDriver.volume(offlineId).state = "node-published"
        yield* Effect.catchIf(
          cluster.create(kinds.VolumeAttachment, { metadata: { name: uid }, spec }),
          isStale,
          () => Effect.void
        )
      }
      yield* Effect.catchIf(growOnNode(claim), isStale, () => Effect.void)
    })

  const unmount = ({ metadata: { uid } }: Pod): Effect.Effect<void, PortError> =>
    Effect.gen(function* () {
      const mounted = mounts.get(uid)
      // A detach comes well after the pod has gone, which is when a request must not be raised yet.
      if (mounted?.offlineId !== undefined) yield* Effect.sleep(500)
      mounts.delete(uid)
      if (mounted?.offlineId === undefined) return
      if (!isMounted(mounted.claimUid)) offlineDriver.volume(mounted.offlineId).state = "created"
      const ref = { kind: kinds.VolumeAttachment, name: uid }
      const attachment = yield* cluster.get(ref)
      if (attachment) yield* cluster.delete(ref, { uid: attachment.metadata.uid })
    })

  return together(
    startKubelet(cluster, { beforeStart: mount }),
    follow<Pod>(cluster, { kind: kinds.Pod }, (pod, gone) => (gone ? unmount(pod) : Effect.void)),
    follow<PersistentVolumeClaim>(cluster, { kind: kinds.PersistentVolumeClaim }, (claim, gone) =>
      gone ? Effect.void : growOnNode(claim)
    )
  )
}

export async function until<A>(what: string, read: () => Promise<A>, holds: (value: A) => boolean): Promise<A> {
  for (const deadline = Date.now() + 240_000; Date.now() < deadline; await Effect.runPromise(Effect.sleep(300))) {
    const value = await read()
    if (holds(value)) return value
  }
  throw new Error(`Gave up waiting until ${what}.`)
}

export async function startRealStage(): Promise<RealStage> {
  const offlineDriver = simulateCsiDriver({ driver: OFFLINE_DRIVER, mode: "OFFLINE" })
  const [plane, online, offline] = await Promise.all([startControlPlane(), startGoDriver(), serveDriver(offlineDriver)])
  const { admin } = plane
  const stopResizers = [online, offline].map(({ endpoint }) =>
    startProgram(tool("bin/csi-resizer"), [
      ...[`--kubeconfig=${plane.kubeconfig}`, `--csi-address=${endpoint}`, "--timeout=2m", "--resize-timeout=2m"],
      ...["--kube-api-qps=500", "--kube-api-burst=1000", "--retry-interval-start=200ms", "--retry-interval-max=2s"]
    ])
  )
  const provision = (driver: string, createVolume: (claim: PersistentVolumeClaim) => Promise<string>): Running =>
    startProvisioner(admin, {
      name: driver,
      volumeSpec: async (claim) => ({ csi: { driver, volumeHandle: await createVolume(claim) } })
    })
  const standIns = together(
    startNode(admin, { offlineDriver, online: online.csi, pathOf: online.publish }),
    provision(GO_DRIVER_NAME, (claim) => online.createVolume(requestedBytes(claim))),
    provision(OFFLINE_DRIVER, (claim) => {
      offlineDriver.addVolume(claim.metadata.uid, requestedBytes(claim))
      return Promise.resolve(claim.metadata.uid)
    })
  )
  await addNode(admin, "node-a")
  for (const [name, provisioner] of Object.entries({ standard: GO_DRIVER_NAME, offline: OFFLINE_DRIVER })) {
    await promised(admin).create(kinds.StorageClass, manifests.storageClass(name, { provisioner }))
  }

  const read = (namespace: string): Promise<Contents> =>
    Effect.runPromise(
      Effect.all({
        set: readers.statefulSets.get(admin, "db", namespace),
        pods: readers.pods.list(admin, { namespace }),
        claims: readers.claims.list(admin, { namespace }),
        records: Effect.map(
          admin.list({ kind: kinds.ConfigMap, namespace, labelSelector: "volguard/journal" }),
          ({ items }) => items.length
        )
      })
    )
  return {
    plane,
    offlineDriver,
    read,
    create(namespace, manifest) {
      const { apiVersion = "", kind = "" } = manifest
      const served = { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true }
      return promised(admin).create(served, { ...manifest, metadata: { ...manifest.metadata, namespace } })
    },
    async ready(namespace, replicas) {
      await until(
        `${namespace} has ${replicas} Ready replicas`,
        () => Effect.runPromise(readers.statefulSets.get(admin, "db", namespace)),
        (set) => set?.status?.readyReplicas === replicas && set.status.replicas === replicas && !isTerminating(set)
      )
      // The scheduler does not wait for a claim's phase, which the binder writes last.
      return until(
        `the claims that ${namespace} uses are Bound`,
        () => read(namespace),
        ({ pods, claims }) =>
          pods
            .flatMap(claimNamesOf)
            .every((name) => claims.some((claim) => claim.metadata.name === name && isClaimBound(claim)))
      )
    },
    async stop() {
      await Promise.allSettled([standIns.stop(), ...stopResizers.map((stop) => stop())]).then(async ([standing]) => {
        offline.stop()
        await Promise.all([online.close(), plane.stop()])
        if (standing.status === "rejected") throw standing.reason
      })
    }
  }
}
