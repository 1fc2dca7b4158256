import type { Manifest } from "@volguard/core"
import { applyMergePatch } from "./api/json.js"
import { HOSTNAME } from "./shapes.js"

const built = (apiVersion: string, kind: string, name: string, body: object, changes: object): Manifest =>
  applyMergePatch({ apiVersion, kind, metadata: { name }, ...body }, changes) as Manifest

const claimSpec = (size: string, storageClassName: string): object => ({
  accessModes: ["ReadWriteOnce"],
  storageClassName,
  resources: { requests: { storage: size } }
})

const containers = (): object[] => [{ name: "main", image: "example.invalid/main" }]

/** Small manifests that the simulator and a real API server both accept. Each takes a JSON merge patch last. */
export const manifests = {
  node: (name: string, changes: object = {}): Manifest =>
    built(
      "v1",
      "Node",
      name,
      { metadata: { name, labels: { [HOSTNAME]: name } }, status: { conditions: [{ type: "Ready", status: "True" }] } },
      changes
    ),

  /** Its volumes can be expanded. */
  storageClass: (name: string, changes: object = {}): Manifest =>
    built(
      "storage.k8s.io/v1",
      "StorageClass",
      name,
      { provisioner: "csi.volguard.test", allowVolumeExpansion: true },
      changes
    ),

  /** 1Gi of the class `standard`. */
  claim: (name: string, changes: object = {}): Manifest =>
    built("v1", "PersistentVolumeClaim", name, { spec: claimSpec("1Gi", "standard") }, changes),

  /** 1Gi of the class `standard`, made by hand. */
  volume: (name: string, changes: object = {}): Manifest => {
    const csi = { driver: "csi.volguard.test", volumeHandle: name }
    const spec = { accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" }, storageClassName: "standard", csi }
    return built("v1", "PersistentVolume", name, { spec }, changes)
  },

  /** Mounts the named claims. */
  pod: (name: string, claims: readonly string[] = [], changes: object = {}): Manifest => {
    const volumes = claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }))
    return built("v1", "Pod", name, { spec: { containers: containers(), volumes } }, changes)
  },

  /** Its pods are labelled `app: NAME`. By default 3 replicas, each with 1Gi of `standard` from the template `data`. */
  statefulSet: (
    name: string,
    shape: {
      readonly replicas?: number
      readonly storageClass?: string
      /** Each claim template's size, by name. */
      readonly claims?: Readonly<Record<string, string>>
    } = {},
    changes: object = {}
  ): Manifest => {
    const { replicas = 3, storageClass = "standard", claims = { data: "1Gi" } } = shape
    const labels = { app: name }
    const volumeClaimTemplates = Object.entries(claims).map(([template, size]) => ({
      metadata: { name: template },
      spec: claimSpec(size, storageClass)
    }))
    const template = { metadata: { labels }, spec: { containers: containers() } }
    const spec = { replicas, serviceName: name, selector: { matchLabels: labels }, template, volumeClaimTemplates }
    return built("apps/v1", "StatefulSet", name, { spec }, changes)
  },

  /** A snapshot of 1Gi that is ready to use. */
  snapshot: (name: string, changes: object = {}): Manifest => {
    const spec = { source: { persistentVolumeClaimName: "source" } }
    const status = { readyToUse: true, restoreSize: "1Gi" }
    return built("snapshot.storage.k8s.io/v1", "VolumeSnapshot", name, { spec, status }, changes)
  },

  /** Covers the pods labelled `app: NAME`. */
  disruptionBudget: (name: string, limits: object, changes: object = {}): Manifest => {
    const spec = { selector: { matchLabels: { app: name } }, ...limits }
    return built("policy/v1", "PodDisruptionBudget", name, { spec }, changes)
  }
}
