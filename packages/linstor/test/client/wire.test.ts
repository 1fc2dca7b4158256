import { InvalidInputError } from "@volguard/core"
import * as Schema from "effect/Schema"
import { buildSync } from "esbuild"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { repoRoot } from "../../../../test/support/bundle.js"
import { codeOf, Envelope, packRetCode, parseJson, severityOf, stringifyJson } from "../../src/wire/index.js"

const decode = (text: string) => Schema.decodeUnknownSync(Envelope)(parseJson(text))

describe("ret_code", () => {
  it("tells apart codes that JSON.parse rounds to one number", () => {
    const text = '[{"ret_code":-4611686018427387403},{"ret_code": -4611686018427387603}]'
    const [exists, missing] = JSON.parse(text)
    expect(exists).toEqual(missing)
    expect(decode(text).map(({ ret_code }) => [severityOf(ret_code), codeOf(ret_code)])).toEqual([
      ["error", 501],
      ["error", 301]
    ])
  })

  it("packs what a real controller sends", () => {
    expect(packRetCode({ severity: "success", code: 1, action: "create", subject: "definition" })).toBe(20447233n)
    const invalidProperty = packRetCode({ severity: "error", code: 213, action: "modify", subject: "definition" })
    expect(invalidProperty).toBe(-4611686018390163243n)
  })

  it("survives the wire, for any 64 bits", () => {
    fc.assert(
      fc.property(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), fc.string(), (ret_code, message) => {
        expect(decode(stringifyJson([{ ret_code, message }]))).toEqual([{ ret_code, message }])
      })
    )
  })

  it("is refused once it has been rounded", () => {
    expect(() => decode('[{"ret_code":-4.611686018427387e18}]')).toThrow()
  })
})

describe("parseJson", () => {
  it("agrees with JSON.parse wherever a double is exact", () => {
    const value = fc.jsonValue().filter((json) => !/\d{16}/.test(JSON.stringify(json)))
    fc.assert(
      fc.property(value, (json) => {
        const text = JSON.stringify(json)
        expect(parseJson(text)).toEqual(JSON.parse(text))
      })
    )
  })

  it("gives a value or an input error, for any text", () => {
    const pieces = fc.constantFrom("[", "]", "{", "}", '"', "\\", ":", ",", "a", "-", "e", ".", "9007199254740993")
    fc.assert(
      fc.property(fc.array(pieces), (parts) => {
        try {
          parseJson(parts.join(""))
        } catch (error) {
          expect(error).toBeInstanceOf(InvalidInputError)
        }
      }),
      { numRuns: 2000 }
    )
  })

  it("refuses deep nesting, and does not count brackets in strings", () => {
    expect(() => parseJson("[".repeat(65) + "]".repeat(65))).toThrow(/deeper than 64/)
    expect(parseJson("[".repeat(64) + "]".repeat(64))).toHaveLength(1)
    expect(parseJson(JSON.stringify([`"${"[".repeat(100)}`]))).toHaveLength(1)
  })
})

it("keeps the server out of the client's entry", () => {
  const { metafile } = buildSync({
    absWorkingDir: repoRoot,
    entryPoints: ["packages/linstor/src/index.ts"],
    bundle: true,
    write: false,
    metafile: true,
    platform: "node",
    format: "esm",
    external: ["effect", "undici"]
  })
  const inputs = Object.keys(metafile.inputs)
  expect(inputs).toContain("packages/linstor/src/client/transport.ts")
  expect(inputs.filter((path) => /linstor\/src\/server|hono/.test(path))).toEqual([])
})
