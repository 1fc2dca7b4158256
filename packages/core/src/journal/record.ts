import type { Json } from "../outcome/decision.js"

/** A durable record or lock that has no object of its own to carry a marker. */
export interface JournalRecord {
  /** Any text of up to 512 characters. By convention `<operation>/<what it is about>`. */
  readonly key: string
  /** Carries its own format version. */
  readonly value: Json
  /** Opaque. It changes with every write, and is never used again, even after a removal. */
  readonly version: string
}
