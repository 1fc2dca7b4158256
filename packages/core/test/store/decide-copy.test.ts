import {
  decideCopy,
  volumeStatus,
  type CloneVolumeRequest,
  type CopyObservation,
  type Definition,
  type StoreStep
} from "@volguard/core"
import { predictCopy, readMarker, storeLeftovers } from "@volguard/core/internal"
import fc from "fast-check"
import { describe, expect, it } from "vitest"

const moment = { now: 0, freshId: "00000000-0000-4000-8000-000000000001" }

const source: Definition = {
  name: "db",
  id: "source-id",
  group: "DfltRscGrp",
  layers: ["STORAGE"],
  properties: {},
  volumes: [{ number: 0, sizeBytes: 1024n }],
  replicas: [{ node: "n0", usable: true, inUse: false }],
  data: "present",
  deleting: false
}

const start: CopyObservation = {
  capabilities: {
    id: "test",
    layers: ["STORAGE"],
    conditionalWrites: true,
    copyOrder: "targetFirst",
    fillCopiesProperties: false,
    copiesNeedSnapshot: false,
    finishesRemovals: false,
    images: false
  },
  attempt: "attempt",
  source,
  group: { name: "DfltRscGrp", id: "group-id", properties: {} },
  readiness: { nodes: ["n0", "n1", "n2"], key: "missing" }
}

/** Every state that a clone passes through, with the step that it takes there. */
function journey(request: CloneVolumeRequest, from = start): { observed: CopyObservation; step?: StoreStep }[] {
  const decision = decideCopy(request, from, moment)
  if (decision._tag !== "Act") return [{ observed: from }]
  const next = predictCopy(from, decision.step)
  return [{ observed: from, step: decision.step }, ...(next ? journey(request, next) : [])]
}

const requests = fc.record(
  {
    source: fc.constantFrom("db", "DB"),
    target: fc.constantFrom("copy", "Copy"),
    size: fc.bigInt({ min: 1024n, max: 2n ** 63n - 1n }),
    replicas: fc.integer({ min: 1, max: 3 }),
    properties: fc.record({ set: fc.dictionary(fc.constantFrom("Aux/a", "Aux/b"), fc.string()) })
  },
  { requiredKeys: ["source", "target"] }
)

describe("the copy decision, with no runtime", () => {
  it("marks, snapshots, fills, records, removes the snapshot, grows, places and records, in that order", () =>
    expect(journey({ source: "db", target: "copy", size: 2048n, replicas: 2 }).map(({ step }) => step?._tag)).toEqual([
      "CreateDefinition",
      "CreateSnapshot",
      "AddVolumes",
      "FillVolumes",
      "UpdateDefinition",
      "DeleteSnapshot",
      "ResizeVolume",
      "PlaceReplicas",
      "UpdateDefinition",
      undefined
    ]))

  it("shows a target as ready only at the end, and as a leftover until then", () =>
    fc.assert(
      fc.property(requests, (request) => {
        for (const { observed, step } of journey(request).slice(1)) {
          const targets = observed.target ? [observed.target] : []
          expect(targets.map(volumeStatus)).toEqual([step ? "unfinished" : "ready"])
          expect(storeLeftovers(targets, observed.snapshot ? [observed.snapshot] : [])).toHaveLength(step ? 1 : 0)
        }
      })
    ))

  it("refuses, at every point, another shape and a source that was made again", () =>
    fc.assert(
      fc.property(requests, (request) => {
        for (const { observed } of journey(request).slice(1)) {
          const reborn = { ...observed, source: { ...source, id: "another-id" } }
          expect(decideCopy(request, reborn, moment)).toMatchObject({ code: "SourceReplaced" })
          expect(decideCopy({ ...request, group: "other" }, observed, moment)).toMatchObject({ code: "ShapeDiffers" })
        }
      })
    ))

  it("keeps the marker of the largest request within the length of a property", () => {
    const nodes = Array.from({ length: 32 }, (_, at) => `n${at}`.padEnd(46, "x"))
    const long = {
      ...source,
      name: "s".repeat(48),
      replicas: nodes.map((node) => ({ node, usable: true, inUse: false }))
    }
    const request = { source: long.name, target: "t".repeat(48), group: "g".repeat(48), nodes, size: 2n ** 63n - 1n }
    const end = journey(request, { ...start, source: long, readiness: { nodes, key: "missing" } }).at(-1)?.observed
      .target
    expect(Object.values(end?.properties ?? {}).map((value) => value.length <= 4096)).toEqual([true])
  })

  it("never takes a damaged marker for a sound one, and never throws on it", () => {
    const [, marked] = journey({ source: "db", target: "copy" })
    const target = marked?.observed.target ?? source
    const [key = "", text = ""] = Object.entries(target.properties)[0] ?? []
    const sound = JSON.parse(text) as Record<string, unknown>
    const damaged = fc.oneof(
      fc.string(),
      fc.json(),
      fc.nat(text.length - 1).map((length) => text.slice(0, length)),
      fc.constantFrom(...Object.keys(sound)).map((field) => JSON.stringify({ ...sound, [field]: null })),
      fc.constant(JSON.stringify({ ...sound, format: 2 }))
    )
    expect(readMarker(target)).toBeDefined()
    fc.assert(
      fc.property(damaged, (value) => {
        const observed = { ...start, target: { ...target, properties: { [key]: value } } }
        expect(decideCopy({ source: "db", target: "copy" }, observed, moment)).toMatchObject({
          code: "UnreadableMarker"
        })
      }),
      { numRuns: 500 }
    )
  })

  it("answers any request with a decision", () =>
    fc.assert(
      fc.property(
        fc.constantFrom("size", "layers", "group", "replicas", "nodes", "properties", "snapshot", "other"),
        fc.anything(),
        (field, value) => {
          const decision = decideCopy({ source: "db", target: "copy", [field]: value }, start, moment)
          expect(["Act", "Refuse"]).toContain(decision._tag)
        }
      ),
      { numRuns: 1000 }
    ))
})
