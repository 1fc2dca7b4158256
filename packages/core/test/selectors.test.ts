import { formatSelector, InvalidInputError, matchesSelector, parseSelector, type LabelSelector } from "@volguard/core"
import fc from "fast-check"
import { expect, it } from "vitest"

const labels = { tier: "fast", "example.com/size": "10", empty: "" }

it.for<[LabelSelector, boolean]>([
  ["", true],
  [{}, true],
  [" tier == fast ,empty", true],
  ["tier!=fast", false],
  ["absent!=x,absent notin (x),!absent", true],
  ["tier in (slow, fast)", true],
  ["empty in (),empty=", true],
  ["absent=", false],
  ["example.com/size>9,example.com/size<11", true],
  ["tier>1", false],
  ["constructor", false],
  [{ matchLabels: { tier: "fast" }, matchExpressions: [{ key: "empty", operator: "Exists" }] }, true],
  [{ matchLabels: null, matchExpressions: [{ key: "tier", operator: "NotIn", values: ["fast"] }] }, false]
])("%j selects the object: %s", ([selector, selected]) => {
  expect(matchesSelector(parseSelector(selector), labels)).toBe(selected)
})

it.for<unknown>([
  ...["a,", "a b", "!a=b", "a in b", "a in (b", "a=b=c", "a>b", "a>", "-a", "A.com/b", "a=" + "b".repeat(64)],
  { tier: "fast" },
  { matchLabels: { tier: 1 } },
  { matchExpressions: [{ key: "a", operator: "In", values: [] }] },
  { matchExpressions: [{ key: "a", operator: "Exists", values: ["b"] }] },
  { matchExpressions: [{ key: "a", operator: "Gt", values: ["1"] }] }
])("refuses %j", (selector) => {
  expect(() => parseSelector(selector as LabelSelector)).toThrow(expect.objectContaining({ code: "InvalidSelector" }))
})

it("stops at its limits", () => {
  const terms = (count: number): string => Array(count).fill("a").join()
  expect(parseSelector(terms(256))).toHaveLength(256)
  expect(() => parseSelector(terms(257))).toThrow("more than 256 terms")
  expect(() => parseSelector(`a in (${terms(1025)})`)).toThrow("more than 1024 values")
  expect(() => parseSelector(" ".repeat(65_537))).toThrow("longer than")
})

it("reads back what it writes, and meets anything else with its own error", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "1", " in ", " notin ", "(", ")", ",", "=", "!", ">", "/", " ") })
  fc.assert(
    fc.property(fc.oneof(text, fc.jsonValue(), fc.record({ matchExpressions: fc.jsonValue() })), (given) => {
      let selector
      try {
        selector = parseSelector(given as LabelSelector)
      } catch (error) {
        return void expect(error).toBeInstanceOf(InvalidInputError)
      }
      return void expect(parseSelector(formatSelector(selector))).toEqual(selector)
    }),
    { numRuns: 2000 }
  )
})
