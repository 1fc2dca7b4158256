import { asCached, type Cached, type Kind, type KubeObject, type Manifest, type ObjectRef } from "@volguard/core"
import { PortError, type Cluster, type Query, type WriteOptions } from "@volguard/runtime"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { show, type PortPlan } from "../explorer/port-plan.js"
import { copyJson } from "./api/json.js"
import { matcherOf } from "./api/queries.js"
import type { ApiServer } from "./api/server.js"
import { answering, clusterOf } from "./cluster.js"
import { backstageOf, type SimulatedKubernetes } from "./simulate.js"

const DEAF_MS = 10_000
const OPTIONS_AT: Readonly<Record<string, number>> = { create: 2, replace: 2, patch: 3 }

const isDryRun = (method: string, args: readonly unknown[]): boolean =>
  (args[OPTIONS_AT[method] ?? -1] as WriteOptions | undefined)?.dryRun === true

function describe(method: string, args: readonly unknown[]): string {
  const verb = isDryRun(method, args) ? `dry-run ${method}` : method
  if (method === "create" || method === "replace") {
    return `${verb} ${(args[0] as Kind).kind} ${(args[1] as Manifest).metadata.name}`
  }
  const { kind, name } = args[0] as Query
  const patch = method === "patch" && kind.kind !== "ConfigMap" ? ` ${show(args[1])}` : ""
  return `${verb} ${name === undefined ? kind.plural : `${kind.kind} ${name}`}${patch}`
}

/** A watch that reports nothing. Some time after the first event that it has missed, it turns out to have expired. */
export const deafened = (
  watch: (onEvent: () => void) => Effect.Effect<void, PortError>
): Effect.Effect<void, PortError> =>
  Effect.flatMap(Deferred.make<void>(), (missed) =>
    Effect.raceFirst(
      watch(() => Deferred.unsafeDone(missed, Effect.void)),
      Deferred.await(missed).pipe(
        Effect.zipRight(Effect.sleep(DEAF_MS)),
        Effect.zipRight(
          new PortError({ reason: "Expired", status: 410, message: "The watch has fallen too far behind." })
        )
      )
    )
  )

/** A simulated cluster with its actors, or any other cluster port, ready for the explorer or for `crashAfterWrite`. */
export function clusterPort(cluster: SimulatedKubernetes | Cluster): PortPlan<Cluster> {
  const simulated = "admin" in cluster
  const port = simulated ? clusterOf(backstageOf(cluster).server, backstageOf(cluster).unpaced) : cluster
  return {
    port,
    writes: (method, args) => method !== "get" && method !== "list" && method !== "watch" && !isDryRun(method, args),
    describe,
    deaf: { watch: (query, resourceVersion) => deafened((onEvent) => port.watch(query, resourceVersion, onEvent)) },
    ...(simulated && { actors: cluster.actors })
  }
}

/** Reads as an informer's cache answers them. */
export interface ClusterCache {
  get(ref: ObjectRef): Effect.Effect<Cached<KubeObject> | undefined, PortError>
  list(query: Query): Effect.Effect<readonly Cached<KubeObject>[], PortError>
}

/** The revision just before the last change to anything that `query` covers. */
export function revisionBehind(server: ApiServer, query: Query): number {
  const { kind } = server.resolve(query.kind)
  const covers = matcherOf({ ...query, labelSelector: undefined })
  const last = server.tables.history.findLast((change) => change.kind === kind && covers(change.object))
  return last ? last.revision - 1 : server.tables.revision
}

/** A cache of a simulated cluster, for the explorer. A stale read has missed the last change to what it asks for. */
export function clusterCachePort(kubernetes: SimulatedKubernetes): PortPlan<ClusterCache> {
  const { server } = backstageOf(kubernetes)
  const cacheAt = (revisionFor: (query: Query) => number): ClusterCache => {
    const list: ClusterCache["list"] = (query) =>
      Effect.suspend(() =>
        answering(() =>
          server.tables
            .listAt(server.resolve(query.kind).kind, revisionFor(query))
            .filter(matcherOf(query))
            .map((object) => asCached(copyJson(object)))
        )
      )
    return { list, get: (ref) => Effect.map(list(ref), ([object]) => object) }
  }
  return {
    port: cacheAt(() => server.tables.revision),
    writes: [],
    describe,
    stale: cacheAt((query) => revisionBehind(server, query))
  }
}
