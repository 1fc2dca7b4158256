import { asCached, type Cached, type KubeObject } from "@volguard/core"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Cluster, ObjectList, Query, WatchEvent } from "../cluster/port.js"
import { within } from "../loop/race.js"
import type { PortError } from "../ports/port-error.js"
import { backOff } from "./backoff.js"

/** What an informer tells its owner. The cache is up to date before each call. */
export interface InformerOptions {
  /** An object came, changed or went. Its key is its name, after `namespace/` if it has one. */
  readonly onChange?: (key: string) => void
  /** The cache was filled afresh from a list, and `onChange` has been called for each difference. */
  readonly onListed?: () => void
  /** A list or watch failed. The cache keeps what it had, and the informer tries again with backoff. */
  readonly onError?: (error: PortError) => void
  /** Runs before each list. If it fails, so does the list. */
  readonly beforeList?: Effect.Effect<unknown, PortError>
  /** How often to list afresh although nothing has gone wrong. Ten minutes by default. */
  readonly relistMs?: number
}

/** A cache that follows a query through expired versions, lost connections and restarts of the server. */
export interface Informer {
  /** Lists and watches until interrupted. */
  readonly run: Effect.Effect<never>
  get(key: string): Cached<KubeObject> | undefined
  keys(): Iterable<string>
  values(): Iterable<Cached<KubeObject>>
  /** Whether a list has ever succeeded. Until then the cache is empty, and that means nothing. */
  hasListed(): boolean
  /** Why the cache is not following the server now, if it is not. */
  error(): PortError | undefined
}

/** A watch that ends sooner than this is no sign of health, and reopening it at once could spin. */
const STEADY_MS = 1000

const keyOf = ({ metadata: { namespace, name } }: KubeObject): string => (namespace ? `${namespace}/${name}` : name)

const isSameVersion = (a: KubeObject | undefined, b: KubeObject | undefined): boolean =>
  a?.metadata.uid === b?.metadata.uid && a?.metadata.resourceVersion === b?.metadata.resourceVersion

/** Makes an informer, which does nothing until its `run` is forked. */
export function makeInformer(cluster: Cluster, query: Query, options: InformerOptions = {}): Informer {
  const { onChange, onListed, onError, beforeList = Effect.void, relistMs = 600_000 } = options
  let cache: Map<string, Cached<KubeObject>> | undefined
  let resourceVersion = ""
  let error: PortError | undefined
  let failures = 0

  const refill = (list: ObjectList): void => {
    const [before, after] = [cache, new Map(list.items.map((item) => [keyOf(item), asCached<KubeObject>(item)]))]
    cache = after
    resourceVersion = list.resourceVersion
    error = undefined
    for (const key of new Set([...(before?.keys() ?? []), ...after.keys()])) {
      if (!isSameVersion(before?.get(key), after.get(key))) onChange?.(key)
    }
    onListed?.()
  }

  const apply = (event: WatchEvent): void => {
    if (event.type === "Bookmark") return void (resourceVersion = event.resourceVersion)
    const key = keyOf(event.object)
    resourceVersion = event.object.metadata.resourceVersion
    if (event.type === "Deleted") cache?.delete(key)
    else cache?.set(key, asCached(event.object))
    onChange?.(key)
  }

  const watchOnce = Effect.gen(function* () {
    const began = yield* Clock.currentTimeMillis
    const result = yield* Effect.either(cluster.watch(query, resourceVersion, apply))
    const wasSteady = (yield* Clock.currentTimeMillis) - began >= STEADY_MS
    if (wasSteady) failures = 0
    yield* result
    if (!wasSteady) yield* backOff(failures++)
  })

  // Any failure leads to a list: the server that answers next may have been restored, or be another one.
  const follow = beforeList.pipe(
    Effect.zipRight(Effect.suspend(() => cluster.list(query))),
    Effect.map(refill),
    Effect.zipRight(within(Effect.forever(watchOnce), relistMs)),
    Effect.catchAll((failure) => {
      if (failure.reason !== "Expired") {
        error = failure
        onError?.(failure)
      }
      return backOff(failures++, failure.retryAfterMs)
    })
  )

  return {
    run: Effect.forever(follow),
    get: (key) => cache?.get(key),
    keys: () => cache?.keys() ?? [],
    values: () => cache?.values() ?? [],
    hasListed: () => cache !== undefined,
    error: () => error
  }
}
