import { kinds, type KubeObject, type Manifest } from "@volguard/core"
import {
  clusterCachePort,
  clusterPort,
  manifests,
  simulateKubernetes,
  type ObjectChange,
  type SimulatedKubernetes
} from "@volguard/testkit"

export const OWNER = "team"
export const MARKER = "volguard/owner"

export interface World {
  readonly host: SimulatedKubernetes
  readonly guest: SimulatedKubernetes
  readonly hostId: string
}

export const { storageClass } = manifests

/** A class as an earlier pass would have left it, written out here so as not to lean on the code under test. */
export function copyOf(hostId: string, name: string, fields: Record<string, unknown> = {}): Manifest {
  const wrote = {
    allowVolumeExpansion: 1,
    metadata: { annotations: {}, labels: {} },
    parameters: {},
    provisioner: 1,
    reclaimPolicy: 1,
    volumeBindingMode: 1
  }
  const annotations = { [MARKER]: OWNER, "volguard/source": hostId, "volguard/fields": JSON.stringify({ v: 1, wrote }) }
  return storageClass(name, { ...fields, metadata: { annotations } })
}

export function worldOf(now: () => number, inHost: Manifest[], inGuest: (hostId: string) => Manifest[]): World {
  const host = simulateKubernetes({ name: "host", now, nodes: [], objects: inHost })
  const hostId = host.admin.get(kinds.Namespace, "kube-system")?.metadata.uid ?? ""
  return { host, hostId, guest: simulateKubernetes({ name: "guest", now, nodes: [], objects: inGuest(hostId) }) }
}

export const portsOf = ({ host, guest }: World) => ({
  host: clusterPort(host),
  cluster: clusterPort(guest),
  cache: clusterCachePort(guest)
})

export const classIn = (cluster: SimulatedKubernetes, name: string): KubeObject | undefined =>
  cluster.admin.get(kinds.StorageClass, name)

export const isMarked = (object: KubeObject | undefined): boolean => object?.metadata.annotations?.[MARKER] === OWNER

export const writesTo = (cluster: SimulatedKubernetes): ObjectChange[] =>
  cluster.admin.history.filter(({ by, kind }) => by === "client" && kind.kind === "StorageClass")

/** Names the first write that `isWrong`. */
export function noWrite({ guest }: World, isWrong: (change: ObjectChange) => boolean): true | string {
  const wrong = writesTo(guest).find(isWrong)
  return wrong === undefined || `${wrong.type}: ${wrong.object.metadata.name}`
}

export const invariants = {
  "deletes only what carries its marker": (world: World) =>
    noWrite(world, ({ type, object }) => type === "Deleted" && !isMarked(object)),
  "marks every class that it saves": (world: World) =>
    noWrite(world, ({ type, object }) => type !== "Deleted" && !isMarked(object)),
  "never writes to another owner's class": (world: World) =>
    noWrite(world, ({ previous }) => ![OWNER, undefined].includes(previous?.metadata.annotations?.[MARKER])),
  "never writes to the host": ({ host }: World) => writesTo(host).length === 0
}

/** The guest's classes, without what differs from run to run. */
export const state = ({ guest }: World): unknown =>
  guest.admin
    .list(kinds.StorageClass)
    .map(({ metadata: { name, labels, annotations }, ...fields }) => ({ name, labels, annotations, ...fields }))
    .toSorted((a, b) => a.name.localeCompare(b.name))
