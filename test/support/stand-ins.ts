// The test control plane has no kubelet and no storage. These stand in for both, on any implementation of the port.
import { kinds, type Json, type Kind, type KubeObject, type PersistentVolume } from "@volguard/core"
import type { PersistentVolumeClaim, Pod } from "@volguard/core"
import {
  claimNamesOf,
  conditionOf,
  hasPodEnded,
  isReachableFrom,
  isTerminating,
  unchanged
} from "@volguard/core/internal"
import type { Cluster, PortError, Query } from "@volguard/runtime"
import { isStale, readers } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"

/** Name it as the `provisioner` of a StorageClass. */
export const PROVISIONER = "stand-in.volguard.test"
/** On a pod: `Unready`, `Initialising` or `Failed`. Without it a pod turns Ready, or Succeeded if it does not restart. */
export const POD_STATE = "stand-in/state"
/** On a pod that runs to its end: what it writes to each of its volumes. */
export const WRITES = "stand-in/writes"
/** On a volume or snapshot: the data that it holds. */
export const CONTENT = "stand-in/content"

type Patch = { readonly [field: string]: Json | undefined }

export interface Running {
  /** Rejects if the stand-in met an error that was no lost race. */
  stop(): Promise<void>
}

/** Calls `react` on each object that matches, now and whenever it changes, until stopped. */
export function follow<T extends KubeObject>(
  cluster: Cluster,
  query: Query,
  react: (object: T, gone: boolean) => Effect.Effect<unknown, PortError>
): Running {
  const errors: PortError[] = []
  const reactions = new Set<Promise<unknown>>()
  const known = new Map<string, KubeObject>()
  const start = (object: KubeObject, gone: boolean): void => {
    if (gone) known.delete(object.metadata.uid)
    else known.set(object.metadata.uid, object)
    const reaction = Effect.suspend(() => react(object as T, gone)).pipe(
      Effect.retry({ times: 5, while: ({ reason }) => reason === "Unavailable" }),
      // A lost race means that the object has changed, so another event follows.
      Effect.catchAll((error) => Effect.sync(() => isStale(error) || errors.push(error))),
      Effect.runPromise
    )
    reactions.add(reaction)
    void reaction.then(() => reactions.delete(reaction))
  }
  const watching = Effect.gen(function* () {
    const { items, resourceVersion } = yield* cluster.list(query)
    // What went between the end of one watch and this list has no event.
    const listed = new Set(items.map(({ metadata }) => metadata.uid))
    for (const [uid, object] of known) if (!listed.has(uid)) start(object, true)
    for (const item of items) start(item, false)
    yield* cluster.watch(query, resourceVersion, (event) => {
      if (event.type !== "Bookmark") start(event.object, event.type === "Deleted")
    })
  }).pipe(
    Effect.orElse(() => Effect.sleep(200)),
    Effect.forever,
    Effect.runFork
  )
  return {
    async stop() {
      await Effect.runPromise(Fiber.interrupt(watching))
      await Promise.all(reactions)
      if (errors[0]) throw errors[0]
    }
  }
}

export const together = (...parts: readonly Running[]): Running => ({
  stop: async () => void (await Promise.all(parts.map((part) => part.stop())))
})

const refOf = (kind: Kind, { metadata: { namespace, name } }: KubeObject) => ({ kind, namespace, name })

function statusFor(pod: Pod): { phase: string; ready: "True" | "False" } {
  const state = pod.metadata.annotations?.[POD_STATE]
  if (state === "Initialising") return { phase: "Pending", ready: "False" }
  if (state === "Failed") return { phase: "Failed", ready: "False" }
  if (state === "Unready") return { phase: "Running", ready: "False" }
  return pod.spec.restartPolicy === "Always"
    ? { phase: "Running", ready: "True" }
    : { phase: "Succeeded", ready: "False" }
}

const volumesOf = (cluster: Cluster, pod: Pod): Effect.Effect<PersistentVolume[], PortError> =>
  Effect.gen(function* () {
    const volumes: PersistentVolume[] = []
    for (const name of claimNamesOf(pod)) {
      const volumeName = (yield* readers.claims.get(cluster, name, pod.metadata.namespace))?.spec.volumeName
      const volume = volumeName ? yield* readers.volumes.get(cluster, volumeName) : undefined
      if (volume) volumes.push(volume)
    }
    return volumes
  })

/** Whether each of its claims has a volume that the node reaches. */
const canMount = (cluster: Cluster, pod: Pod, nodeName: string): Effect.Effect<boolean, PortError> =>
  Effect.zipWith(
    readers.nodes.get(cluster, nodeName),
    volumesOf(cluster, pod),
    (node, volumes) =>
      volumes.filter((volume) => node && isReachableFrom(volume, node)).length === claimNamesOf(pod).length
  )

const writeVolumes = (cluster: Cluster, pod: Pod, content: string): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    for (const volume of yield* volumesOf(cluster, pod)) {
      const patch = { metadata: { annotations: { [CONTENT]: content } } }
      yield* cluster.patch(refOf(kinds.PersistentVolume, volume), patch, { uid: volume.metadata.uid })
    }
  })

export interface KubeletOptions {
  /** Nodes whose kubelet never answers. */
  readonly deadNodes?: readonly string[]
  /** Leaves a pod Pending, as a real one does, unless its node reaches its volumes. */
  readonly checksMounts?: boolean
  /** Runs before a pod is started, as a mount does. */
  readonly beforeStart?: (pod: Pod) => Effect.Effect<unknown, PortError>
}

/** Starts scheduled pods and finishes their deletion. Unlike a real one, it starts a pod on a Terminating claim. */
export const startKubelet = (cluster: Cluster, options: KubeletOptions = {}): Running =>
  follow<Pod>(cluster, { kind: kinds.Pod }, (pod, gone) =>
    Effect.gen(function* () {
      const { nodeName } = pod.spec
      if (gone || !nodeName || options.deadNodes?.includes(nodeName)) return
      const ref = refOf(kinds.Pod, pod)
      if (isTerminating(pod)) {
        if (pod.metadata.deletionGracePeriodSeconds === 0) return
        return yield* cluster.delete(ref, { uid: pod.metadata.uid }, { gracePeriodSeconds: 0 })
      }
      const { phase, ready } = statusFor(pod)
      if (hasPodEnded(pod) || (pod.status?.phase === phase && conditionOf(pod, "Ready")?.status === ready)) return
      if (pod.status?.phase === "Pending") {
        if (options.checksMounts && !(yield* canMount(cluster, pod, nodeName))) return
        if (options.beforeStart) yield* options.beforeStart(pod)
      }
      const content = pod.metadata.annotations?.[WRITES]
      if (content !== undefined && phase === "Succeeded") yield* writeVolumes(cluster, pod, content)
      const conditions = [
        { ...conditionOf(pod, "PodScheduled"), type: "PodScheduled", status: "True" },
        { type: "Ready", status: ready, lastTransitionTime: new Date().toISOString() }
      ]
      yield* cluster.patch(ref, { status: { phase, conditions } }, unchanged(pod), { subresource: "status" })
    })
  )

/** The content of a claim's data source: `""` for none, and `undefined` while the source is missing. */
const sourceContent = (cluster: Cluster, claim: PersistentVolumeClaim): Effect.Effect<string | undefined, PortError> =>
  Effect.gen(function* () {
    const { dataSource } = claim.spec
    if (!dataSource) return ""
    const { namespace } = claim.metadata
    const source =
      dataSource.kind === "VolumeSnapshot"
        ? yield* readers.snapshots.get(cluster, dataSource.name, namespace)
        : yield* Effect.flatMap(readers.claims.get(cluster, dataSource.name, namespace), (found) =>
            found?.spec.volumeName ? readers.volumes.get(cluster, found.spec.volumeName) : Effect.succeed(undefined)
          )
    return source && (source.metadata.annotations?.[CONTENT] ?? "")
  })

export interface ProvisionerOptions {
  /** The provisioner name to answer to. {@link PROVISIONER} by default. */
  readonly name?: string
  /** Fields that override the new volume's `spec`, such as the `csi` handle of a volume made in a real driver. */
  readonly volumeSpec?: (claim: PersistentVolumeClaim) => Promise<Patch>
}

const pinnedTo = (hostname: string): Patch => ({
  required: {
    nodeSelectorTerms: [{ matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [hostname] }] }]
  }
})

/** Makes a volume for each claim that the binder hands over, pinned to the selected node, and deletes released ones. */
export function startProvisioner(cluster: Cluster, options: ProvisionerOptions = {}): Running {
  const driver = options.name ?? PROVISIONER
  const served = new Set<string>()
  const provision = (claim: PersistentVolumeClaim, gone: boolean): Effect.Effect<void, PortError> =>
    Effect.gen(function* () {
      const { name, namespace, uid, annotations = {} } = claim.metadata
      const handedOver = annotations["volume.kubernetes.io/storage-provisioner"] === driver
      if (gone || !handedOver || claim.spec.volumeName || isTerminating(claim) || served.has(uid)) return
      const content = yield* sourceContent(cluster, claim)
      if (content === undefined) return
      const storageClass = yield* readers.storageClasses.get(cluster, claim.spec.storageClassName ?? "")
      const nodeName = annotations["volume.kubernetes.io/selected-node"]
      const node = nodeName ? yield* readers.nodes.get(cluster, nodeName) : undefined
      const hostname = node?.metadata.labels?.["kubernetes.io/hostname"]
      const overrides = yield* Effect.promise(async () => options.volumeSpec?.(claim))
      yield* cluster.create(kinds.PersistentVolume, {
        metadata: {
          name: `pvc-${uid}`,
          annotations: { "pv.kubernetes.io/provisioned-by": driver, [CONTENT]: content }
        },
        spec: {
          accessModes: claim.spec.accessModes,
          capacity: claim.spec.resources?.requests,
          claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name, uid },
          csi: { driver, volumeHandle: uid },
          persistentVolumeReclaimPolicy: storageClass?.reclaimPolicy ?? "Delete",
          storageClassName: claim.spec.storageClassName,
          volumeMode: claim.spec.volumeMode,
          ...(hostname && { nodeAffinity: pinnedTo(hostname) }),
          ...overrides
        }
      })
      served.add(uid)
    })
  const reclaim = (volume: PersistentVolume, gone: boolean): Effect.Effect<void, PortError> => {
    const ours = volume.metadata.annotations?.["pv.kubernetes.io/provisioned-by"] === driver
    const due = volume.status?.phase === "Released" && volume.spec.persistentVolumeReclaimPolicy === "Delete"
    // By UID alone: a real provisioner destroys the data on what it last saw, whatever has been written since.
    return ours && due && !gone && !isTerminating(volume)
      ? cluster.delete(refOf(kinds.PersistentVolume, volume), { uid: volume.metadata.uid })
      : Effect.void
  }
  return together(
    follow(cluster, { kind: kinds.PersistentVolumeClaim }, provision),
    follow(cluster, { kind: kinds.PersistentVolume }, reclaim)
  )
}

/** Registers a node that the real scheduler will use. */
export async function addNode(cluster: Cluster, name: string, hostname = name, spec: object = {}): Promise<void> {
  const room = { cpu: "1000", memory: "1Ti", pods: "10000" }
  await Effect.runPromise(
    cluster.create(kinds.Node, {
      metadata: { name, labels: { "kubernetes.io/hostname": hostname } },
      spec,
      status: { capacity: room, allocatable: room, conditions: [{ type: "Ready", status: "True" }] }
    })
  )
}

export const startStandIns = (cluster: Cluster, options: KubeletOptions & ProvisionerOptions = {}): Running =>
  together(startKubelet(cluster, options), startProvisioner(cluster, options))
