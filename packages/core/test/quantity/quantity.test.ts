import { formatSize, InvalidInputError, parseQuantity, parseSize } from "@volguard/core"
import fc from "fast-check"
import { describe, expect, it } from "vitest"

const MAX = 2n ** 63n - 1n

function errorOf(parse: () => unknown) {
  try {
    return parse()
  } catch (error) {
    return error
  }
}

describe("parseSize", () => {
  it.each([
    ["1.5Gi", 1610612736n],
    ["1e9", 1000000000n],
    ["1E3", 1000n],
    ["1E", 10n ** 18n],
    ["10GiB", 10737418240n],
    ["10 GiB", 10737418240n],
    ["10GB", 10000000000n],
    ["3kB", 3000n],
    ["512B", 512n],
    [".5Ki", 512n],
    ["0.1Gi", 107374183n],
    ["9007199254740993", 9007199254740993n],
    [MAX, MAX]
  ])("reads %s exactly", (size, bytes) => {
    expect(parseSize(size)).toBe(bytes)
  })

  it.each([
    ["10gb", "10Gi", "10G"],
    ["10Gb", "10Gi", "10G"],
    ["1gi", "1Gi", "1G"],
    ["100m", "100Mi", "100M"],
    ["4K", "4Ki", "4k"],
    ["4KB", "4Ki", "4k"]
  ])("says to type %s as %s or %s", (size, binary, decimal) => {
    expect(errorOf(() => parseSize(size))).toMatchObject({
      code: "InvalidSize",
      remedy: `Type ${binary} for powers of 1024, or ${decimal} for powers of 1000.`
    })
    expect(parseSize(binary)).toBeGreaterThan(parseSize(decimal))
  })

  it.each([
    ["", "does not start with a number"],
    ["-1Gi", "is negative"],
    [-1n, "is negative"],
    ["0", "is zero"],
    ["1,5Gi", "unknown unit"],
    ["5n", "fractions of a byte"],
    ["8Ei", "beyond 2^63 - 1"],
    ["1e999999999", "exponent beyond 64"],
    ["1".repeat(65), "longer than 64"]
  ])("refuses %s: %s", (size, cause) => {
    expect(() => parseSize(size)).toThrow(cause)
  })

  it("gives a size in range or a clear error, whatever the text", () => {
    const unit = fc.constantFrom(..."0123456789.+-eEkKmMGTPiB \n")
    fc.assert(
      fc.property(fc.oneof(fc.string({ unit }), fc.string({ unit: "binary" })), (text) =>
        [parseSize, parseQuantity].every((parse) => {
          const result = errorOf(() => parse(text))
          return typeof result === "bigint" ? result >= 0n && result <= MAX : result instanceof InvalidInputError
        })
      ),
      { numRuns: 5000 }
    )
  })
})

describe("parseQuantity", () => {
  it.each([
    ["107374182400m", 107374183n],
    ["100m", 1n],
    ["0", 0n],
    ["9Ei", MAX]
  ])("reads %s as the API server does", (text, bytes) => {
    expect(parseQuantity(text)).toBe(bytes)
  })

  it.each(["1gi", "1GB", "1K"])("refuses %s as the API server does", (text) => {
    expect(() => parseQuantity(text)).toThrow(InvalidInputError)
  })
})

describe("formatSize", () => {
  it("picks the shortest exact spelling", () => {
    expect([0n, 1023n, 1610612736n, 10n ** 9n, 2n ** 30n].map(formatSize)).toEqual(["0", "1023", "1536Mi", "1G", "1Gi"])
  })

  it("is read back as the same number of bytes", () => {
    const units = fc.constantFrom(1n, 1000n, 1024n, 10n ** 9n, 2n ** 30n, 2n ** 40n)
    fc.assert(
      fc.property(fc.bigInt(1n, 2n ** 22n), units, (count, unit) => {
        expect(parseSize(formatSize(count * unit))).toBe(count * unit)
        expect(parseQuantity(formatSize(count * unit))).toBe(count * unit)
      })
    )
  })
})
