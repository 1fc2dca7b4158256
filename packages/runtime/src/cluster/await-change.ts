import type { KubeObject } from "@volguard/core"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { firstOf } from "../loop/race.js"
import type { PortError } from "../ports/port-error.js"
import type { Cluster, Query } from "./port.js"

/** A query, and the objects that matched it when the decision to wait was made. */
export interface Sighting {
  readonly query: Query
  readonly seen: readonly (KubeObject | undefined)[]
}

const fingerprint = (objects: Sighting["seen"]): string =>
  objects
    .flatMap((object) => (object ? [`${object.metadata.uid}@${object.metadata.resourceVersion}`] : []))
    .sort()
    .join()

const awaitOne = (cluster: Cluster, { query, seen }: Sighting): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    // The list closes the gap between the caller's read and the start of the watch.
    const list = yield* cluster.list(query)
    if (fingerprint(list.items) !== fingerprint(seen)) return
    const changed = yield* Deferred.make<void>()
    const watch = cluster.watch(query, list.resourceVersion, (event) => {
      if (event.type !== "Bookmark") Deferred.unsafeDone(changed, Effect.void)
    })
    yield* firstOf([Deferred.await(changed), Effect.zipRight(watch, Effect.never)])
  })

/** Ends as soon as any of the sightings is out of date. Meant for an operation's `changed`. */
export const awaitChange = (cluster: Cluster, sightings: readonly Sighting[]): Effect.Effect<void, PortError> =>
  sightings.length === 0 ? Effect.never : Effect.raceAll(sightings.map((sighting) => awaitOne(cluster, sighting)))
