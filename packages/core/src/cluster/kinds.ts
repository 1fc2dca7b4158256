import type { Kind } from "./object.js"

const kindOf = (apiVersion: string, kind: string, plural: string, scope: "namespace" | "cluster"): Kind => ({
  apiVersion,
  kind,
  plural,
  namespaced: scope === "namespace"
})

/** The kinds that volguard's operations read or write. */
export const kinds = {
  ConfigMap: kindOf("v1", "ConfigMap", "configmaps", "namespace"),
  Event: kindOf("v1", "Event", "events", "namespace"),
  InstanceSet: kindOf("workloads.kubeblocks.io/v1", "InstanceSet", "instancesets", "namespace"),
  Lease: kindOf("coordination.k8s.io/v1", "Lease", "leases", "namespace"),
  Namespace: kindOf("v1", "Namespace", "namespaces", "cluster"),
  Node: kindOf("v1", "Node", "nodes", "cluster"),
  PersistentVolume: kindOf("v1", "PersistentVolume", "persistentvolumes", "cluster"),
  PersistentVolumeClaim: kindOf("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "namespace"),
  Pod: kindOf("v1", "Pod", "pods", "namespace"),
  ResourceQuota: kindOf("v1", "ResourceQuota", "resourcequotas", "namespace"),
  StatefulSet: kindOf("apps/v1", "StatefulSet", "statefulsets", "namespace"),
  StorageClass: kindOf("storage.k8s.io/v1", "StorageClass", "storageclasses", "cluster"),
  VolumeAttachment: kindOf("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", "cluster"),
  VolumeSnapshot: kindOf("snapshot.storage.k8s.io/v1", "VolumeSnapshot", "volumesnapshots", "namespace")
} as const
