/** A kind of Kubernetes object, and where the API serves it. */
export interface Kind {
  /** Such as `v1` or `storage.k8s.io/v1`. */
  readonly apiVersion: string
  readonly kind: string
  /** The lower-case plural in the URL. */
  readonly plural: string
  readonly namespaced: boolean
}

/** Names one object. `namespace` is given exactly when the kind is namespaced. */
export interface ObjectRef {
  readonly kind: Kind
  readonly namespace?: string
  readonly name: string
}

/** An entry of `metadata.ownerReferences`. */
export interface OwnerReference {
  readonly apiVersion: string
  readonly kind: string
  readonly name: string
  readonly uid: string
  readonly controller?: boolean
  readonly blockOwnerDeletion?: boolean
}

/** The metadata of an object that may not have been stored yet. */
export interface Metadata {
  readonly name: string
  readonly namespace?: string
  readonly labels?: Readonly<Record<string, string>>
  readonly annotations?: Readonly<Record<string, string>>
  readonly finalizers?: readonly string[]
  readonly ownerReferences?: readonly OwnerReference[]
  readonly [field: string]: unknown
}

/** The metadata of a stored object. */
export interface StoredMetadata extends Metadata {
  readonly uid: string
  readonly resourceVersion: string
  readonly generation?: number
  readonly creationTimestamp?: string
  readonly deletionTimestamp?: string
}

/** An object to be written. Fields that volguard does not know pass through untouched. */
export interface Manifest {
  readonly apiVersion?: string
  readonly kind?: string
  readonly metadata: Metadata
  readonly [field: string]: unknown
}

/** An object as the API server returned it. */
export interface KubeObject extends Manifest {
  readonly metadata: StoredMetadata
}

declare const freshness: unique symbol

/** Read from the server just now. Only this may justify a destructive step. */
export type Live<T> = T & { readonly [freshness]: "live" }

/** Read from a watch's cache: it may be out of date, and absence from the cache proves nothing. */
export type Cached<T> = T & { readonly [freshness]: "cached" }

/** Vouches that `object` came straight from the API server. For adapters, and callers with their own client. */
export const asLive = <T extends object>(object: T): Live<T> => object as Live<T>

/** Marks `object` as possibly out of date. */
export const asCached = <T extends object>(object: T): Cached<T> => object as Cached<T>

/** Ties a write to the read that justified it. */
export interface Preconditions {
  readonly uid: string
  /** Needed whenever the decision read something mutable, such as a marker. */
  readonly resourceVersion?: string
}
