import type { Kind, KubeObject } from "@volguard/core"
import type { Draft } from "./json.js"
import type { Tables } from "./tables.js"

/** What the API server does for one kind, beyond what it does for all. */
export interface Rules<T extends KubeObject = KubeObject> {
  /** Whether `status` is a subresource, which other writes leave alone. */
  readonly status?: boolean
  /** Whether `metadata.generation` counts the changes outside `metadata` and `status`. */
  readonly generation?: boolean
  /** Whether a PUT must name a resourceVersion. */
  readonly needsVersion?: boolean
  /** Applied on every write. */
  defaults?(draft: Draft<T>): void
  /** Applied on a create, after the defaults. */
  admit?(draft: Draft<T>, tables: Tables): void
  /** Throws an `ApiError`. Not applied to writes of the status. */
  validate?(next: T, previous: T | undefined, tables: Tables): void
  validateStatus?(next: T): void
}

export interface Served {
  readonly kind: Kind
  readonly rules: Rules
}
