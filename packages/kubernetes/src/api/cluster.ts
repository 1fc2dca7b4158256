import { asLive, type Kind, type KubeObject, type Live, type Manifest, type ObjectRef } from "@volguard/core"
import { PortError, type Cluster, type ObjectList, type Query, type WriteOptions } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { isSuccess, type Request, type Transport } from "../transport/transport.js"
import { decodeObject, malformedReply, parseJson, recordOf, textOf } from "./decode.js"
import {
  checkedPreconditions,
  collectionPath,
  describeObject,
  describeQuery,
  objectPath,
  queryPath,
  withParameters
} from "./paths.js"
import { decodeFailure, errorOf, isBudgetRefusal } from "./status.js"
import { watchReader } from "./watch-lines.js"

const PAGE_SIZE = 500
const MAX_PAGES = 10_000
const MAX_THROTTLED_RETRIES = 5
/** A longer pause is the caller's to take: the error carries it. */
const MAX_THROTTLED_PAUSE_MS = 10_000
const BLOCKED = Symbol("blocked by a disruption budget")

type Call = Request & { readonly name?: string }

const refOf = (kind: Kind, { metadata }: Manifest): ObjectRef => ({
  kind,
  name: metadata.name,
  namespace: kind.namespaced ? metadata.namespace : undefined
})

const writePath = (path: string, options: WriteOptions): string =>
  withParameters(path, { dryRun: options.dryRun ? "All" : undefined, fieldManager: options.fieldManager })

/** The cluster port over a transport. The server ends each watch after `watchTimeoutMs`, which proves it alive. */
export function clusterOver(transport: Transport, watchTimeoutMs: number, watchGraceMs: number): Cluster {
  const send = (call: Call, throttled = 0): Effect.Effect<unknown, PortError> =>
    Effect.flatMap(transport.send(call), ({ status, text, retryAfter }) => {
      if (isSuccess(status)) return Effect.succeed(call.stream ? undefined : parseJson(text))
      const failure = decodeFailure(status, parseJson(text), retryAfter)
      if (call.path.endsWith("/eviction") && isBudgetRefusal(failure)) return Effect.succeed(BLOCKED)
      const pauseMs = failure.retryAfterMs ?? 1000
      // A throttled request was never run, so even a write can go again.
      return status === 429 && throttled < MAX_THROTTLED_RETRIES && pauseMs <= MAX_THROTTLED_PAUSE_MS
        ? Effect.delay(send(call, throttled + 1), pauseMs)
        : errorOf(failure, call.purpose, call.name)
    })

  const perform = <A>(
    build: () => Call,
    read: (body: unknown, call: Call) => Effect.Effect<A, PortError>
  ): Effect.Effect<A, PortError> =>
    Effect.suspend(() => {
      try {
        const call = build()
        return Effect.flatMap(send(call), (body) => read(body, call))
      } catch (error) {
        return error instanceof PortError ? error : Effect.die(error)
      }
    })

  const forObject = (kind: Kind, options: WriteOptions, build: () => Call): Effect.Effect<Live<KubeObject>, PortError> =>
    perform(build, (body, { purpose }) => {
      const object = decodeObject(kind, body, options.dryRun)
      return object ? Effect.succeed(asLive(object)) : malformedReply(purpose, "the reply is not a stored object")
    })

  const page = (query: Query, limit?: string, token?: string): Effect.Effect<ObjectList & { next?: string }, PortError> =>
    perform(
      () => ({ method: "GET", path: queryPath(query, { limit, continue: token }), purpose: `list ${describeQuery(query)}` }),
      (body, { purpose }) => {
        const { items: given, metadata } = recordOf(body)
        const resourceVersion = textOf(recordOf(metadata).resourceVersion)
        const listed: unknown[] | undefined = given === null ? [] : Array.isArray(given) ? given : undefined
        const items = listed?.map((item) => decodeObject(query.kind, item))
        return resourceVersion && items?.every((item) => item !== undefined)
          ? Effect.succeed({ items: items.map(asLive), resourceVersion, next: textOf(recordOf(metadata).continue) })
          : malformedReply(purpose, "the reply is not a list of stored objects")
      }
    )

  const allPages = (query: Query, limit?: string): Effect.Effect<ObjectList, PortError> =>
    Effect.gen(function* () {
      const pages = [yield* page(query, limit)]
      for (let token = pages[0]?.next; token !== undefined; token = pages.at(-1)?.next) {
        if (pages.length >= MAX_PAGES) return yield* malformedReply(`list ${describeQuery(query)}`, "it has no last page")
        pages.push(yield* page(query, limit, token))
      }
      return { items: pages.flatMap(({ items }) => items), resourceVersion: pages[0]?.resourceVersion ?? "" }
    })

  const onObject = (method: Call["method"], verb: string, ref: ObjectRef, path: string, body?: unknown): Call => ({
    method,
    path,
    purpose: `${verb} ${describeObject(ref)}`,
    name: ref.name,
    body
  })

  return {
    get: (ref) =>
      Effect.catchIf(
        forObject(ref.kind, {}, () => onObject("GET", "read", ref, objectPath(ref))),
        ({ reason }) => reason === "NotFound",
        () => Effect.succeed(undefined)
      ),

    // Going on from an expired page would mix two moments, so the list starts again, in one piece.
    list: (query) =>
      Effect.catchIf(
        allPages(query, String(PAGE_SIZE)),
        ({ reason }) => reason === "Expired",
        () => allPages(query)
      ),

    create: (kind, manifest, options = {}) =>
      forObject(kind, options, () => {
        const ref = refOf(kind, manifest)
        return {
          method: "POST",
          path: writePath(collectionPath(kind, ref.namespace), options),
          purpose: `create ${describeObject(ref)}`,
          body: { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest }
        }
      }),

    replace: (kind, object, options = {}) =>
      forObject(kind, options, () => {
        const { uid, resourceVersion = "" } = object.metadata
        checkedPreconditions({ uid, resourceVersion })
        const ref = refOf(kind, object)
        const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...object }
        return onObject("PUT", "update", ref, writePath(objectPath(ref, options.subresource), options), body)
      }),

    patch: (ref, mergePatch, onlyIf, options = {}) =>
      forObject(ref.kind, options, () => {
        const body = { ...mergePatch, metadata: { ...recordOf(mergePatch.metadata), ...checkedPreconditions(onlyIf) } }
        return onObject("PATCH", "patch", ref, writePath(objectPath(ref, options.subresource), options), body)
      }),

    delete: (ref, onlyIf, { propagation, gracePeriodSeconds } = {}) =>
      perform(
        () =>
          onObject("DELETE", "delete", ref, objectPath(ref), {
            apiVersion: "v1",
            kind: "DeleteOptions",
            preconditions: checkedPreconditions(onlyIf),
            propagationPolicy: propagation,
            gracePeriodSeconds
          }),
        () => Effect.void
      ),

    evict: (pod, onlyIf) =>
      perform(
        () =>
          onObject("POST", "evict", pod, objectPath(pod, "eviction"), {
            apiVersion: "policy/v1",
            kind: "Eviction",
            metadata: { name: pod.name, namespace: pod.namespace },
            deleteOptions: { preconditions: checkedPreconditions(onlyIf) }
          }),
        (body) => Effect.succeed(body === BLOCKED ? "Blocked" : "Evicted")
      ),

    watch: (query, resourceVersion, onEvent) =>
      perform(
        () => {
          const purpose = `watch ${describeQuery(query)}`
          const seconds = Math.ceil(watchTimeoutMs / 1000)
          const parameters = { watch: "true", resourceVersion, allowWatchBookmarks: "true", timeoutSeconds: `${seconds}` }
          const stream = { onText: watchReader(query.kind, purpose, onEvent), silenceMs: seconds * 1000 + watchGraceMs }
          return { method: "GET", path: queryPath(query, parameters), purpose, stream }
        },
        () => Effect.void
      )
  }
}
