import type { JournalRecord, Json } from "@volguard/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"

/** The journal port: durable records with an atomic create and compare-and-set. */
export interface Journal {
  get(key: string): Effect.Effect<JournalRecord | undefined, PortError>
  /** Every record whose key starts with `prefix`, in key order. */
  list(prefix: string): Effect.Effect<readonly JournalRecord[], PortError>
  /** Of several racing creates one wins, and the rest fail with `AlreadyExists`. */
  create(key: string, value: Json): Effect.Effect<JournalRecord, PortError>
  /** Fails with `Conflict` or `NotFound` unless the record is still at `version`. */
  replace(key: string, version: string, value: Json): Effect.Effect<JournalRecord, PortError>
  /** Fails with `Conflict` or `NotFound` unless the record is still at `version`. */
  remove(key: string, version: string): Effect.Effect<void, PortError>
}

/** The Effect service of the journal port. */
export const Journal: Context.Tag<Journal, Journal> = Context.GenericTag("volguard/journal")
