import type { JournalRecord, Json } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError, type Journal, type PortErrorReason } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { PortPlan } from "../explorer/port-plan.js"
import { copyJson, freezeJson } from "../kubernetes/api/json.js"

/** A journal in memory. */
export interface SimulatedJournal extends Journal {
  /** What it holds now, for invariants. */
  readonly records: ReadonlyMap<string, JournalRecord>
}

const failure = (reason: PortErrorReason, key: string, problem: string): PortError =>
  new PortError({ reason, message: `The journal record ${quoted(key)} ${problem}.` })

/** Starts a journal in memory, holding `initial` by key. */
export function simulateJournal(initial: Readonly<Record<string, Json>> = {}): SimulatedJournal {
  const records = new Map<string, JournalRecord>()
  let version = 0

  function store(key: string, value: Json): JournalRecord {
    const record = freezeJson({ key, value: copyJson(value), version: String(++version) })
    records.set(key, record)
    return record
  }

  const ifAt = <A>(key: string, expected: string, write: () => A): Effect.Effect<A, PortError> =>
    Effect.suspend(() => {
      const current = records.get(key)
      if (!current) return failure("NotFound", key, "does not exist")
      return current.version === expected ? Effect.succeed(write()) : failure("Conflict", key, "has changed")
    })

  for (const [key, value] of Object.entries(initial)) store(key, value)
  return {
    records,
    get: (key) => Effect.sync(() => records.get(key)),
    list: (prefix) =>
      Effect.sync(() =>
        [...records.values()].filter(({ key }) => key.startsWith(prefix)).sort((a, b) => (a.key < b.key ? -1 : 1))
      ),
    create: (key, value) =>
      Effect.suspend(() =>
        records.has(key) ? failure("AlreadyExists", key, "exists") : Effect.succeed(store(key, value))
      ),
    replace: (key, expected, value) => ifAt(key, expected, () => store(key, value)),
    remove: (key, expected) => ifAt(key, expected, () => void records.delete(key))
  }
}

/** Any journal, ready for the explorer or for `crashAfterWrite`. */
export const journalPort = (journal: Journal): PortPlan<Journal> => ({
  port: journal,
  writes: ["create", "replace", "remove"],
  describe: (method, [key]) => `${method} ${String(key)}`
})
