import * as core from "@volguard/core"
import * as runtime from "@volguard/runtime"
import { call, plan, promised, run } from "@volguard/runtime/promise"
import { arbitraries, simulateCsiDriver, simulateJournal, simulateKubernetes, simulateStore } from "@volguard/testkit"
import fc, { type Arbitrary } from "fast-check"
import { describe, expect, it } from "vitest"

describe("values", () => {
  const accepted = <A>(name: string, arbitrary: Arbitrary<A>, parse: (value: A) => unknown): void =>
    it(`${name} are accepted, and vary`, async () => {
      await fc.assert(fc.asyncProperty(arbitrary, async (value) => void (await parse(value))))
      expect(new Set(fc.sample(arbitrary, 50).map(fc.stringify)).size).toBeGreaterThan(10)
    })

  accepted("sizes", arbitraries.size(), core.parseSize)
  accepted("layer stacks", arbitraries.layerStack(), core.parseLayerStack)
  accepted("property edits", arbitraries.propertyEdits(), core.parsePropertyEdits)
  accepted("selectors", arbitraries.labelSelector(), core.parseSelector)
  accepted("JSON values", arbitraries.json(), async (value) => {
    expect((await promised(simulateJournal()).create("key", value)).value).toEqual(value)
  })
  accepted("classes", arbitraries.storageClass(), (manifest) =>
    promised(simulateKubernetes().cluster).create(core.kinds.StorageClass, manifest)
  )
  accepted("conditions", arbitraries.condition(), ({ reason }) => expect(reason).toMatch(/^[A-Z][A-Za-z]*$/))
  accepted("leftovers", arbitraries.leftover(), ({ since }) => expect(Date.parse(since ?? "2026")).not.toBeNaN())

  it("reach every kind of outcome, valid and invalid drivers, and selectors that match and do not", () => {
    const distinct = <A>(arbitrary: Arbitrary<A>, of: (value: A) => unknown): number =>
      new Set(fc.sample(arbitrary, 200).map(of)).size
    expect(distinct(arbitraries.outcome(), ({ outcome }) => outcome)).toBe(5)
    expect(
      distinct(arbitraries.csiCapabilities(), (each) => core.csiExpansionRules(each, "created").invalid === undefined)
    ).toBe(2)
    const pairs = fc.tuple(arbitraries.labelSelector(), arbitraries.labels())
    expect(distinct(pairs, ([selector, labels]) => core.matchesSelector(core.parseSelector(selector), labels))).toBe(2)
  })
})

describe("requests", () => {
  const ports = {
    store: simulateStore().store,
    cluster: simulateKubernetes().cluster,
    journal: simulateJournal(),
    csi: simulateCsiDriver()
  }
  const host = simulateKubernetes({ name: "host" }).cluster
  const wellFormed = <A>(
    name: string,
    arbitrary: Arbitrary<A>,
    operation: (request: A) => runtime.Operation<unknown>
  ): void =>
    it(`of ${name} are well-formed`, () =>
      fc.assert(
        fc.asyncProperty(arbitrary, async (request) => {
          const outcome = await plan(operation(request) as runtime.Operation, ports)
          expect(outcome, outcome.message).not.toHaveProperty("malformed")
        })
      ))

  wellFormed("cloneVolume", arbitraries.cloneRequest(), runtime.cloneVolume)
  wellFormed("restoreVolume", arbitraries.restoreRequest(), runtime.restoreVolume)
  wellFormed("createVolume", arbitraries.createVolumeRequest(), runtime.createVolume)
  wellFormed("createSnapshot", arbitraries.createSnapshotRequest(), runtime.createSnapshot)
  wellFormed("createGroup", arbitraries.createGroupRequest(), runtime.createGroup)
  wellFormed("expandVolume", arbitraries.expandVolumeRequest(), runtime.expandVolume)
  wellFormed("expandCsiVolume", arbitraries.expandCsiVolumeRequest(), runtime.expandCsiVolume)
  wellFormed("expandClaim", arbitraries.expandClaimRequest(), runtime.expandClaim)
  wellFormed("expandStatefulSet", arbitraries.expandStatefulSetRequest(), runtime.expandStatefulSet)
  wellFormed("cloneClaim", arbitraries.claimFillRequest(), runtime.cloneClaim)
  wellFormed("restoreClaim", arbitraries.claimFillRequest(), runtime.restoreClaim)
  wellFormed("rebuildReplica", arbitraries.rebuildRequest(), runtime.rebuildReplica)
  wellFormed("mirrorStorageClasses", arbitraries.mirrorPolicy(), (policy) =>
    runtime.mirrorStorageClasses({ ...policy, host })
  )
})

describe("reachable states", () => {
  it("whatever a store has been through, cleanup clears its unfinished work and spares the first volume", async () => {
    let unfinished = 0
    await fc.assert(
      fc.asyncProperty(arbitraries.storeState(), async (state) => {
        const { store, admin } = await state.build()
        const found = await call(runtime.listLeftovers({}), { store })
        unfinished += found.length
        for (const { name } of found) await run(runtime.cleanup({ id: name }), { store })
        expect(admin.definitions().filter((each) => core.volumeStatus(each) === "unfinished")).toEqual([])
        expect(admin.read("vol-a")).toEqual(["data of vol-a/0"])
      })
    )
    expect(unfinished).toBeGreaterThan(5)
  })

  it("whatever a cluster has been through, cleanup leaves no leftover and deletes no claim", async () => {
    let unfinished = 0
    await fc.assert(
      fc.asyncProperty(arbitraries.clusterState(), async (state) => {
        const { cluster, admin, actors } = await state.build()
        actors.settle()
        const standing = admin
          .claims()
          .filter(({ metadata }) => metadata.name.startsWith("data-") && !metadata.deletionTimestamp)
        const where = { namespace: "default" }
        const found = await call(runtime.listLeftovers(where), { cluster })
        unfinished += found.length
        for (const { name } of found) await run(runtime.cleanup({ id: name, ...where }), { cluster })
        expect(await call(runtime.listLeftovers(where), { cluster })).toEqual([])
        for (const claim of standing) expect(admin.claim(claim.metadata.name)).toEqual(claim)
      }),
      { numRuns: 50 }
    )
    expect(unfinished).toBeGreaterThan(5)
  })
})
