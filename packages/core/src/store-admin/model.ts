import type { Properties } from "../properties/properties.js"

/** A place where a node keeps volumes. */
export interface StorePool {
  readonly name: string
  /** As LINSTOR names it, such as `FILE_THIN`. */
  readonly kind: string
  readonly freeBytes: bigint
  readonly totalBytes: bigint
}

/** The one machine that a served store lives on. */
export interface StoreNode {
  readonly name: string
  /** The first is the default. */
  readonly pools: readonly StorePool[]
}

/** A named set of keys and values that clients keep in a store. It exists while it holds a key. */
export interface KeyValues {
  readonly name: string
  readonly properties: Properties
}

/** Whether the key of LUKS volumes was ever chosen, and whether this process holds it. */
export type PassphraseState = "unset" | "locked" | "unlocked"
