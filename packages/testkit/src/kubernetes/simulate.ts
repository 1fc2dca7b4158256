import { kinds, type Kind, type Manifest } from "@volguard/core"
import type { Cluster, PortError } from "@volguard/runtime"
import { binder } from "./actors/binder.js"
import { castOf, type ClusterActors } from "./actors/cast.js"
import { disruptionController, garbageCollector, protection, quotaController } from "./actors/collectors.js"
import { kubelet, type PodFate } from "./actors/kubelet.js"
import { provisioner } from "./actors/provisioner.js"
import { scheduler } from "./actors/scheduler.js"
import { statefulSetController } from "./actors/stateful-set.js"
import { adminOf, type ClusterAdmin } from "./admin.js"
import { customRules } from "./api/built-in.js"
import { ApiServer } from "./api/server.js"
import type { ObjectChange } from "./api/tables.js"
import { clusterOf, type ClusterRequest, type Surroundings } from "./cluster.js"
import { manifests } from "./manifests.js"
import type { SimulatedPod } from "./shapes.js"

/** How a simulated cluster starts out. */
export interface KubernetesOptions {
  /** Seeds the UIDs, and so the cluster's identity. Give two clusters two names. */
  readonly name?: string
  /** Epoch milliseconds. Under the explorer, pass on the `now` that `setup` is given. */
  readonly now?: () => number
  /** Custom resources to serve, each with `/status` and `generation`. */
  readonly kinds?: readonly Kind[]
  /** Custom resources to answer for as a cluster without their definition does. */
  readonly notInstalled?: readonly Kind[]
  /** The nodes' names: `node-a`, `node-b` and `node-c` by default. */
  readonly nodes?: readonly string[]
  /** Created in order. The actors then settle. */
  readonly objects?: readonly Manifest[]
  /** What the kubelet makes of each later pod. By default it turns Ready, or Succeeded if it is not to restart. */
  readonly podFate?: (pod: SimulatedPod, admin: ClusterAdmin) => PodFate | undefined
  /** Whether the actors settle after each client's write, as they do by default. The explorer sets their pace itself. */
  readonly settleAfterWrites?: boolean
}

/** A Kubernetes API server and its controllers, in memory. */
export interface SimulatedKubernetes {
  /** The cluster port. */
  readonly cluster: Cluster
  readonly admin: ClusterAdmin
  /**
   * `statefulset-controller`, `binder`, `provisioner`, `scheduler`, `kubelet`, `protection`, `garbage-collector`,
   * `quota` and `disruption-controller`.
   */
  readonly actors: ClusterActors
  /** What clients have asked, oldest first. */
  readonly requests: readonly ClusterRequest[]
  /** Calls `hook` ahead of every client's request, to play a rival or to fail it. Gives the function that removes it. */
  beforeRequest(hook: (request: ClusterRequest) => PortError | undefined | void): () => void
  /** Forgets the history, so that a watch or a page from an earlier version is told `Expired`. */
  compact(): void
  /** Ends every open watch: in good order, or as a broken connection does. */
  endWatches(how: "close" | "drop"): void
}

/** What the kit's other ways into a simulated cluster are built on. */
export interface Backstage {
  readonly server: ApiServer
  /** With the actors left to the explorer. */
  readonly unpaced: Surroundings
  readonly paced: Surroundings
}

const BACKSTAGE = "~backstage"

export const backstageOf = (kubernetes: SimulatedKubernetes): Backstage =>
  (kubernetes as SimulatedKubernetes & { [BACKSTAGE]: Backstage })[BACKSTAGE]

const MAX_REMEMBERED_STARTS = 32

/** The explorer starts the same cluster for every schedule, and replaying its history costs far less than settling it. */
const rememberedStarts = new Map<string, readonly ObjectChange[]>()

function populate(server: ApiServer, actors: ClusterActors, options: KubernetesOptions): void {
  const { name, nodes = ["node-a", "node-b", "node-c"], objects = [] } = options
  const repeatable = options.now !== undefined && options.kinds === undefined
  const key = repeatable ? JSON.stringify([name, server.now(), nodes, objects, server.notInstalled]) : ""
  const known = rememberedStarts.get(key)
  if (known) return known.forEach((change) => server.tables.apply(change))
  const admin = adminOf(server, "admin")
  for (const namespace of ["kube-system", "default"]) {
    admin.create({ apiVersion: "v1", kind: kinds.Namespace.kind, metadata: { name: namespace } })
  }
  for (const manifest of [...nodes.map((node) => manifests.node(node)), ...objects]) admin.create(manifest)
  actors.settle()
  if (rememberedStarts.size >= MAX_REMEMBERED_STARTS) rememberedStarts.clear()
  if (repeatable) rememberedStarts.set(key, [...server.tables.history])
}

/** Starts a simulated cluster. It holds no timer or socket, so there is nothing to close. */
export function simulateKubernetes(options: KubernetesOptions = {}): SimulatedKubernetes {
  const server = new ApiServer(options.name ?? "simulated", options.now ?? Date.now)
  const { tables } = server
  const isServed = (apiVersion: string, kind: string): boolean => server.find(apiVersion, kind) !== undefined
  for (const kind of options.kinds ?? []) {
    if (!isServed(kind.apiVersion, kind.kind)) server.served = [...server.served, { kind, rules: customRules }]
  }
  server.notInstalled = options.notInstalled ?? []
  const absent = server.notInstalled.map(({ apiVersion, kind }) => server.find(apiVersion, kind))
  server.served = server.served.filter((served) => !absent.includes(served))

  const admin = adminOf(server, "admin")
  const actors = castOf(server)
  let populated = false
  actors.add(statefulSetController())
  actors.add(binder(tables))
  actors.add(provisioner(tables))
  actors.add(scheduler())
  actors.add(kubelet((pod, view) => (populated ? options.podFate?.(pod, view) : undefined)))
  actors.add(protection())
  actors.add(garbageCollector(tables, isServed))
  actors.add(quotaController())
  actors.add(disruptionController(tables))

  populate(server, actors, options)
  populated = true

  const requests: ClusterRequest[] = []
  const hooks = new Set<(request: ClusterRequest) => PortError | undefined | void>()
  const before = (request: ClusterRequest): PortError | undefined => {
    requests.push(request)
    for (const hook of hooks) {
      const error = hook(request)
      if (error) return error
    }
    return undefined
  }
  const unpaced = { before, afterWrite: () => undefined }
  const paced = options.settleAfterWrites === false ? unpaced : { before, afterWrite: () => void actors.settle() }

  const kubernetes: SimulatedKubernetes = {
    cluster: clusterOf(server, paced),
    admin,
    actors,
    requests,
    beforeRequest(hook) {
      hooks.add(hook)
      return () => void hooks.delete(hook)
    },
    compact: () => tables.compact(),
    endWatches(how) {
      const open = [...tables.watchers]
      tables.watchers.clear()
      for (const watcher of open) watcher.onEnd(how === "drop")
    }
  }
  return Object.defineProperty(kubernetes, BACKSTAGE, { value: { server, paced, unpaced } satisfies Backstage })
}
