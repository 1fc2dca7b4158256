// Anyone with access to the backend can edit what these readers read.
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { FILL_KEY, markerOf } from "../src/claim-fill/marker.js"
import { readSnapshotMarker } from "../src/copy/snapshot-marker.js"
import { readGroupSettings } from "../src/store-admin/group-settings.js"

const READERS = [
  {
    name: "a snapshot's marker",
    sound: { attempt: "a", clone: { target: "copy", markerId: "m" }, properties: "digest" },
    read: (text) => readSnapshotMarker({ properties: { "Aux/volguard/snapshot": text } }),
    unreadable: undefined
  },
  {
    name: "a group's settings",
    sound: { description: "fast", count: 2, nodes: ["a"], pools: [], providers: [], volumeNumbers: [0] },
    read: (text) => readGroupSettings({ properties: { "Aux/volguard/group-settings": text } }),
    unreadable: undefined
  },
  {
    name: "a claim's fill marker",
    sound: { operation: "clone", source: { name: "data", uid: "1" }, target: "copy", shape: {} },
    read: (text) =>
      markerOf({
        metadata: { name: "copy", uid: "2", annotations: { [FILL_KEY]: text } },
        spec: { dataSource: { name: "data" } }
      }),
    unreadable: "unreadable"
  }
]

describe.each(READERS)("$name", ({ sound, read, unreadable }) => {
  const textWith = (fields) => JSON.stringify({ format: 1, ...sound, ...fields })
  const text = textWith({})

  it("is read when it is sound", () => expect(read(text)).toMatchObject(sound))

  it("is unreadable after any damage, and never throws", () => {
    const mistyped = fc
      .tuple(fc.constantFrom(...Object.keys(sound)), fc.constantFrom(null, true, 0.5))
      .map(([field, value]) => textWith({ [field]: value }))
    const damaged = fc.oneof(
      fc.string(),
      fc.json(),
      fc.nat(text.length - 1).map((length) => text.slice(0, length)),
      fc.integer({ min: 2 }).map((format) => textWith({ format })),
      mistyped
    )
    fc.assert(
      fc.property(damaged, (value) => read(value) === unreadable),
      { numRuns: 500 }
    )
  })
})
