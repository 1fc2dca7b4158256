import { kinds } from "@volguard/core"
import * as schemas from "@volguard/core/schema"
import * as Schema from "effect/Schema"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { quickCheck } from "../../packages/runtime/src/workloads/quick-check.js"
import { fromSnapshots, simulation } from "./simulated.js"

const world = simulation()
await world.rebuild({ fromSnapshots })
const { admin } = world
const record: unknown = JSON.parse((admin.list(kinds.ConfigMap)[0]?.data as { value: string }).value)

/** `value` with the field that `path` leads to replaced, or dropped for `undefined`. */
function edited(value: unknown, [turn, ...rest]: readonly number[], replacement: unknown): unknown {
  if (turn === undefined || typeof value !== "object" || value === null) return replacement
  const entries = Object.entries(value as Record<string, unknown>)
    .map(([key, field], index, all): [string, unknown] => [
      key,
      index === turn % all.length ? edited(field, rest, replacement) : field
    ])
    .filter(([, field]) => field !== undefined)
  return Array.isArray(value) ? entries.map(([, field]) => field) : Object.fromEntries(entries)
}

describe("the quick check", () => {
  it.each([
    ["a pod", schemas.PodSchema, admin.pod("db-1")],
    ["a claim", schemas.PersistentVolumeClaimSchema, admin.claim("data-db-1")],
    ["a volume", schemas.PersistentVolumeSchema, admin.volumes()[0]],
    ["a set", schemas.StatefulSetSchema, admin.statefulSet("db")],
    ["a snapshot", schemas.VolumeSnapshotSchema, admin.get(kinds.VolumeSnapshot, "nightly")],
    ["a record", schemas.RebuildRecordSchema, record]
  ] as [string, Schema.Schema<unknown>, unknown][])(
    "passes %s, and no edit of it that its schema refuses",
    (_what, schema, sample) => {
      const [quick, full] = [quickCheck(schema), Schema.is(schema)]
      expect(quick(sample)).toBe(true)
      const replacements = fc.constantFrom<unknown>(undefined, null, "x", -1, 1.5, true, [], [1], {}, { a: 1 })
      fc.assert(
        fc.property(fc.array(fc.nat(59), { minLength: 1, maxLength: 7 }), replacements, (path, replacement) => {
          const value = edited(sample, path, replacement)
          return !quick(value) || full(value)
        }),
        { numRuns: 500 }
      )
    }
  )
})
