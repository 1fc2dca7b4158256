// Each view names the fields that volguard reads. The rest of the object is there too, and passes through writes.
import type { KubeObject, OwnerReference } from "../cluster/object.js"

/** An entry of an object's `status.conditions`. */
export interface ObjectCondition {
  readonly type: string
  readonly status: string
  readonly reason?: string
  readonly message?: string
  readonly lastTransitionTime?: string | null
}

/** One term of a label selector or node selector. */
export interface MatchExpression {
  readonly key: string
  readonly operator: string
  readonly values?: readonly string[]
}

/** Amounts by resource, of which volguard reads only `storage`. */
export interface StorageAmount {
  readonly storage?: string
}

/** An entry of a pod's `spec.volumes`. */
export interface PodVolume {
  readonly name: string
  readonly persistentVolumeClaim?: { readonly claimName: string }
  readonly [field: string]: unknown
}

/** An entry of a pod's `spec.containers`. */
export interface PodContainer {
  readonly name: string
  readonly image?: string
  readonly [field: string]: unknown
}

/** A pod's `spec.affinity`. */
export interface PodAffinity {
  readonly nodeAffinity?: { readonly requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector }
  readonly podAntiAffinity?: {
    readonly requiredDuringSchedulingIgnoredDuringExecution?: readonly {
      readonly labelSelector?: { readonly matchExpressions?: readonly MatchExpression[] }
    }[]
  }
}

/** The `spec` of a pod or pod template. */
export interface PodSpec {
  readonly nodeName?: string
  readonly nodeSelector?: Readonly<Record<string, string>>
  readonly restartPolicy?: string
  readonly volumes?: readonly PodVolume[]
  readonly containers?: readonly PodContainer[]
  readonly affinity?: PodAffinity
  readonly tolerations?: readonly {
    readonly key?: string
    readonly operator?: string
    readonly value?: string
    readonly effect?: string
  }[]
  readonly [field: string]: unknown
}

/** A Pod. */
export interface Pod extends KubeObject {
  readonly spec: PodSpec
  readonly status?: {
    readonly phase?: string
    readonly message?: string
    readonly conditions?: readonly ObjectCondition[]
  }
}

/** The `spec` of a claim or claim template. */
export interface ClaimSpec {
  readonly accessModes?: readonly string[]
  readonly storageClassName?: string
  readonly volumeMode?: string
  readonly volumeName?: string
  readonly resources?: { readonly requests?: StorageAmount; readonly limits?: StorageAmount }
  readonly dataSource?: { readonly apiGroup?: string | null; readonly kind: string; readonly name: string }
  readonly [field: string]: unknown
}

/** A PersistentVolumeClaim. */
export interface PersistentVolumeClaim extends KubeObject {
  readonly spec: ClaimSpec
  readonly status?: {
    readonly phase?: string
    readonly capacity?: StorageAmount
    /** The size that the resizer is working towards. */
    readonly allocatedResources?: StorageAmount
    /** Such as `ControllerResizeInProgress` or `NodeResizePending`. */
    readonly allocatedResourceStatuses?: { readonly storage?: string }
    readonly conditions?: readonly ObjectCondition[]
  }
}

/** Nodes match if any term does. A term matches if all of its expressions do. */
export interface NodeSelector {
  readonly nodeSelectorTerms?: readonly {
    readonly matchExpressions?: readonly MatchExpression[]
    readonly matchFields?: readonly MatchExpression[]
  }[]
}

/** A PersistentVolume. */
export interface PersistentVolume extends KubeObject {
  readonly spec: {
    readonly accessModes?: readonly string[]
    readonly capacity?: StorageAmount
    readonly claimRef?: { readonly namespace?: string; readonly name?: string; readonly uid?: string }
    readonly csi?: { readonly driver: string; readonly volumeHandle: string }
    readonly nodeAffinity?: { readonly required?: NodeSelector }
    readonly persistentVolumeReclaimPolicy?: string
    readonly storageClassName?: string
    readonly volumeMode?: string
  }
  readonly status?: { readonly phase?: string }
}

/** The metadata of a pod template or claim template. */
export interface TemplateMetadata {
  readonly labels?: Readonly<Record<string, string>>
  readonly annotations?: Readonly<Record<string, string>>
  readonly ownerReferences?: readonly OwnerReference[]
  readonly [field: string]: unknown
}

/** An entry of `spec.volumeClaimTemplates`. */
export interface ClaimTemplate {
  readonly metadata: TemplateMetadata & { readonly name: string }
  readonly spec: ClaimSpec
  readonly [field: string]: unknown
}

/** A StatefulSet. */
export interface StatefulSet extends KubeObject {
  readonly spec: {
    readonly replicas?: number
    readonly minReadySeconds?: number
    readonly ordinals?: { readonly start?: number }
    readonly podManagementPolicy?: string
    readonly persistentVolumeClaimRetentionPolicy?: { readonly whenDeleted?: string; readonly whenScaled?: string }
    readonly updateStrategy?: { readonly type?: string; readonly rollingUpdate?: { readonly partition?: number } }
    readonly selector: {
      readonly matchLabels?: Readonly<Record<string, string>>
      readonly matchExpressions?: readonly MatchExpression[]
    }
    readonly template: { readonly metadata?: TemplateMetadata; readonly spec?: PodSpec }
    readonly volumeClaimTemplates?: readonly ClaimTemplate[]
    readonly [field: string]: unknown
  }
  readonly status?: {
    readonly observedGeneration?: number
    readonly replicas?: number
    readonly readyReplicas?: number
    readonly currentReplicas?: number
    readonly updatedReplicas?: number
    readonly currentRevision?: string
    readonly updateRevision?: string
  }
}

/** A StorageClass. */
export interface StorageClass extends KubeObject {
  readonly provisioner: string
  readonly allowVolumeExpansion?: boolean
  readonly reclaimPolicy?: string
  readonly volumeBindingMode?: string
}

/** A Node. Named so as not to hide the DOM's type. */
export interface ClusterNode extends KubeObject {
  readonly spec?: {
    readonly unschedulable?: boolean
    readonly taints?: readonly { readonly key: string; readonly value?: string; readonly effect: string }[]
  }
  readonly status?: { readonly conditions?: readonly ObjectCondition[] }
}

/** A VolumeSnapshot. */
export interface VolumeSnapshot extends KubeObject {
  readonly spec?: { readonly source?: { readonly persistentVolumeClaimName?: string } }
  readonly status?: {
    readonly readyToUse?: boolean
    readonly restoreSize?: string | number
    readonly error?: { readonly message?: string }
  }
}

/** Which ordinals a KubeBlocks InstanceSet, or one of its instance templates, may use. */
export interface InstanceOrdinals {
  readonly ranges?: readonly { readonly start: number; readonly end: number }[]
  readonly discrete?: readonly number[]
}

/** A KubeBlocks InstanceSet. */
export interface InstanceSet extends KubeObject {
  readonly spec: {
    readonly replicas?: number
    readonly ordinals?: InstanceOrdinals
    readonly minReadySeconds?: number
    readonly podManagementPolicy?: string
    readonly selector: StatefulSet["spec"]["selector"]
    readonly template: StatefulSet["spec"]["template"]
    readonly volumeClaimTemplates?: readonly ClaimTemplate[]
    readonly instances?: readonly {
      readonly name: string
      readonly replicas?: number
      readonly ordinals?: InstanceOrdinals
      readonly schedulingPolicy?: PodSpec
      readonly volumeClaimTemplates?: readonly ClaimTemplate[]
    }[]
    readonly offlineInstances?: readonly string[]
    readonly roles?: readonly unknown[]
    readonly flatInstanceOrdinal?: boolean
    readonly enableInstanceAPI?: boolean
    readonly paused?: boolean
    readonly stop?: boolean
  }
  readonly status?: { readonly assignedOrdinals?: Readonly<Record<string, InstanceOrdinals>> }
}
