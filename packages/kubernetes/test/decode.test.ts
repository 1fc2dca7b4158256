import { kinds } from "@volguard/core"
import fc from "fast-check"
import { expect, it } from "vitest"
import { decodeObject } from "../src/api/decode.js"
import { decodeFailure, errorOf } from "../src/api/status.js"

const junk = fc.jsonValue({ maxDepth: 2 })
const orJunk = (sound) => fc.oneof({ arbitrary: sound, weight: 4 }, junk)
const text = orJunk(fc.string({ minLength: 1 }))

it("makes an error of any failure's body, and takes none for the absence of an object that it does not name", () => {
  const causes = orJunk(fc.array(orJunk(fc.record({ reason: text, field: text }))))
  const details = orJunk(fc.record({ name: text, causes, retryAfterSeconds: junk }))
  const body = orJunk(fc.record({ reason: orJunk(fc.constant("NotFound")), message: text, details }))
  const retryAfter = fc.option(fc.string(), { nil: undefined })
  fc.assert(
    fc.property(fc.constantFrom(400, 404, 409, 422, 429, 503), body, retryAfter, (status, given, header) => {
      const error = errorOf(decodeFailure(status, given, header), "read it", "the-wanted-claim")
      expect(error.message).toMatch(/^Cannot read it: /)
      expect(error.reason).not.toBe("NotFound")
    }),
    { numRuns: 500 }
  )
  const absent = decodeFailure(404, { reason: "NotFound", details: { name: "the-wanted-claim" } })
  expect(errorOf(absent, "read it", "the-wanted-claim").reason).toBe("NotFound")
})

it("gives an object with an identity and a version, or none, for any JSON", () => {
  const labels = orJunk(fc.dictionary(fc.string(), text, { maxKeys: 2 }))
  const metadata = orJunk(fc.record({ name: text, uid: text, resourceVersion: text, labels }))
  const decoded = fc
    .sample(orJunk(fc.record({ metadata })), 500)
    .flatMap((value) => decodeObject(kinds.ConfigMap, value) ?? [])
  expect(decoded.length).toBeGreaterThan(20)
  for (const { name, uid, resourceVersion, labels } of decoded.map((object) => object.metadata)) {
    for (const value of [name, uid, resourceVersion, ...Object.values(labels)]) expect(value).toBeTypeOf("string")
  }
})
