import { kinds, type Outcome } from "@volguard/core"
import type { Cluster } from "@volguard/runtime"
import { cleanupRebuild, listRebuildLeftovers } from "@volguard/runtime/internal"
import { call, step } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { deletedByClient, locksOf, restorePod } from "../explore/rebuild/world.js"
import { actions, fromSnapshots, namespace, rebuildOf, simulation, type Simulation } from "./simulated.js"

const deletedClaims = (world: Simulation): string[] =>
  deletedByClient(world, "PersistentVolumeClaim").map(({ metadata }) => metadata.name)
const leftovers = ({ k8s }: Simulation) => call(listRebuildLeftovers({ namespace }), { cluster: k8s.cluster })
const cleanUp = (world: Simulation, id = "r1") => world.perform(cleanupRebuild({ namespace, id }))

describe("an id", () => {
  it.each([{}, { fromSnapshots }, { restorePod: restorePod() }])(
    "that has finished repeats in three reads or fewer, with no write",
    async (request) => {
      const world = simulation()
      const { steps, ...first } = await world.rebuild(request)
      const before = world.k8s.requests.length
      expect(await world.rebuild(request)).toEqual({ ...first, code: "Rebuilt", steps: [] })
      expect(world.k8s.requests.length - before).toBeLessThanOrEqual(3)
    }
  )

  it.each([
    { name: "db-2" },
    { fromSnapshots },
    { restorePod: restorePod() },
    { node: "node-a" },
    { workload: "other" },
    { claimUids: ["other"] }
  ])("is refused for another request: %j", async (other) => {
    const world = simulation()
    await world.rebuildUntil("RecordIntent")
    expect(await world.rebuild(other)).toMatchObject({ code: "RebuildIdReused", steps: [] })
    expect(await world.rebuild({ minHealthy: 2, allowSmaller: true })).toMatchObject({ code: "Rebuilt" })
  })

  it("whose record is lost deletes nothing more, if the request names the claims", async () => {
    const world = simulation()
    const request = { claimUids: [world.admin.claim("data-db-1")?.metadata.uid ?? ""] }
    expect(await world.rebuild(request)).toMatchObject({ code: "Rebuilt" })
    world.editRecord(() => undefined)
    expect(await world.rebuild(request)).toMatchObject({ code: "ClaimUidMismatch", steps: [] })
  })

  it("whose record is of a newer format is refused untouched, and keeps its lock", async () => {
    const world = simulation()
    await world.rebuildUntil("TakeLock")
    world.editRecord((value) => value.replace('"format":1', '"format":2'))
    expect(await world.rebuild()).toMatchObject({ code: "UnreadableRecord", steps: [] })
    expect(await cleanUp(world)).toMatchObject({ code: "UnreadableRecord", steps: [] })
    expect(await world.rebuild({ id: "r2" })).toMatchObject({ code: "WorkloadLocked" })
  })

  it.each([
    { metadata: { labels: { "volguard/journal": "2" } } },
    { data: { key: "rebuild/other" } },
    { data: { value: "{" } },
    { data: null }
  ])("whose ConfigMap was edited is refused, and not taken for missing: %j", async (edit) => {
    const world = simulation()
    await world.rebuildUntil("RecordIntent")
    world.admin.patch(world.admin.list(kinds.ConfigMap)[0], edit)
    const refusal = { code: "UnreadableRecord", message: expect.stringContaining("ConfigMap") }
    expect(await world.rebuild()).toMatchObject({ ...refusal, steps: [] })
    await expect(leftovers(world)).rejects.toMatchObject(refusal)
  })

  it.each([
    { id: "" },
    { id: "a/b" },
    { name: "DB-1" },
    { minHealthy: -1 },
    { claimUids: [] },
    { fromSnapshots: {} },
    { nodeGraceMs: 5 },
    { fromSnapshot: fromSnapshots } as object,
    { dryRun: true } as object,
    { allowForceDelete: "false" } as object,
    { check: null } as object,
    { fromSnapshots, restorePod: restorePod() }
  ])("in a malformed request causes no I/O: %j", async (request) => {
    const world = simulation()
    expect(await world.rebuild(request)).toMatchObject({ outcome: "refused", malformed: true })
    expect(world.k8s.requests).toEqual([])
  })
})

describe("the lock", () => {
  it("makes a second rebuild wait, naming the first, even while the set is away for an expansion", async () => {
    const world = simulation()
    await world.rebuildUntil("TakeLock")
    const waiting = { code: "WorkloadLocked", steps: [], details: { heldBy: { operation: "rebuild", id: "r1" } } }
    expect(await world.rebuild({ name: "db-2", id: "r2" })).toMatchObject(waiting)
    world.admin.delete(world.admin.statefulSet("db"), { propagation: "Orphan" })
    expect(await world.rebuild({ name: "db-2", id: "r2" })).toMatchObject(waiting)
  })

  it("blocks nothing once its rebuild has finished, and is a leftover until it is removed", async () => {
    const world = simulation()
    await world.rebuildUntil("RecordFinished")
    expect(await leftovers(world)).toMatchObject([{ name: "r1", message: expect.stringContaining("outlived") }])
    expect(await world.rebuild({ name: "db-2", id: "r2" })).toMatchObject({ code: "Rebuilt" })
    expect(await leftovers(world)).toEqual([])
  })

  it.each([
    { claims: { data: "1Gi" }, next: "the pod" },
    { claims: { data: "1Gi", log: "1Gi" }, next: "a second claim" }
  ])("stops a runner short of $next, if cleanup frees it during a delete", async ({ claims }) => {
    const world = simulation({ set: { claims: claims as Record<string, string> } })
    const { cluster } = world.k8s
    let cleaned: Outcome | undefined
    const thenCleanUp: Cluster["delete"] = (...args) =>
      Effect.tap(cluster.delete(...args), async () => void (cleaned ??= await cleanUp(world)))

    const outcome = await step(rebuildOf(), { cluster: { ...cluster, delete: thenCleanUp } })

    expect(outcome.code).toBe("RebuildAbandoned")
    expect([deletedClaims(world), deletedByClient(world, "Pod")]).toEqual([["data-db-1"], []])
    expect(cleaned?.message).toContain('Claim "data-db-1" is already being deleted')
  })

  it("lets nothing be deleted, if cleanup frees it the moment that it is taken", async () => {
    const world = simulation()
    const { cluster } = world.k8s
    const thenCleanUp: Cluster["create"] = (...args) =>
      Effect.tap(cluster.create(...args), async () => void (locksOf(world).length > 0 && (await cleanUp(world))))
    const outcome = await step(rebuildOf(), { cluster: { ...cluster, create: thenCleanUp } })
    expect([outcome.code, actions(outcome)]).toEqual(["RebuildAbandoned", ["RecordIntent", "TakeLock"]])
  })

  it("is freed by cleanup, which deletes no data, and after which the id never deletes", async () => {
    const world = simulation()
    await world.rebuildUntil("RecordCommit")
    expect(await leftovers(world)).toMatchObject([{ name: "r1", operation: "rebuild" }])

    expect(actions(await cleanUp(world))).toEqual(["RecordAbandoned", "ReleaseLock"])

    expect(await world.rebuild()).toMatchObject({ code: "RebuildAbandoned", steps: [] })
    expect([deletedClaims(world), locksOf(world), await leftovers(world)]).toEqual([[], [], []])
    expect(await cleanUp(world, "unknown")).toMatchObject({ outcome: "done", code: "NothingToClean" })
  })
})
