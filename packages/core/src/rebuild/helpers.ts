// The objects that a rebuild from a backup makes for a while.
import type { KubeObject, Manifest, Metadata } from "../cluster/object.js"
import { formatSize } from "../quantity/quantity.js"
import { requestedBytes, restoreBytes, snapshotDataSource } from "../workloads/claims.js"
import { HOSTNAME_LABEL } from "../workloads/nodes.js"
import { named } from "../workloads/objects.js"
import type { PodAffinity, PodSpec } from "../workloads/views.js"
import type { RecordedScene } from "./observation.js"
import { REBUILD_ID_ANNOTATION, REBUILD_LABEL, type RebuildRecord, type RecordedClaim } from "./record.js"
import type { RestorePod } from "./restore-pod.js"
import type { ReplicaClaim, ReplicaView } from "./workload-kind.js"

/** On a helper pod: the UIDs of the claims that it was made for. Its success says nothing about any others. */
export const FILLS_ANNOTATION = "volguard/fills"

export const isMarked = (object: KubeObject, { mark }: RebuildRecord): boolean =>
  object.metadata.labels?.[REBUILD_LABEL] === mark

const markedMetadata = (name: string, own: RestorePod["metadata"], { record, request }: RecordedScene): Metadata => ({
  name,
  namespace: request.namespace,
  labels: { ...own.labels, [REBUILD_LABEL]: record.mark },
  annotations: { ...own.annotations, [REBUILD_ID_ANNOTATION]: record.id }
})

/** Like the template, but without its labels: nothing may take it for one of the workload's claims. */
export function temporaryClaim(recorded: RecordedClaim, template: ReplicaClaim, scene: RecordedScene): Manifest {
  const { dataSource, dataSourceRef, volumeName, ...spec } = template.spec
  const snapshot = named(scene.snapshots, recorded.snapshot?.name)
  const needed = snapshot ? (restoreBytes(snapshot) ?? BigInt(recorded.requestedBytes ?? 0)) : 0n
  const bytes = needed > requestedBytes(template) ? needed : requestedBytes(template)
  return {
    metadata: markedMetadata(recorded.temporary ?? "", { annotations: template.annotations }, scene),
    spec: {
      ...spec,
      resources: { requests: { storage: formatSize(bytes) } },
      ...(snapshot && { dataSource: snapshotDataSource(snapshot.metadata.name) })
    }
  }
}

/** The replica's affinity, except that the pod being replaced repels nothing: its node will be free again. */
function affinityBesideOldPod(
  { podSpec: { affinity }, podNameLabel }: ReplicaView,
  pod: string
): PodAffinity | undefined {
  const terms = affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution
  if (terms === undefined || podNameLabel === undefined) return affinity
  const others = { key: podNameLabel, operator: "NotIn", values: [pod] }
  const requiredDuringSchedulingIgnoredDuringExecution = terms.map(({ labelSelector, ...term }) => ({
    ...term,
    labelSelector: labelSelector && {
      ...labelSelector,
      matchExpressions: [...(labelSelector.matchExpressions ?? []), others]
    }
  }))
  return {
    ...affinity,
    podAntiAffinity: { ...affinity?.podAntiAffinity, requiredDuringSchedulingIgnoredDuringExecution }
  }
}

/** It only has to be scheduled. The replica's own image and security settings are known to be admitted. */
function noOpSpec({ containers = [], securityContext, imagePullSecrets }: PodSpec): PodSpec {
  const little = { cpu: "100m", memory: "64Mi" }
  const { image, securityContext: containerContext } = containers[0] ?? { name: "" }
  const resources = { requests: little, limits: little }
  return {
    containers: [{ name: "bind", image, command: ["true"], resources, securityContext: containerContext }],
    securityContext,
    imagePullSecrets,
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 1
  }
}

/** The caller's restore pod, or a no-op one, on the temporary claims and with the replica's placement. */
export function helperPod(fills: string, replica: ReplicaView, scene: RecordedScene): Manifest {
  const { record, request } = scene
  const { labels, annotations } = request.restorePod?.metadata ?? {}
  const spec = request.restorePod?.spec ?? noOpSpec(replica.podSpec)
  const ownVolumes = (spec.volumes ?? []).filter(({ name }) => !record.claims.some(({ template }) => template === name))
  return {
    metadata: markedMetadata(
      record.helperPod ?? "",
      { labels, annotations: { ...annotations, [FILLS_ANNOTATION]: fills } },
      scene
    ),
    spec: {
      restartPolicy: "Never",
      schedulerName: replica.podSpec.schedulerName,
      affinity: affinityBesideOldPod(replica, record.pod.name),
      ...spec,
      nodeSelector: {
        ...replica.podSpec.nodeSelector,
        ...spec.nodeSelector,
        ...(record.node && { [HOSTNAME_LABEL]: record.node.hostname })
      },
      tolerations: [...(replica.podSpec.tolerations ?? []), ...(spec.tolerations ?? [])],
      volumes: [
        ...record.claims.map(({ template, temporary }) => ({
          name: template,
          persistentVolumeClaim: { claimName: temporary }
        })),
        ...ownVolumes
      ]
    }
  }
}
