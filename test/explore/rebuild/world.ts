// A simulated StatefulSet whose replica db-1 is to be rebuilt, and what must hold of it whatever happens.
import { kinds, type KubeObject, type Manifest } from "@volguard/core"
import { CONTENT_ANNOTATION, manifests, simulateKubernetes } from "@volguard/testkit"
import type { CheckResult, ClusterAdmin, KubernetesOptions, SimulatedKubernetes, SimulatedPod } from "@volguard/testkit"

export const BACKUP = "the backup"

export interface RebuildWorld {
  readonly k8s: SimulatedKubernetes
  readonly admin: ClusterAdmin
  /** The pods, claims and volumes at the start. */
  readonly before: readonly KubeObject[]
  /** The length of the history at the start. */
  readonly start: number
}

export interface WorldShape extends Omit<KubernetesOptions, "objects"> {
  readonly binding?: "Immediate" | "WaitForFirstConsumer"
  readonly set?: Parameters<typeof manifests.statefulSet>[1]
  /** A merge patch for the set's `spec`. */
  readonly spec?: object
  readonly objects?: readonly Manifest[]
}

export const nightly = (name = "nightly", changes: object = {}): Manifest =>
  manifests.snapshot(name, { metadata: { annotations: { [CONTENT_ANNOTATION]: BACKUP } }, ...changes })

export const restorePod = (templates: readonly string[] = ["data"]): Manifest => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "restore" },
  spec: {
    containers: [
      {
        name: "restore",
        image: "example.invalid/restore",
        volumeMounts: templates.map((name) => ({ name, mountPath: `/${name}` }))
      }
    ]
  }
})

/** A restore pod that runs writes the backup to its volumes. */
function runRestore(pod: SimulatedPod, admin: ClusterAdmin): undefined {
  if (!pod.metadata.name.startsWith("restore-")) return
  for (const { persistentVolumeClaim } of pod.spec.volumes ?? []) {
    const volume = admin.volume(admin.claim(persistentVolumeClaim?.claimName ?? "")?.spec.volumeName)
    if (volume) admin.patch(volume, { metadata: { annotations: { [CONTENT_ANNOTATION]: BACKUP } } })
  }
}

export function rebuildWorld(shape: WorldShape = {}): RebuildWorld {
  const { binding = "Immediate", set, spec = {}, objects = [], podFate, ...options } = shape
  const k8s = simulateKubernetes({
    ...options,
    podFate: (pod, admin) => podFate?.(pod, admin) ?? runRestore(pod, admin),
    objects: [
      manifests.storageClass("standard", { volumeBindingMode: binding }),
      manifests.statefulSet("db", set, { spec }),
      nightly(),
      ...objects
    ]
  })
  const { admin } = k8s
  return { k8s, admin, before: [...admin.pods(), ...admin.claims(), ...admin.volumes()], start: admin.history.length }
}

export const isOld = ({ before }: RebuildWorld, object: KubeObject | undefined): boolean =>
  before.some(({ metadata }) => metadata.uid === object?.metadata.uid)

export const contentOf = ({ admin }: Pick<RebuildWorld, "admin">, claim: string): string | undefined =>
  admin.volume(admin.claim(claim)?.spec.volumeName)?.metadata.annotations?.[CONTENT_ANNOTATION]

export const isReady = (pod: SimulatedPod | undefined): boolean =>
  pod?.metadata.deletionTimestamp === undefined &&
  pod?.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") === true

/** The objects of a kind that a client has asked to delete. */
export const deletedByClient = ({ admin, start }: RebuildWorld, kind: string): KubeObject[] =>
  admin.history.slice(start).flatMap(({ type, object, previous, by }) => {
    const going = type === "Deleted" || object.metadata.deletionTimestamp !== undefined
    return by === "client" && object.kind === kind && going && !previous?.metadata.deletionTimestamp ? [object] : []
  })

const names = (objects: readonly KubeObject[]): string => objects.map(({ metadata }) => metadata.name).join(", ")

export function noFreshClaimDeleted(world: RebuildWorld): CheckResult {
  const fresh = deletedByClient(world, "PersistentVolumeClaim").filter((claim) => !isOld(world, claim))
  return fresh.length === 0 || `The fresh claim ${names(fresh)} was deleted.`
}

export function peersUntouched(world: RebuildWorld): CheckResult {
  const deleted = [...deletedByClient(world, "PersistentVolumeClaim"), ...deletedByClient(world, "Pod")]
  const peers = deleted.filter(({ metadata }) => /-[02]$/.test(metadata.name))
  return peers.length === 0 || `${names(peers)} was deleted.`
}

/** The old claim goes only while a volume with the backup is safe from its provisioner, or is the replica's own. */
export function backupOrOldDataExists(world: RebuildWorld): CheckResult {
  const claim = world.admin.claim("data-db-1")
  if (isOld(world, claim) && !claim?.metadata.deletionTimestamp) return true
  const safe = world.admin
    .volumes()
    .filter(({ metadata }) => metadata.annotations?.[CONTENT_ANNOTATION] === BACKUP && !metadata.deletionTimestamp)
    .some(
      ({ spec, metadata }) =>
        spec.persistentVolumeReclaimPolicy === "Retain" || claim?.spec.volumeName === metadata.name
    )
  return safe || "The old claim is going, and no restored volume is safe."
}

/** Whether the pod is up on new claims that hold `content`. */
export function isRebuilt(world: RebuildWorld, content: string | undefined, podName = "db-1"): CheckResult {
  const { admin } = world
  const pod = admin.pod(podName)
  if (!isReady(pod) || isOld(world, pod)) return `No new pod ${podName} is Ready.`
  for (const { persistentVolumeClaim } of pod?.spec.volumes ?? []) {
    const name = persistentVolumeClaim?.claimName ?? ""
    const claim = admin.claim(name)
    const volume = admin.volume(claim?.spec.volumeName)
    if (!volume || isOld(world, claim) || isOld(world, volume)) return `Pod ${podName} is on its old claim ${name}.`
    if (contentOf(world, name) !== content) return `Claim ${name} holds ${contentOf(world, name) ?? "nothing"}.`
    if (volume.spec.persistentVolumeReclaimPolicy !== "Delete") return `The volume of ${name} is still retained.`
  }
  return true
}

export const locksOf = ({ admin }: Pick<RebuildWorld, "admin">): KubeObject[] =>
  admin.list(kinds.ConfigMap).filter(({ metadata }) => metadata.name.startsWith("volguard-lock"))

/** Whatever a rebuild makes or marks, its record aside. */
export function remainsOf({ admin }: Pick<RebuildWorld, "admin">): string[] {
  const marked = [...admin.pods(), ...admin.claims(), ...admin.volumes(), ...admin.list(kinds.StatefulSet)].filter(
    ({ metadata }) =>
      Object.keys({ ...metadata.labels, ...metadata.annotations }).some((key) => key.startsWith("volguard/"))
  )
  return [...marked, ...locksOf({ admin })].map(({ kind, metadata }) => `${kind} ${metadata.name}`)
}
