import { kinds } from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"
import { compareSizes } from "../api/quantity.js"
import { classOf, defaultClassName } from "../api/storage-rules.js"
import type { Tables } from "../api/tables.js"
import {
  BOUND_BY_CONTROLLER,
  isGoing,
  PROVISIONED_BY,
  SELECTED_NODE,
  STORAGE_PROVISIONER,
  type SimulatedClaim,
  type SimulatedPersistentVolume
} from "../shapes.js"
import { firstMove, type ClusterActor } from "./actor.js"

export const NO_PROVISIONER = "kubernetes.io/no-provisioner"

const isReservedFor = ({ spec: { claimRef } }: SimulatedPersistentVolume, { metadata }: SimulatedClaim): boolean =>
  claimRef?.name === metadata.name &&
  claimRef.namespace === metadata.namespace &&
  (!claimRef.uid || claimRef.uid === metadata.uid)

const fits = (volume: SimulatedPersistentVolume, { spec }: SimulatedClaim): boolean =>
  !isGoing(volume) &&
  volume.spec.volumeMode === spec.volumeMode &&
  spec.accessModes.every((mode) => volume.spec.accessModes.includes(mode)) &&
  compareSizes(volume.spec.capacity.storage, spec.resources.requests.storage) >= 0

export const reservedVolume = (admin: ClusterAdmin, claim: SimulatedClaim): SimulatedPersistentVolume | undefined =>
  admin.volumes().find((volume) => isReservedFor(volume, claim) && fits(volume, claim))

/** The unclaimed volumes that would do for a claim, smallest first. */
export const freeVolumes = (admin: ClusterAdmin, claim: SimulatedClaim): SimulatedPersistentVolume[] =>
  admin
    .volumes()
    .filter(({ spec }) => !spec.claimRef && (spec.storageClassName ?? "") === (claim.spec.storageClassName ?? ""))
    .filter((volume) => volume.status.phase === "Available" && fits(volume, claim))
    .sort((a, b) => compareSizes(a.spec.capacity.storage, b.spec.capacity.storage))

export function claimRefTo({ metadata: { name, namespace, uid, resourceVersion } }: SimulatedClaim): object {
  return { apiVersion: "v1", kind: "PersistentVolumeClaim", name, namespace, uid, resourceVersion }
}

export function giveVolume(admin: ClusterAdmin, volume: SimulatedPersistentVolume, claim: SimulatedClaim): string {
  admin.patch(volume, {
    metadata: volume.spec.claimRef ? {} : { annotations: { [BOUND_BY_CONTROLLER]: "yes" } },
    spec: { claimRef: claimRefTo(claim) },
    status: { phase: "Bound" }
  })
  return `gives volume ${volume.metadata.name} to claim ${claim.metadata.name}`
}

/** A binding is three writes, and readers can see the states between them. */
function bind(admin: ClusterAdmin, volume: SimulatedPersistentVolume, claim: SimulatedClaim): string | undefined {
  if (!volume.spec.claimRef?.uid || volume.status.phase !== "Bound") return giveVolume(admin, volume, claim)
  if (claim.spec.volumeName === undefined) {
    admin.patch(claim, { spec: { volumeName: volume.metadata.name } })
    return `names volume ${volume.metadata.name} in claim ${claim.metadata.name}`
  }
  if (claim.status.phase === "Bound") return undefined
  const { accessModes, capacity } = volume.spec
  admin.patch(claim, {
    metadata: { annotations: { "pv.kubernetes.io/bind-completed": "yes" } },
    status: { phase: "Bound", accessModes, capacity }
  })
  return `marks claim ${claim.metadata.name} Bound`
}

function syncUnbound(admin: ClusterAdmin, tables: Tables, claim: SimulatedClaim): string | undefined {
  const { name, annotations = {} } = claim.metadata
  const storageClass = classOf(tables, claim)
  const late = storageClass?.volumeBindingMode === "WaitForFirstConsumer"
  const volume = reservedVolume(admin, claim) ?? (late ? undefined : freeVolumes(admin, claim)[0])
  if (volume) return bind(admin, volume, claim)
  const lateDefault = claim.spec.storageClassName === undefined ? defaultClassName(tables) : undefined
  if (lateDefault !== undefined) {
    admin.patch(claim, { spec: { storageClassName: lateDefault } })
    return `gives claim ${name} the default class`
  }
  if (!storageClass || storageClass.provisioner === NO_PROVISIONER || STORAGE_PROVISIONER in annotations)
    return undefined
  if (late && !(SELECTED_NODE in annotations)) return undefined
  admin.patch(claim, { metadata: { annotations: { [STORAGE_PROVISIONER]: storageClass.provisioner } } })
  return `asks for a volume for claim ${name}`
}

function syncClaim(admin: ClusterAdmin, tables: Tables, claim: SimulatedClaim): string | undefined {
  if (claim.spec.volumeName === undefined) return syncUnbound(admin, tables, claim)
  const volume = admin.volume(claim.spec.volumeName)
  const pending = claim.status.phase === "Pending"
  if (volume) {
    const { claimRef } = volume.spec
    const usable = pending
      ? isReservedFor(volume, claim) || (!claimRef && fits(volume, claim))
      : !claimRef || claimRef.uid === claim.metadata.uid
    if (usable) return bind(admin, volume, claim)
  }
  if (claim.status.phase !== "Bound") return undefined
  admin.patch(claim, { status: { phase: "Lost" } })
  return `marks claim ${claim.metadata.name} Lost`
}

function syncVolume(admin: ClusterAdmin, volume: SimulatedPersistentVolume): string | undefined {
  const { name, annotations = {} } = volume.metadata
  const { claimRef, persistentVolumeReclaimPolicy } = volume.spec
  const mark = (phase: string): string | undefined => {
    if (volume.status.phase === phase) return undefined
    admin.patch(volume, { status: { phase } })
    return `marks volume ${name} ${phase}`
  }
  if (!claimRef?.uid) return mark("Available")
  const claim = admin.claim(claimRef.name ?? "", claimRef.namespace)
  if (claim?.metadata.uid !== claimRef.uid) return mark("Released")
  if (claim.spec.volumeName === undefined || claim.spec.volumeName === name) return undefined
  if (PROVISIONED_BY in annotations && persistentVolumeReclaimPolicy === "Delete") return mark("Released")
  admin.patch(volume, { spec: { claimRef: BOUND_BY_CONTROLLER in annotations ? null : { uid: null } } })
  return `frees volume ${name}, whose claim took another`
}

/** The persistent volume controller: it binds claims, and releases the volumes of those that have gone. */
export const binder = (tables: Tables): ClusterActor => ({
  name: "binder",
  watches: [kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.StorageClass],
  step: (admin) =>
    firstMove(admin.volumes(), (volume) => syncVolume(admin, volume)) ??
    firstMove(admin.claims(), (claim) => syncClaim(admin, tables, claim))
})
