// The simulator's own view of the objects. It shares none with the operations, so that it cannot share their mistakes.
import type { Kind, KubeObject, LabelSelectorObject, Metadata } from "@volguard/core"

/** A status condition in the simulator. */
export interface SimulatedCondition {
  readonly type: string
  readonly status: string
  readonly reason?: string
  readonly message?: string
  readonly lastTransitionTime?: string
}

/** Picks nodes by their labels: any one term must match. */
export interface SimulatedNodeSelector {
  readonly nodeSelectorTerms: readonly LabelSelectorObject[]
}

/** A Pod in the simulator. */
export interface SimulatedPod extends KubeObject {
  readonly spec: {
    readonly nodeName?: string
    readonly nodeSelector?: Readonly<Record<string, string>>
    readonly affinity?: {
      readonly nodeAffinity?: { readonly requiredDuringSchedulingIgnoredDuringExecution?: SimulatedNodeSelector }
    }
    readonly schedulingGates?: readonly { readonly name: string }[]
    readonly restartPolicy?: string
    readonly terminationGracePeriodSeconds?: number
    readonly volumes?: readonly {
      readonly name: string
      readonly persistentVolumeClaim?: { readonly claimName: string }
    }[]
    readonly [field: string]: unknown
  }
  readonly status: { readonly phase: string; readonly conditions?: readonly SimulatedCondition[] }
}

/** A PersistentVolumeClaim in the simulator. */
export interface SimulatedClaim extends KubeObject {
  readonly spec: {
    readonly accessModes: readonly string[]
    readonly resources: { readonly requests: { readonly storage: string } }
    readonly storageClassName?: string
    readonly volumeMode?: string
    readonly volumeName?: string
    readonly dataSource?: { readonly apiGroup?: string | null; readonly kind: string; readonly name: string }
    readonly dataSourceRef?: { readonly apiGroup?: string | null; readonly kind: string; readonly name: string }
  }
  readonly status: {
    readonly phase: string
    readonly capacity?: { readonly storage: string }
    readonly allocatedResources?: { readonly storage?: string }
    readonly allocatedResourceStatuses?: { readonly storage?: string }
    readonly conditions?: readonly SimulatedCondition[]
  }
}

/** A PersistentVolume in the simulator. */
export interface SimulatedPersistentVolume extends KubeObject {
  readonly spec: {
    readonly accessModes: readonly string[]
    readonly capacity: { readonly storage: string }
    readonly storageClassName?: string
    readonly volumeMode?: string
    readonly persistentVolumeReclaimPolicy?: string
    readonly claimRef?: { readonly namespace?: string; readonly name?: string; readonly uid?: string }
    readonly nodeAffinity?: { readonly required?: SimulatedNodeSelector }
    readonly csi?: { readonly driver: string; readonly volumeHandle: string }
  }
  readonly status: { readonly phase: string }
}

/** A StatefulSet in the simulator. */
export interface SimulatedSet extends KubeObject {
  readonly spec: {
    readonly replicas: number
    readonly serviceName?: string
    readonly selector: LabelSelectorObject
    readonly ordinals?: { readonly start?: number }
    readonly podManagementPolicy: string
    readonly revisionHistoryLimit?: number
    readonly updateStrategy: { readonly type: string; readonly rollingUpdate?: { readonly partition?: number } }
    readonly persistentVolumeClaimRetentionPolicy: { readonly whenDeleted: string; readonly whenScaled: string }
    readonly template: { readonly metadata?: Partial<Metadata>; readonly spec: SimulatedPod["spec"] }
    readonly volumeClaimTemplates?: readonly { readonly metadata: Metadata; readonly spec: SimulatedClaim["spec"] }[]
  }
  readonly status: { readonly replicas: number; readonly readyReplicas?: number; readonly currentRevision?: string }
}

export interface SimulatedClass extends KubeObject {
  readonly provisioner: string
  readonly parameters?: Readonly<Record<string, string>>
  readonly reclaimPolicy: string
  readonly volumeBindingMode: string
  readonly allowVolumeExpansion?: boolean
}

export const DISRUPTION_BUDGET: Kind = {
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  plural: "poddisruptionbudgets",
  namespaced: true
}

export const CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
export const VOLUME_PROTECTION = "kubernetes.io/pv-protection"
export const SELECTED_NODE = "volume.kubernetes.io/selected-node"
export const STORAGE_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
export const PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
export const BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
export const HOSTNAME = "kubernetes.io/hostname"

/** The annotation that stands for the bytes on a simulated volume or snapshot. An empty volume has none. */
export const CONTENT_ANNOTATION = "volguard.test/content"

export const isGoing = (object: KubeObject): boolean => object.metadata.deletionTimestamp !== undefined

export const hasEnded = (pod: SimulatedPod): boolean =>
  pod.status.phase === "Succeeded" || pod.status.phase === "Failed"

export const isReady = (pod: SimulatedPod): boolean =>
  pod.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false

export const mountedClaims = (pod: SimulatedPod): string[] =>
  (pod.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? [])

let lastTimestamp = { second: NaN, text: "" }

/** RFC 3339 in whole seconds, as the API server writes times. */
export function timestamp(epochMs: number): string {
  const second = Math.floor(epochMs / 1000)
  if (second !== lastTimestamp.second)
    lastTimestamp = { second, text: `${new Date(epochMs).toISOString().slice(0, 19)}Z` }
  return lastTimestamp.text
}
