import type { KubeObject, Live, StorageClass } from "@volguard/core"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Sighting } from "../cluster/await-change.js"
import type { Cluster } from "../cluster/port.js"
import type { PortError } from "../ports/port-error.js"
import { readers, type Reader } from "./readers.js"

const MAX_PARALLEL_READS = 8

/** Makes two reads at once. It forks one fiber, where a concurrent `Effect.all` forks three and a scheduler. */
export const both = <A, B>(
  first: Effect.Effect<A, PortError>,
  second: Effect.Effect<B, PortError>
): Effect.Effect<[A, B], PortError> =>
  Effect.flatMap(Effect.fork(second), (fiber) =>
    Effect.onError(Effect.zip(first, Effect.flatten(fiber.await)), () => Fiber.interrupt(fiber))
  )

/** The objects of these names that exist. An empty or missing name is never looked up. */
export function getEach<View extends KubeObject>(
  cluster: Cluster,
  reader: Reader<View>,
  names: readonly (string | undefined)[],
  namespace?: string
): Effect.Effect<Live<View>[], PortError> {
  const wanted = [...new Set(names.flatMap((name) => name || []))]
  const [first, second] = wanted
  if (first === undefined) return Effect.succeed([])
  if (second === undefined) return Effect.map(reader.get(cluster, first, namespace), (found) => (found ? [found] : []))
  return Effect.map(
    Effect.forEach(wanted, (name) => reader.get(cluster, name, namespace), { concurrency: MAX_PARALLEL_READS }),
    (found) => found.filter((object) => object !== undefined)
  )
}

/** Enough classes to resolve these names. `undefined` stands for the default, which only a list can show. */
export const getClasses = (
  cluster: Cluster,
  names: readonly (string | undefined)[]
): Effect.Effect<readonly Live<StorageClass>[], PortError> =>
  names.includes(undefined) ? readers.storageClasses.list(cluster) : getEach(cluster, readers.storageClasses, names)

/** For `awaitChange`: the object of this name, as it is or is not among `seen`. */
export const sightingOf = (
  { kind }: Pick<Reader<KubeObject>, "kind">,
  name: string,
  seen: readonly (KubeObject | undefined)[],
  namespace?: string
): Sighting => ({
  query: kind.namespaced ? { kind, namespace, name } : { kind, name },
  seen: seen.filter((object) => object?.metadata.name === name)
})
