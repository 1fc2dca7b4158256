import { InvalidInputError, parseLayerStack, resolveLayers, sameLayers } from "@volguard/core"
import { judgeLayerChange, LAYER_KINDS } from "@volguard/core/internal"
import fc from "fast-check"
import { describe, expect, it } from "vitest"

const stack = fc.subarray(["DRBD", "NVME", "WRITECACHE", "LUKS"]).map((top) => parseLayerStack([...top, "STORAGE"]))

describe("layer stacks", () => {
  it.each([
    ["drbd,Luks,storage", "DRBD,LUKS,STORAGE"],
    ["DRBD", "DRBD,STORAGE"],
    ["CACHE,WRITECACHE,BCACHE,NVME,LUKS", "CACHE,WRITECACHE,BCACHE,NVME,LUKS,STORAGE"]
  ])("reads %s as %s", (typed, read) => expect(parseLayerStack(typed.split(",")).join()).toBe(read))

  it.each([
    ["LUKS,DRBD,STORAGE", "LUKS on top of DRBD"],
    ["STORAGE,LUKS", "STORAGE on top of LUKS"],
    ["BCACHE,CACHE", "BCACHE on top of CACHE"],
    ["LUKS,luks", "LUKS twice"],
    ["CACHE,NVME,CACHE", "CACHE twice"],
    ["ZFS", 'no layer "ZFS"'],
    ["LUKſ", "no layer"]
  ])("refuses %s", (typed, problem) => expect(() => parseLayerStack(typed.split(","))).toThrow(problem))

  it("gives a stack with no repeat, DRBD only on top and STORAGE last, or an InvalidInputError", () =>
    fc.assert(
      fc.property(
        fc.array(
          fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...LAYER_KINDS) }, { weight: 1, arbitrary: fc.string() }),
          { maxLength: 4 }
        ),
        (names) => {
          let parsed
          try {
            parsed = parseLayerStack(names)
          } catch (error) {
            expect(error).toBeInstanceOf(InvalidInputError)
            return
          }
          expect(parsed.at(-1)).toBe("STORAGE")
          expect(parsed.lastIndexOf("DRBD")).toBeLessThanOrEqual(0)
          expect(new Set(parsed).size).toBe(parsed.length)
        }
      ),
      { numRuns: 500 }
    ))

  it("compares stacks as case-folded sets", () => {
    expect(sameLayers(["storage", "drbd"], ["DRBD", "STORAGE"])).toBe(true)
    expect(sameLayers(["STORAGE"], ["DRBD", "STORAGE"])).toBe(false)
  })

  it("takes an object's own stack, then its group's, then DRBD,STORAGE", () => {
    expect(resolveLayers(["STORAGE"], ["LUKS", "STORAGE"])).toEqual(["STORAGE"])
    expect(resolveLayers([], ["LUKS", "STORAGE"])).toEqual(["LUKS", "STORAGE"])
    expect(resolveLayers(undefined)).toEqual(["DRBD", "STORAGE"])
  })

  it("refuses every change of layers, saying which and which way", () =>
    fc.assert(
      fc.property(stack, stack, (from, to) => {
        const message = judgeLayerChange("x", from, to)?.message ?? ""
        expect(message === "").toBe(from.join() === to.join())
        for (const kind of LAYER_KINDS) {
          expect(new RegExp(`adding [A-Z and]*\\b${kind}`).test(message)).toBe(
            to.includes(kind) && !from.includes(kind)
          )
          expect(new RegExp(`dropping [A-Z and]*\\b${kind}`).test(message)).toBe(
            from.includes(kind) && !to.includes(kind)
          )
        }
      })
    ))
})
