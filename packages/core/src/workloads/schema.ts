import * as Schema from "effect/Schema"
import { parseQuantity } from "../quantity/quantity.js"
import type {
  ClusterNode,
  InstanceSet,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StatefulSet,
  StorageClass,
  VolumeSnapshot
} from "./views.js"

/** A struct whose fields may all be missing. */
const some = <Fields extends Schema.Struct.Fields>(fields: Fields) => Schema.partial(Schema.Struct(fields))

const keepUnknown = { parseOptions: { onExcessProperty: "preserve" } } as const

function isQuantity(text: string): boolean {
  try {
    return parseQuantity(text) >= 0n
  } catch {
    return false
  }
}

const Text = Schema.String
const Texts = Schema.Array(Text)
const TextMap = Schema.Record({ key: Text, value: Text })

/** A quantity as the Kubernetes API writes it. */
export const QuantitySchema: Schema.Schema<string> = Text.pipe(
  Schema.filter((text) => isQuantity(text) || "Expected a quantity")
)
const Amount = some({ storage: QuantitySchema })
const Expressions = Schema.Array(Schema.Struct({ key: Text, operator: Text, values: Schema.optional(Texts) }))

const Conditions = Schema.Array(
  Schema.Struct({
    type: Text,
    status: Text,
    reason: Schema.optional(Text),
    message: Schema.optional(Text),
    lastTransitionTime: Schema.optional(Schema.NullOr(Text))
  })
)

const labelled = { labels: Schema.optional(TextMap), annotations: Schema.optional(TextMap) }

const metadata = Schema.Struct({
  ...labelled,
  name: Text,
  uid: Text,
  resourceVersion: Text,
  deletionTimestamp: Schema.optional(Text),
  finalizers: Schema.optional(Texts),
  ownerReferences: Schema.optional(
    Schema.Array(
      Schema.Struct({
        apiVersion: Text,
        kind: Text,
        name: Text,
        uid: Text,
        controller: Schema.optional(Schema.Boolean)
      })
    )
  )
})

const NodeSelector = some({
  nodeSelectorTerms: Schema.Array(some({ matchExpressions: Expressions, matchFields: Expressions }))
})

const PodSpec = some({
  affinity: some({
    nodeAffinity: some({ requiredDuringSchedulingIgnoredDuringExecution: NodeSelector }),
    podAntiAffinity: some({
      requiredDuringSchedulingIgnoredDuringExecution: Schema.Array(
        some({ labelSelector: some({ matchExpressions: Expressions }) })
      )
    })
  }),
  tolerations: Schema.Array(some({ key: Text, operator: Text, value: Text, effect: Text })),
  nodeName: Text,
  nodeSelector: TextMap,
  restartPolicy: Text,
  containers: Schema.Array(Schema.Struct({ name: Text, image: Schema.optional(Text) })),
  volumes: Schema.Array(
    Schema.Struct({ name: Text, persistentVolumeClaim: Schema.optional(Schema.Struct({ claimName: Text })) })
  )
})

const ClaimSpec = some({
  accessModes: Texts,
  storageClassName: Text,
  volumeMode: Text,
  volumeName: Text,
  resources: some({ requests: Amount, limits: Amount }),
  dataSource: Schema.Struct({ apiGroup: Schema.optional(Schema.NullOr(Text)), kind: Text, name: Text })
})

const ClaimTemplates = Schema.Array(
  Schema.Struct({ metadata: Schema.Struct({ ...labelled, name: Text }), spec: ClaimSpec })
)

const templated = {
  selector: some({ matchLabels: TextMap, matchExpressions: Expressions }),
  template: some({ metadata: Schema.Struct(labelled), spec: PodSpec }),
  volumeClaimTemplates: Schema.optional(ClaimTemplates)
}

/** Checks the fields of a Pod that volguard reads, and keeps the rest. */
export const PodSchema: Schema.Schema<Pod> = Schema.Struct({
  metadata,
  spec: PodSpec,
  status: Schema.optional(some({ phase: Text, message: Text, conditions: Conditions }))
}).annotations(keepUnknown)

/** Checks the fields of a PersistentVolumeClaim that volguard reads, and keeps the rest. */
export const PersistentVolumeClaimSchema: Schema.Schema<PersistentVolumeClaim> = Schema.Struct({
  metadata,
  spec: ClaimSpec,
  status: Schema.optional(
    some({
      phase: Text,
      capacity: Amount,
      allocatedResources: Amount,
      allocatedResourceStatuses: some({ storage: Text }),
      conditions: Conditions
    })
  )
}).annotations(keepUnknown)

/** Checks the fields of a PersistentVolume that volguard reads, and keeps the rest. */
export const PersistentVolumeSchema: Schema.Schema<PersistentVolume> = Schema.Struct({
  metadata,
  spec: some({
    accessModes: Texts,
    capacity: Amount,
    claimRef: some({ namespace: Text, name: Text, uid: Text }),
    csi: Schema.Struct({ driver: Text, volumeHandle: Text }),
    nodeAffinity: some({ required: NodeSelector }),
    persistentVolumeReclaimPolicy: Text,
    storageClassName: Text,
    volumeMode: Text
  }),
  status: Schema.optional(some({ phase: Text }))
}).annotations(keepUnknown)

/** Checks the fields of a StatefulSet that volguard reads, and keeps the rest. */
export const StatefulSetSchema: Schema.Schema<StatefulSet> = Schema.Struct({
  metadata,
  spec: Schema.Struct({
    replicas: Schema.optional(Schema.NonNegativeInt),
    minReadySeconds: Schema.optional(Schema.Number),
    ordinals: Schema.optional(some({ start: Schema.NonNegativeInt })),
    podManagementPolicy: Schema.optional(Text),
    persistentVolumeClaimRetentionPolicy: Schema.optional(some({ whenDeleted: Text, whenScaled: Text })),
    updateStrategy: Schema.optional(some({ type: Text, rollingUpdate: some({ partition: Schema.Number }) })),
    ...templated
  }),
  status: Schema.optional(
    some({
      observedGeneration: Schema.Number,
      replicas: Schema.Number,
      readyReplicas: Schema.Number,
      currentReplicas: Schema.Number,
      updatedReplicas: Schema.Number,
      currentRevision: Text,
      updateRevision: Text
    })
  )
}).annotations(keepUnknown)

/** Checks the fields of a StorageClass that volguard reads, and keeps the rest. */
export const StorageClassSchema: Schema.Schema<StorageClass> = Schema.Struct({
  metadata,
  provisioner: Text,
  allowVolumeExpansion: Schema.optional(Schema.Boolean),
  reclaimPolicy: Schema.optional(Text),
  volumeBindingMode: Schema.optional(Text)
}).annotations(keepUnknown)

/** Checks the fields of a Node that volguard reads, and keeps the rest. */
export const ClusterNodeSchema: Schema.Schema<ClusterNode> = Schema.Struct({
  metadata,
  spec: Schema.optional(
    some({
      unschedulable: Schema.Boolean,
      taints: Schema.Array(Schema.Struct({ key: Text, value: Schema.optional(Text), effect: Text }))
    })
  ),
  status: Schema.optional(some({ conditions: Conditions }))
}).annotations(keepUnknown)

/** Checks the fields of a VolumeSnapshot that volguard reads, and keeps the rest. */
export const VolumeSnapshotSchema: Schema.Schema<VolumeSnapshot> = Schema.Struct({
  metadata,
  spec: Schema.optional(some({ source: some({ persistentVolumeClaimName: Text }) })),
  status: Schema.optional(
    some({
      readyToUse: Schema.Boolean,
      restoreSize: Schema.Union(QuantitySchema, Schema.NonNegativeInt),
      error: some({ message: Text })
    })
  )
}).annotations(keepUnknown)

const MAX_INSTANCES = 100_000
const Count = Schema.Int.pipe(Schema.between(0, MAX_INSTANCES))

const Ordinals = some({
  ranges: Schema.Array(
    Schema.Struct({ start: Schema.Int, end: Schema.Int }).pipe(
      Schema.filter(({ start, end }) => end - start <= MAX_INSTANCES)
    )
  ),
  discrete: Schema.Array(Schema.Int)
})

const counted = { replicas: Schema.optional(Count), ordinals: Schema.optional(Ordinals) }

/** Checks the fields of a KubeBlocks InstanceSet that volguard reads, and keeps the rest. */
export const InstanceSetSchema: Schema.Schema<InstanceSet> = Schema.Struct({
  metadata,
  spec: Schema.Struct({
    ...templated,
    ...counted,
    minReadySeconds: Schema.optional(Schema.Number),
    podManagementPolicy: Schema.optional(Text),
    instances: Schema.optional(
      Schema.Array(
        Schema.Struct({
          ...counted,
          name: Text,
          schedulingPolicy: Schema.optional(PodSpec),
          volumeClaimTemplates: Schema.optional(ClaimTemplates)
        })
      )
    ),
    offlineInstances: Schema.optional(Texts),
    roles: Schema.optional(Schema.Array(Schema.Unknown)),
    flatInstanceOrdinal: Schema.optional(Schema.Boolean),
    enableInstanceAPI: Schema.optional(Schema.Boolean),
    paused: Schema.optional(Schema.Boolean),
    stop: Schema.optional(Schema.Boolean)
  }),
  status: Schema.optional(some({ assignedOrdinals: Schema.Record({ key: Text, value: Ordinals }) }))
}).annotations(keepUnknown)
