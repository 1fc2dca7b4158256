import {
  applyPropertyEdits,
  InvalidInputError,
  lookUpProperty,
  parsePropertyEdits,
  type PropertyEdits
} from "@volguard/core"
import { diffProperties } from "@volguard/core/internal"
import fc from "fast-check"
import { describe, expect, it } from "vitest"

const key = fc
  .array(fc.constantFrom("Aux", "aux", "volguard", "made", "a", "", "__proto__"), { minLength: 1, maxLength: 4 })
  .map((parts) => parts.join("/"))
const properties = fc.dictionary(key, fc.string(), { maxKeys: 3 })
const keys = fc.array(key, { maxLength: 2 })
const edits = fc.record({ set: properties, delete: keys, deleteNamespaces: keys })

function parsed(typed: unknown): PropertyEdits | undefined {
  try {
    return parsePropertyEdits(typed as PropertyEdits)
  } catch (error) {
    if (error instanceof InvalidInputError) return undefined
    throw error
  }
}

describe("properties", () => {
  it("overrides, then deletes, then deletes namespaces", () => {
    const before = { "Aux/a": "1", "Aux/ns/x": "2", "Aux/nsx": "3", "Aux/ns": "4" }
    const set = { "Aux/a": "new", "Aux/b": "5", "Aux/ns/y": "6" }
    expect(applyPropertyEdits(before, { set, delete: ["Aux/b"], deleteNamespaces: ["Aux/ns"] })).toEqual({
      "Aux/a": "new",
      "Aux/nsx": "3",
      "Aux/ns": "4"
    })
  })

  it.each(["Aux/volguard", "Aux/volguard/made/x", "/Aux//volguard/x/", "aux/VOLGUARD/x"])(
    "keeps callers off %s",
    (name) => {
      for (const typed of [{ set: { [name]: "x" } }, { delete: [name] }, { deleteNamespaces: [name] }]) {
        expect(() => parsePropertyEdits(typed)).toThrow("markers")
      }
    }
  )

  it("leaves a neighbour of the marker namespace free", () =>
    expect(parsePropertyEdits({ set: { "Aux/volguard-ui/x": "1" } }).set).toEqual({ "Aux/volguard-ui/x": "1" }))

  it("lets no accepted edit add, change or remove a marker", () =>
    fc.assert(
      fc.property(edits, (typed) => {
        const after = applyPropertyEdits({ "Aux/volguard/made": "ours" }, parsed(typed) ?? {})
        expect(Object.entries(after).filter(([name]) => /^aux\/volguard/i.test(name))).toEqual([
          ["Aux/volguard/made", "ours"]
        ])
      }),
      { numRuns: 1000 }
    ))

  it("answers any value with edits that parse to themselves, or an InvalidInputError", () =>
    fc.assert(
      fc.property(fc.oneof(fc.anything(), edits, fc.record({ set: fc.anything(), delete: fc.anything() })), (typed) => {
        const once = parsed(typed)
        if (once) expect(parsePropertyEdits(once)).toEqual(once)
      }),
      { numRuns: 500 }
    ))

  it("refuses past its limits", () => {
    expect(parsed({ set: { ["k".repeat(255)]: "v".repeat(4096) } })).toBeDefined()
    expect(parsed({ set: { ["k".repeat(256)]: "v" } })).toBeUndefined()
    expect(parsed({ set: { k: "v".repeat(4097) } })).toBeUndefined()
    expect(parsed({ delete: Array<string>(1001).fill("k") })).toBeUndefined()
  })

  it("gives a difference that turns one map into the other", () =>
    fc.assert(
      fc.property(properties, properties, (from, to) => {
        expect(Object.entries(applyPropertyEdits(from, diffProperties(from, to))).sort()).toEqual(
          Object.entries(to).sort()
        )
      })
    ))

  it("looks a key up in the definition, then the group, then the controller", () => {
    const scopes = [
      { a: "definition" },
      { a: "group", b: "group" },
      { a: "controller", b: "controller", c: "controller" }
    ]
    expect(
      ["a", "b", "c", "toString"].map((name) => lookUpProperty(name, ...(scopes as Record<string, string>[])))
    ).toEqual(["definition", "group", "controller", undefined])
  })
})
