import { InvalidInputError, internalSnapshotName, parseName, sameName } from "@volguard/core"
import fc from "fast-check"
import { describe, expect, it } from "vitest"

const validName = fc.stringMatching(/^[A-Za-z][\w-]{1,47}$/).filter((name) => !/^(all|proxy)$/i.test(name))

describe("names", () => {
  it.each(["db", "_a", "pvc-0f", "A".repeat(48)])("takes %s", (name) => expect(parseName("volume", name)).toBe(name))

  it.each(["", "a", "A".repeat(49), "1a", "-a", "__", "_1", "a b", "a/b", "a.b", "ſnap", "a\n", "ALL", "Proxy"])(
    "refuses %j for a volume",
    (name) => expect(() => parseName("volume", name)).toThrow(InvalidInputError)
  )

  it("reserves all and proxy for volumes alone", () => expect(parseName("snapshot", "all")).toBe("all"))

  it("holds pools to three characters and nodes to host names", () => {
    expect(() => parseName("pool", "ab")).toThrow("3 to 48")
    expect(parseName("node", "1.example.org")).toBe("1.example.org")
    for (const name of ["a_b", "-ab", "a..b", "ab."]) expect(() => parseName("node", name)).toThrow("host name")
  })

  it("answers any value with the name or an InvalidInputError", () =>
    fc.assert(
      fc.property(fc.oneof(fc.string({ unit: "binary" }), fc.anything(), validName), (value) => {
        try {
          expect(parseName("volume", value)).toMatch(/^[A-Za-z_][\w-]{1,47}$/)
        } catch (error) {
          expect(error).toBeInstanceOf(InvalidInputError)
        }
      })
    ))

  it("folds ASCII case and nothing else", () => {
    fc.assert(fc.property(validName, (name) => sameName(name.toLowerCase(), name.toUpperCase())))
    expect(sameName("ſnap", "SNAP")).toBe(false)
    expect(sameName("a_b", "a-b")).toBe(false)
  })

  it("names a clone's snapshot from its target alone, validly on every backend", () =>
    fc.assert(
      fc.property(validName, validName, (target, other) => {
        const name = internalSnapshotName(target)
        expect(name).toMatch(/^[a-z][a-z0-9-]{0,46}[a-z0-9]$/)
        expect(internalSnapshotName(target.toUpperCase())).toBe(name)
        expect(internalSnapshotName(other) === name).toBe(sameName(target, other))
      })
    ))

  it("keeps long targets with one prefix apart", () => {
    const names = Array.from({ length: 5000 }, (_, at) => internalSnapshotName(`${"a".repeat(40)}${at}`))
    expect(new Set(names).size).toBe(names.length)
  })

  it("never changes that name, which stores already hold", () =>
    expect(internalSnapshotName("db_copy")).toMatchInlineSnapshot(`"clone-db-copy-2e029f87c479"`))
})
