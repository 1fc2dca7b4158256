import { parseQuantity } from "../quantity/quantity.js"
import type {
  ClaimSpec,
  PersistentVolume,
  PersistentVolumeClaim,
  StorageAmount,
  StorageClass,
  VolumeSnapshot
} from "./views.js"

export const storageBytes = (amount: StorageAmount | undefined): bigint | undefined =>
  amount?.storage === undefined ? undefined : parseQuantity(amount.storage)

/** What a claim or claim template asks for. The API server admits no claim that asks for nothing. */
export const requestedBytes = (claim: { readonly spec: ClaimSpec }): bigint =>
  storageBytes(claim.spec.resources?.requests) ?? 0n

/** What the claim has been given. Unknown until it is bound. */
export const capacityBytes = (claim: PersistentVolumeClaim): bigint | undefined => storageBytes(claim.status?.capacity)

export const isClaimBound = (claim: PersistentVolumeClaim): boolean =>
  claim.status?.phase === "Bound" && Boolean(claim.spec.volumeName)

/** `undefined` asks for the default class, and `""` for none. The beta annotation wins, as it does in Kubernetes. */
export const classNameOf = (claim: {
  readonly metadata: { readonly annotations?: Readonly<Record<string, string>> }
  readonly spec: ClaimSpec
}): string | undefined =>
  claim.metadata.annotations?.["volume.beta.kubernetes.io/storage-class"] ?? claim.spec.storageClassName

export const bindsOnFirstUse = (storageClass: StorageClass | undefined): boolean =>
  storageClass?.volumeBindingMode === "WaitForFirstConsumer"

const DEFAULT_MARKS = [
  "storageclass.kubernetes.io/is-default-class",
  "storageclass.beta.kubernetes.io/is-default-class"
]

/** The class that a claim of this class name gets: with no name, the newest default. */
export function classFor(name: string | undefined, classes: readonly StorageClass[]): StorageClass | undefined {
  if (name !== undefined) return classes.find(({ metadata }) => metadata.name === name)
  const createdAt = ({ metadata }: StorageClass): number => Date.parse(metadata.creationTimestamp ?? "") || 0
  return classes
    .filter(({ metadata }) => DEFAULT_MARKS.some((mark) => metadata.annotations?.[mark] === "true"))
    .sort((a, b) => createdAt(b) - createdAt(a) || (a.metadata.name < b.metadata.name ? -1 : 1))[0]
}

/** What a claim must ask for to be restored from the snapshot. Drivers that cannot tell report nothing, or zero. */
export const restoreBytes = ({ status }: VolumeSnapshot): bigint | undefined =>
  parseQuantity(String(status?.restoreSize ?? 0)) || undefined

export const snapshotDataSource = (name: string): NonNullable<ClaimSpec["dataSource"]> => ({
  apiGroup: "snapshot.storage.k8s.io",
  kind: "VolumeSnapshot",
  name
})

/**
 * Why a volume cannot hold its claim's data source, if that shows. Bound proves nothing by itself: the binder gives
 * a claim any free volume that fits, and provisioners other than CSI ones ignore the source.
 */
export function whyNotFilled({ metadata, spec }: PersistentVolume): string | undefined {
  if (metadata.annotations?.["pv.kubernetes.io/bound-by-controller"]) return "existed before the claim did"
  return spec.csi ? undefined : "was not made by a CSI driver"
}
