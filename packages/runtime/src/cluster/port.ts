import type { Json, Kind, KubeObject, Live, Manifest, ObjectRef, Preconditions } from "@volguard/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"

/** Picks objects of one kind. With no `namespace` it spans them all. */
export interface Query {
  readonly kind: Kind
  readonly namespace?: string
  /** Only the object of this name. */
  readonly name?: string
  /** In Kubernetes' text form. */
  readonly labelSelector?: string
}

/** A whole list, never part of one. Items carry `apiVersion` and `kind`. */
export interface ObjectList {
  readonly items: readonly Live<KubeObject>[]
  /** Where a watch takes over. */
  readonly resourceVersion: string
}

/** What a watch reports. `Deleted` also means that an object has left the selector. */
export type WatchEvent =
  | { readonly type: "Added" | "Modified" | "Deleted"; readonly object: KubeObject }
  | { readonly type: "Bookmark"; readonly resourceVersion: string }

/** Options of a create, replace or patch. */
export interface WriteOptions {
  /** Have the server vet the write without making it. */
  readonly dryRun?: boolean
  readonly fieldManager?: string
  readonly subresource?: "status"
}

/** Options of a delete. */
export interface DeleteOptions {
  readonly propagation?: "Background" | "Foreground" | "Orphan"
  readonly gracePeriodSeconds?: number
}

/** The cluster port: uncached reads, conditional writes and watches on one Kubernetes API server. */
export interface Cluster {
  /** Gives `undefined` only when the server says that this object does not exist. */
  get(ref: ObjectRef): Effect.Effect<Live<KubeObject> | undefined, PortError>
  /** Follows every page. Fails if any page does. */
  list(query: Query): Effect.Effect<ObjectList, PortError>
  /** Fails with `AlreadyExists` if the name is taken. */
  create(kind: Kind, manifest: Manifest, options?: WriteOptions): Effect.Effect<Live<KubeObject>, PortError>
  /** Fails with `Conflict` or `NotFound` unless the object's UID and resourceVersion are still current. */
  replace(kind: Kind, object: KubeObject, options?: WriteOptions): Effect.Effect<Live<KubeObject>, PortError>
  /** Applies a JSON merge patch. Fails with `Conflict` or `NotFound` unless `onlyIf` holds. */
  patch(
    ref: ObjectRef,
    mergePatch: { readonly [field: string]: Json | undefined },
    onlyIf: Preconditions,
    options?: WriteOptions
  ): Effect.Effect<Live<KubeObject>, PortError>
  /** Asks for deletion, which finalizers may put off. Fails with `Conflict` or `NotFound` unless `onlyIf` holds. */
  delete(ref: ObjectRef, onlyIf: Preconditions, options?: DeleteOptions): Effect.Effect<void, PortError>
  /** Deletes a pod as `delete` does, unless a disruption budget forbids it for now. */
  evict(pod: ObjectRef, onlyIf: Preconditions): Effect.Effect<"Evicted" | "Blocked", PortError>
  /**
   * Reports changes after `resourceVersion`, over one connection, and ends when the server closes it.
   * Fails with `Expired` if that version is too old, and with `Unavailable` if the connection drops or falls silent.
   */
  watch(query: Query, resourceVersion: string, onEvent: (event: WatchEvent) => void): Effect.Effect<void, PortError>
}

/** The Effect service of the cluster port. */
export const Cluster: Context.Tag<Cluster, Cluster> = Context.GenericTag("volguard/cluster")
