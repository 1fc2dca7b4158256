import {
  asCached,
  asLive,
  decideOwned,
  judgeOwned,
  kinds,
  standingOf,
  type KubeObject,
  type Manifest,
  type OwnedRequest
} from "@volguard/core"
import fc from "fast-check"
import { expect, it } from "vitest"

const ref = { kind: kinds.ConfigMap, namespace: "ns", name: "cert" }
const marker = { owner: "me", source: "here" }
const manifest = (fields: object = {}): Manifest => ({ metadata: { name: "cert" }, ...fields })
const stored = (annotations: Record<string, string>, fields: object = {}): KubeObject => ({
  ...fields,
  metadata: { name: "cert", uid: "u", resourceVersion: "7", annotations }
})
const decide = (wanted: OwnedRequest["wanted"], object?: KubeObject, options: Partial<OwnedRequest> = {}) =>
  decideOwned({ ref, marker, wanted, ...options }, object && asLive(object))
const answerOf = (decision: ReturnType<typeof decide>): string =>
  decision._tag === "Act" ? decision.step._tag : decision.code

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

function merged(target: unknown, patch: unknown): unknown {
  if (!isMap(patch)) return patch
  const fields = new Map(Object.entries(isMap(target) ? target : {}))
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name)
    else fields.set(name, merged(fields.get(name), value))
  }
  return Object.fromEntries(fields)
}

/** The object once the decision's step has been taken. */
function after(wanted: Manifest, object?: KubeObject): KubeObject {
  const decision = decide(wanted, object)
  const step = decision._tag === "Act" ? decision.step : undefined
  if (step?._tag === "Create") return merged(stored({}), step.manifest) as KubeObject
  return merged(object, step?._tag === "Update" ? step.mergePatch : {}) as KubeObject
}

const objects = {
  none: undefined,
  ours: after(manifest()),
  unmarked: stored({}),
  "another owner's": stored({ "volguard/owner": "ME", "volguard/source": "here" }),
  "another key's": stored({ "x.io/owner": "me", "volguard/fields": '{"v":1,"key":"x.io/owner"}' }),
  "another source's": stored({ "volguard/owner": "me", "volguard/source": "there" }),
  unsourced: stored({ "volguard/owner": "me" }),
  newer: stored({ "volguard/owner": "me", "volguard/source": "here", "volguard/fields": '{"v":2}' })
}

it.for<[keyof typeof objects, ...string[]]>([
  // wanted; wanted, adopting unmarked; wanted, adopting all; absent; absent, adopting all
  ["none", "Create", "Create", "Create", "Absent", "Absent"],
  ["ours", "InSync", "InSync", "InSync", "Delete", "Delete"],
  ["unmarked", "Unmarked", "Adopt", "Adopt", "NotOurs", "NotOurs"],
  ["another owner's", "OtherOwner", "OtherOwner", "OtherOwner", "NotOurs", "NotOurs"],
  ["another key's", "OtherOwner", "OtherOwner", "OtherOwner", "NotOurs", "NotOurs"],
  ["another source's", "OtherSource", "OtherSource", "Adopt", "OtherSource", "NotOurs"],
  ["unsourced", "Adopt", "Adopt", "Adopt", "NotOurs", "NotOurs"],
  ["newer", ...Array<string>(5).fill("NewerFieldRecord")]
])("decides on an object that is %s", ([name, ...answers]) => {
  const object = objects[name]
  expect([
    ...([false, "unmarked", true] as const).map((allowAdopt) => answerOf(decide(manifest(), object, { allowAdopt }))),
    ...[false, true].map((allowAdopt) => answerOf(decide("absent", object, { allowAdopt })))
  ]).toEqual(answers)
  expect(decide("unknown", object, { allowAdopt: true })).toMatchObject({ _tag: "Wait", code: "SourceUnknown" })
})

it("ties a delete to the UID and the version, and gives none from a cache", () => {
  expect(decide("absent", objects.ours)).toMatchObject({ step: { onlyIf: { uid: "u", resourceVersion: "7" } } })
  expect(judgeOwned({ ref, marker, wanted: "absent" }, asCached(objects.ours))).toBeUndefined()
  expect(judgeOwned({ ref, marker, wanted: manifest() }, asCached(objects.ours))?.code).toBe("InSync")
})

it("takes an empty owner for no proof", () => {
  expect(standingOf(stored({ "volguard/owner": "" }), { owner: "" })).toBe("unmarked")
})

it("shows no value unless asked, and records none", () => {
  const [wanted, twin] = [manifest({ data: { key: "new-secret" } }), stored({}, { data: { key: "old-secret" } })]
  expect(decide(wanted, twin, { allowAdopt: true })).toMatchObject({
    description: 'Adopt ConfigMap "ns/cert", changing data.key'
  })
  expect(JSON.stringify(after(wanted).metadata)).not.toContain("secret")
})

it("passes over defaults inside a list's items, but not a field of ours that has left them", () => {
  const wanted = manifest({ ports: [{ port: 80, name: "http" }] })
  const defaulted = { ...after(wanted), ports: [{ name: "http", port: 80, protocol: "TCP" }] }
  expect(answerOf(decide(wanted, defaulted))).toBe("InSync")
  expect(decide(manifest({ ports: [{ port: 80 }] }), defaulted)).toMatchObject({
    step: { mergePatch: { ports: [{ port: 80 }] } }
  })
})

it("removes nothing on the word of a record that it cannot read", () => {
  fc.assert(
    fc.property(fc.oneof(fc.string(), fc.json()), (record) => {
      const object = stored(
        { "volguard/owner": "me", "volguard/source": "here", "volguard/fields": record },
        { data: { a: "1" } }
      )
      expect(after(manifest(), object).data).toEqual({ a: "1" })
    })
  )
})

it("settles with one write after any change, and keeps what others added", () => {
  const key = fc.constantFrom("a", "b", "constructor", "__proto__")
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("x", "", 0, false),
      fc.array(tie("value"), { minLength: 1, maxLength: 2 }),
      fc.dictionary(key, tie("value"), { minKeys: 1, noNullPrototype: true })
    )
  }))
  const spec = fc.dictionary(key, value, { noNullPrototype: true })
  fc.assert(
    fc.property(spec, spec, (before, next) => {
      const touched = merged(after(manifest({ spec: before })), { spec: { theirs: "kept" } }) as KubeObject
      const updated = after(manifest({ spec: next }), touched)
      expect(JSON.parse(JSON.stringify(updated.spec))).toEqual(JSON.parse(JSON.stringify({ ...next, theirs: "kept" })))
      expect(answerOf(decide(manifest({ spec: next }), updated))).toBe("InSync")
    }),
    { numRuns: 300 }
  )
})
