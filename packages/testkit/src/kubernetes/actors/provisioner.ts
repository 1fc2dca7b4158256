import { kinds, parseQuantity } from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"
import { compareSizes } from "../api/quantity.js"
import type { Tables } from "../api/tables.js"
import {
  CONTENT_ANNOTATION,
  HOSTNAME,
  isGoing,
  PROVISIONED_BY,
  SELECTED_NODE,
  STORAGE_PROVISIONER,
  type SimulatedClaim,
  type SimulatedClass,
  type SimulatedPersistentVolume
} from "../shapes.js"
import { firstMove, type ClusterActor } from "./actor.js"
import { claimRefTo } from "./binder.js"

/** What a new volume will hold, or `undefined` while its source cannot be copied into it. */
function contentFor(
  tables: Tables,
  admin: ClusterAdmin,
  { metadata, spec }: SimulatedClaim
): { readonly content?: string } | undefined {
  const { dataSource } = spec
  if (!dataSource) return {}
  const holds = (size = "0"): boolean => compareSizes(spec.resources.requests.storage, size) >= 0
  if (dataSource.kind === "PersistentVolumeClaim") {
    const source = admin.claim(dataSource.name, metadata.namespace)
    if (source?.status.phase !== "Bound" || isGoing(source) || source.spec.volumeMode !== spec.volumeMode)
      return undefined
    const content = admin.volume(source.spec.volumeName)?.metadata.annotations?.[CONTENT_ANNOTATION]
    return holds(source.status.capacity?.storage) ? { content } : undefined
  }
  const snapshot = tables.get(kinds.VolumeSnapshot, dataSource.name, metadata.namespace)
  const status = snapshot?.status as { readyToUse?: boolean; restoreSize?: string } | undefined
  if (!snapshot || isGoing(snapshot) || !status?.readyToUse || !holds(status.restoreSize)) return undefined
  return { content: snapshot.metadata.annotations?.[CONTENT_ANNOTATION] ?? `snapshot ${dataSource.name}` }
}

function capacityFor(claim: SimulatedClaim, roundUpTo: string | undefined): string {
  const { storage } = claim.spec.resources.requests
  if (roundUpTo === undefined) return storage
  const unit = parseQuantity(roundUpTo)
  return `${Number(((parseQuantity(storage) + unit - 1n) / unit) * unit) / 1024}Ki`
}

function provision(tables: Tables, admin: ClusterAdmin, claim: SimulatedClaim): string | undefined {
  const { uid, annotations = {} } = claim.metadata
  const driver = annotations[STORAGE_PROVISIONER]
  const name = `pvc-${uid}`
  if (claim.spec.volumeName !== undefined || driver === undefined || admin.volume(name)) return undefined
  const { accessModes, storageClassName = "", volumeMode } = claim.spec
  const storageClass = admin.get(kinds.StorageClass, storageClassName) as SimulatedClass | undefined
  const filling = contentFor(tables, admin, claim)
  if (!storageClass || !filling) return undefined
  const { topology, roundUpTo } = storageClass.parameters ?? {}
  const node = topology === "none" ? undefined : admin.get(kinds.Node, annotations[SELECTED_NODE] ?? "")
  const onNode = { key: HOSTNAME, operator: "In", values: [node?.metadata.labels?.[HOSTNAME] ?? node?.metadata.name] }
  admin.create({
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: {
      name,
      annotations: { [PROVISIONED_BY]: driver, ...(filling.content && { [CONTENT_ANNOTATION]: filling.content }) }
    },
    spec: {
      accessModes,
      storageClassName,
      volumeMode,
      capacity: { storage: capacityFor(claim, roundUpTo) },
      persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      claimRef: claimRefTo(claim),
      csi: { driver, volumeHandle: name },
      nodeAffinity: node && { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } }
    }
  })
  return `makes volume ${name} for claim ${claim.metadata.name}`
}

function reclaim(admin: ClusterAdmin, volume: SimulatedPersistentVolume): string | undefined {
  const { claimRef, persistentVolumeReclaimPolicy } = volume.spec
  if (volume.status.phase !== "Released" || persistentVolumeReclaimPolicy !== "Delete" || isGoing(volume))
    return undefined
  admin.delete(volume)
  return `destroys volume ${volume.metadata.name}, released by claim ${claimRef?.name}`
}

/** A CSI driver's external provisioner, for every class. It fills volumes from snapshots and claims. */
export const provisioner = (tables: Tables): ClusterActor => ({
  name: "provisioner",
  watches: [kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.StorageClass, kinds.VolumeSnapshot],
  step: (admin) =>
    firstMove(admin.claims(), (claim) => provision(tables, admin, claim)) ??
    firstMove(admin.volumes(), (volume) => reclaim(admin, volume))
})
