import {
  kinds,
  matchesSelector,
  parseSelector,
  type KubeObject,
  type Manifest,
  type OwnerReference
} from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"
import { ApiError } from "../api/api-error.js"
import { sameJson, shortHash } from "../api/json.js"
import { hasEnded, isGoing, isReady, type SimulatedPod, type SimulatedSet } from "../shapes.js"
import { firstMove, type ClusterActor } from "./actor.js"

const REVISION_LABEL = "controller-revision-hash"

/** One set as the controller finds it. */
interface Sync {
  readonly admin: ClusterAdmin
  readonly set: SimulatedSet
  readonly revision: string
  readonly ordinals: readonly number[]
  /** The pods that it owns or may adopt, by ordinal. */
  readonly pods: ReadonlyMap<number, SimulatedPod>
}

const ownerOf = ({ apiVersion = "", kind = "", metadata: { name, uid } }: KubeObject): OwnerReference => ({
  apiVersion,
  kind,
  name,
  uid,
  controller: true,
  blockOwnerDeletion: true
})

const controllerOf = (object: KubeObject): string | undefined =>
  object.metadata.ownerReferences?.find((owner) => owner.controller)?.uid

const isHealthy = (pod: SimulatedPod | undefined): boolean => pod !== undefined && isReady(pod) && !isGoing(pod)

const claimsOf = (set: SimulatedSet, ordinal: number) =>
  (set.spec.volumeClaimTemplates ?? []).map((template) => ({
    template,
    name: `${template.metadata.name}-${set.metadata.name}-${ordinal}`
  }))

function adopt({ admin, set, pods }: Sync): string | undefined {
  const orphan = [...pods.values()].find((pod) => controllerOf(pod) === undefined && !isGoing(pod))
  if (!orphan) return undefined
  admin.patch(orphan, { metadata: { ownerReferences: [...(orphan.metadata.ownerReferences ?? []), ownerOf(set)] } })
  return `adopts pod ${orphan.metadata.name}`
}

/** A retention policy works through owner references: the garbage collector does the deleting. */
function applyRetention({ admin, set, pods, ordinals }: Sync): string | undefined {
  const { whenDeleted, whenScaled } = set.spec.persistentVolumeClaimRetentionPolicy
  return firstMove(pods, ([ordinal, pod]) => {
    const doomed = whenScaled === "Delete" && !ordinals.includes(ordinal)
    const wanted = doomed ? [ownerOf(pod)] : whenDeleted === "Delete" ? [ownerOf(set)] : []
    return firstMove(claimsOf(set, ordinal), ({ name }) => {
      const claim = admin.claim(name, set.metadata.namespace)
      const owners = claim?.metadata.ownerReferences ?? []
      const others = owners.filter(({ uid }) => uid !== set.metadata.uid && uid !== pod.metadata.uid)
      if (!claim || others.some((owner) => owner.controller) || sameJson(owners, [...others, ...wanted]))
        return undefined
      admin.patch(claim, { metadata: { ownerReferences: [...others, ...wanted] } })
      return `applies its retention policy to claim ${name}`
    })
  })
}

function createClaim({ admin, set }: Sync, ordinal: number): string | undefined {
  const { namespace } = set.metadata
  const missing = claimsOf(set, ordinal).find(({ name }) => !admin.claim(name, namespace))
  if (!missing) return undefined
  const { metadata, spec } = missing.template
  const labels = { ...metadata.labels, ...set.spec.selector.matchLabels }
  try {
    const named = { name: missing.name, namespace, labels, annotations: metadata.annotations }
    admin.create({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: named, spec })
    return `creates claim ${missing.name}`
  } catch (error) {
    // Over quota, say. The real controller records an event and tries again later.
    if (error instanceof ApiError) return undefined
    throw error
  }
}

function podFor({ set, revision }: Sync, ordinal: number): Manifest {
  const { metadata, spec } = set.spec.template
  const name = `${set.metadata.name}-${ordinal}`
  const claimed = claimsOf(set, ordinal).map((claim) => ({
    name: claim.template.metadata.name,
    persistentVolumeClaim: { claimName: claim.name }
  }))
  const unclaimed = (spec.volumes ?? []).filter((volume) => !claimed.some((each) => each.name === volume.name))
  const identity = { "statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": String(ordinal) }
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      ...metadata,
      name,
      namespace: set.metadata.namespace,
      labels: { ...metadata?.labels, ...identity, [REVISION_LABEL]: revision },
      ownerReferences: [ownerOf(set)]
    },
    spec: { ...spec, hostname: name, subdomain: set.spec.serviceName, volumes: [...claimed, ...unclaimed] }
  }
}

/** The real controller does not watch claims, so it sees that one has gone only when a pod or the set changes. */
function hasNoticedLostClaims({ admin, set, pods }: Sync, ordinal: number): boolean {
  const lost = claimsOf(set, ordinal).filter(({ name }) => !admin.claim(name, set.metadata.namespace))
  if (lost.length === 0) return false
  const removal = admin.history.findLast(
    ({ type, object }) => type === "Deleted" && lost.some(({ name }) => name === object.metadata.name)
  )
  return [set, ...pods.values()].some(({ metadata }) => Number(metadata.resourceVersion) > (removal?.revision ?? 0))
}

function tendReplica(sync: Sync, ordinal: number): string | undefined {
  const { admin, set } = sync
  const { name, namespace } = set.metadata
  const pod = sync.pods.get(ordinal)
  if (pod) {
    if (isGoing(pod)) return undefined
    if (hasEnded(pod)) return remove(admin, pod, "which has ended")
    return pod.status.phase === "Pending" && hasNoticedLostClaims(sync, ordinal)
      ? createClaim(sync, ordinal)
      : undefined
  }
  const created = createClaim(sync, ordinal)
  const claims = claimsOf(set, ordinal).map((claim) => admin.claim(claim.name, namespace))
  if (created || claims.some((claim) => !claim || isGoing(claim)) || admin.pod(`${name}-${ordinal}`, namespace)) {
    return created
  }
  return `creates pod ${admin.create(podFor(sync, ordinal)).metadata.name}`
}

function remove(admin: ClusterAdmin, pod: SimulatedPod, why: string): string {
  admin.delete(pod)
  return `deletes pod ${pod.metadata.name}, ${why}`
}

function tendReplicas(sync: Sync): string | undefined {
  const { admin, set, pods, ordinals, revision } = sync
  const ordered = set.spec.podManagementPolicy === "OrderedReady"
  for (const ordinal of ordinals) {
    const move = tendReplica(sync, ordinal)
    if (move !== undefined || (ordered && !isHealthy(pods.get(ordinal)))) return move
  }
  const newestFirst = [...pods].sort(([a], [b]) => b - a)
  for (const [, pod] of newestFirst.filter(([ordinal]) => !ordinals.includes(ordinal))) {
    if (!isGoing(pod)) return remove(admin, pod, "to scale down")
    if (ordered) return undefined
  }
  const { type, rollingUpdate } = set.spec.updateStrategy
  if (type !== "RollingUpdate") return undefined
  for (const ordinal of ordinals.slice(rollingUpdate?.partition ?? 0).reverse()) {
    const pod = pods.get(ordinal)
    if (pod && !isGoing(pod) && pod.metadata.labels?.[REVISION_LABEL] !== revision)
      return remove(admin, pod, "to update it")
    if (!isHealthy(pod)) return undefined
  }
  return undefined
}

function report({ admin, set, pods, revision }: Sync): string | undefined {
  const all = [...pods.values()]
  const at = (wanted: string): number =>
    all.filter((pod) => !isGoing(pod) && pod.metadata.labels?.[REVISION_LABEL] === wanted).length
  const ready = all.filter(isReady).length
  const rolledOut = at(revision) === all.length && ready === all.length
  const currentRevision = rolledOut ? revision : (set.status.currentRevision ?? revision)
  const status = {
    observedGeneration: set.metadata.generation,
    replicas: all.length,
    readyReplicas: ready,
    availableReplicas: ready,
    currentReplicas: at(currentRevision),
    updatedReplicas: at(revision),
    currentRevision,
    updateRevision: revision
  }
  if (sameJson({ ...set.status, ...status }, set.status)) return undefined
  admin.patch(set, { status })
  return `reports ${ready} of ${set.spec.replicas} ready in ${set.metadata.name}`
}

/** The StatefulSet controller: pods and claims in order, adoption, scaling, rolling updates and claim retention. */
export function statefulSetController(): ClusterActor {
  const derived = new Map<string, { revision: string; selector: ReturnType<typeof parseSelector> }>()

  function syncOf(admin: ClusterAdmin, set: SimulatedSet): Sync {
    const { name, namespace, uid, generation } = set.metadata
    const key = `${uid}@${generation}`
    const { revision, selector } = derived.get(key) ?? {
      revision: `${name}-${shortHash(JSON.stringify(set.spec.template))}`,
      selector: parseSelector(set.spec.selector)
    }
    derived.set(key, { revision, selector })
    const pods = new Map<number, SimulatedPod>()
    for (const pod of admin.pods(namespace)) {
      const suffix = pod.metadata.name.startsWith(`${name}-`) ? pod.metadata.name.slice(name.length + 1) : ""
      const ours = (controllerOf(pod) ?? uid) === uid && matchesSelector(selector, pod.metadata.labels)
      if (ours && /^\d+$/.test(suffix)) pods.set(Number(suffix), pod)
    }
    const ordinals: number[] = []
    while (ordinals.length < set.spec.replicas) ordinals.push(ordinals.length + (set.spec.ordinals?.start ?? 0))
    return { admin, set, revision, pods, ordinals }
  }

  return {
    name: "statefulset-controller",
    watches: [kinds.StatefulSet, kinds.Pod, kinds.PersistentVolumeClaim, kinds.ResourceQuota],
    step: (admin) =>
      firstMove(admin.list(kinds.StatefulSet) as readonly SimulatedSet[], (set) => {
        if (isGoing(set)) return undefined
        const sync = syncOf(admin, set)
        return adopt(sync) ?? applyRetention(sync) ?? tendReplicas(sync) ?? report(sync)
      })
  }
}
