// A simulated cluster with one StatefulSet and a resizer, for the tests and for the explorer.
import { kinds, parseQuantity, type Manifest } from "@volguard/core"
import {
  manifests,
  resizerActor,
  simulateKubernetes,
  type KubernetesOptions,
  type ResizerOptions,
  type SimulatedKubernetes
} from "@volguard/testkit"

export interface WorldOptions extends KubernetesOptions {
  readonly resizer?: ResizerOptions
  readonly replicas?: number
  /** The size of the template `data`. */
  readonly size?: string
  /** A merge patch for the set `db`. */
  readonly set?: object
}

export function clusterWithSet(options: WorldOptions = {}): SimulatedKubernetes {
  const { resizer, replicas = 3, size = "1Gi", set = {}, objects = [], ...rest } = options
  const db = manifests.statefulSet("db", { replicas, claims: { data: size } }, set)
  const k8s = simulateKubernetes({ ...rest, objects: [manifests.storageClass("standard"), db, ...objects] })
  k8s.actors.add(resizerActor(resizer))
  return k8s
}

export const DELETES_CLAIMS = {
  spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Delete" } }
}

export const quota = (hard: Record<string, string>): Manifest => ({
  apiVersion: "v1",
  kind: "ResourceQuota",
  metadata: { name: "storage" },
  spec: { hard }
})

export const templateSize = ({ admin }: SimulatedKubernetes, name = "db"): string | undefined =>
  admin.statefulSet(name)?.spec.volumeClaimTemplates?.[0]?.spec.resources.requests.storage

export const capacities = ({ admin }: SimulatedKubernetes): Record<string, string | undefined> =>
  Object.fromEntries(admin.claims().map(({ metadata, status }) => [metadata.name, status.capacity?.storage]))

export const allHave = (k8s: SimulatedKubernetes, size: string): boolean =>
  Object.values(capacities(k8s)).every((capacity = "0") => parseQuantity(capacity) >= parseQuantity(size))

export const uidsOf = (objects: readonly { metadata: { uid: string } }[]): string[] =>
  objects.map(({ metadata }) => metadata.uid).sort()

/** The journal's records, by key. */
export const recordsOf = ({ admin }: SimulatedKubernetes): Record<string, string> =>
  Object.fromEntries(
    admin.list(kinds.ConfigMap).map(({ data }) => [(data as { key: string }).key, (data as { value: string }).value])
  )

/** The changes that clients have made since the start. */
export const clientWrites = ({ admin }: SimulatedKubernetes): number =>
  admin.history.filter(({ by }) => by === "client").length
