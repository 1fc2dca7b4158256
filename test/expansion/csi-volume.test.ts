import type { CsiVolumeState, ExpandCsiVolumeRequest } from "@volguard/core"
import { expandCsiVolume, type CsiDriver } from "@volguard/runtime"
import { cleanupCsiExpansion, csiError, listCsiExpansionLeftovers } from "@volguard/runtime/internal"
import { call, plan, run, step } from "@volguard/runtime/promise"
import { simulateCsiDriver, simulateJournal, type CsiDriverOptions } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"

const GI = 2n ** 30n

function scene(state: CsiVolumeState, options: CsiDriverOptions = {}) {
  const driver = simulateCsiDriver(options)
  const disk = driver.addVolume("disk", GI, state)
  const journal = simulateJournal()
  const request = (more: Partial<ExpandCsiVolumeRequest> = {}) =>
    expandCsiVolume({ id: "disk", size: "2Gi", volume: () => ({ state: disk.state, path: "/mnt/disk" }), ...more })
  const expand = (more?: Partial<ExpandCsiVolumeRequest>, faults: Partial<CsiDriver> = {}) =>
    step(request(more), { csi: { ...driver, ...faults }, journal })
  const calls = (): string[] => driver.calls.map(({ method }) => method.replace("ExpandVolume", ""))
  return { driver, disk, journal, request, expand, calls }
}

const failing = (status: number) => () => Effect.fail(csiError("A call", status, "no."))

it("takes XFS on an OFFLINE disk through detach, controller, attach and node", async () => {
  const { disk, expand, calls, journal } = scene("node-published", { mode: "OFFLINE" })
  expect(await expand()).toMatchObject({
    code: "VolumeInUse",
    details: { awaits: "ControllerUnpublishVolume" },
    steps: []
  })
  disk.state = "created"
  expect(await expand()).toMatchObject({ code: "VolumeNotOnNode", details: { awaits: "NodeStageVolume" } })
  disk.state = "staged"
  expect(await expand()).toMatchObject({ outcome: "done", details: { capacityBytes: String(2n * GI) } })
  expect([calls(), disk.usableBytes, journal.records.size]).toEqual([["Controller", "Node"], 2n * GI, 0])
})

it("makes the node's call after a lost controller reply, though the disk is large enough by then", async () => {
  const { driver, disk, expand, calls } = scene("node-published")
  const losesReply: CsiDriver["controllerExpand"] = (args) =>
    Effect.zipRight(driver.controllerExpand(args), failing(4)())
  expect(await expand({}, { controllerExpand: losesReply })).toMatchObject({ outcome: "failed" })

  const volume = { state: "node-published", path: "/mnt/disk", size: "2Gi" } as const
  expect(await expand({ volume })).toMatchObject({ outcome: "done" })
  expect([calls(), disk.usableBytes]).toEqual([["Controller", "Node"], 2n * GI])
  expect(await expand({ volume })).toMatchObject({ outcome: "done", steps: [] })
})

it("skips the node's call when the controller does not ask for it", async () => {
  const { expand, calls } = scene("node-published")
  expect(await expand({ access: { type: "block" } })).toMatchObject({ outcome: "done" })
  expect(calls()).toEqual(["Controller"])
})

it("obeys a driver with no mode that turns out to be offline, and its wait has an end", async () => {
  const { driver, disk, journal, request, expand } = scene("node-published", { mode: undefined, refusesInUse: true })
  const outcome = await run(request(), { csi: driver, journal, maxWaitMs: 20 })
  expect(outcome).toMatchObject({ outcome: "waiting", code: "VolumeInUse", steps: [{ action: "RecordIntent" }] })
  disk.state = "created"
  expect(await expand()).toMatchObject({ code: "VolumeNotOnNode" })
})

it("gives up on an outage after its retries", async () => {
  const { driver, journal, request } = scene("created")
  const outcome = await run(request(), { csi: { ...driver, controllerExpand: failing(14) }, journal, retries: 1 })
  expect(outcome).toMatchObject({ outcome: "failed", code: "Unavailable" })
})

it.each([
  [3, "DriverRejectedCall"],
  [5, "VolumeNotFound"],
  [7, "DriverDeniedAccess"],
  [11, "CapacityOutOfRange"],
  [12, "ExpansionNotOffered"]
])("refuses on the controller's final code %i, and leaves no record", async (status, code) => {
  const { expand, journal } = scene("staged")
  expect(await expand({}, { controllerExpand: failing(status) })).toMatchObject({ outcome: "refused", code })
  expect(journal.records.size).toBe(0)
})

it("waits while the driver is busy, and then owes the node its call", async () => {
  const { driver, disk, expand } = scene("staged")
  const busy: CsiDriver["controllerExpand"] = (args) => Effect.zipRight(driver.controllerExpand(args), failing(10)())
  expect(await expand({}, { controllerExpand: busy })).toMatchObject({ outcome: "waiting", code: "CallPending" })
  expect(await expand()).toMatchObject({ outcome: "done" })
  expect(disk.usableBytes).toBe(2n * GI)
})

it("does not retry the node's FAILED_PRECONDITION, and keeps the debt through a larger size that is refused", async () => {
  const { disk, expand, journal } = scene("node-published")
  expect(await expand({}, { nodeExpand: failing(9) })).toMatchObject({ outcome: "refused", code: "NodeCannotExpand" })
  expect(await expand({ size: "500Ti" })).toMatchObject({ code: "CapacityOutOfRange" })
  expect(await call(listCsiExpansionLeftovers, { journal })).toMatchObject([
    { name: "expand/csi/csi.volguard.test/disk" }
  ])
  expect(await expand({ size: "1Gi" })).toMatchObject({ outcome: "done" })
  expect(disk.usableBytes).toBe(2n * GI)
})

it("forgets a debt on cleanup, and only its own kind of record", async () => {
  const { expand, journal } = scene("created")
  await expand()
  await Effect.runPromise(journal.create("device/1", {}))
  const cleanup = (id: string) => run(cleanupCsiExpansion({ id }), { journal })
  expect(await cleanup("device/1")).toMatchObject({ code: "NothingToClean" })
  expect(await cleanup("expand/csi/csi.volguard.test/disk")).toMatchObject({ code: "CleanedUp" })
  expect([...journal.records.keys()]).toEqual(["device/1"])
})

it("holds a capacity range exactly, and never shrinks", async () => {
  const { expand, calls } = scene("staged", { roundUpTo: "4Gi" })
  expect(await expand({ limit: "2Gi" })).toMatchObject({ code: "CapacityOutOfRange" })
  expect(await expand({ limit: "4Gi" })).toMatchObject({ details: { capacityBytes: String(4n * GI) } })
  const volume = { state: "staged", size: "4Gi" } as const
  expect(await expand({ volume, limit: "3Gi" })).toMatchObject({ code: "CapacityAboveLimit", steps: [] })
  expect(await expand({ volume })).toMatchObject({ outcome: "done", steps: [] })
  expect(calls()).toHaveLength(3)
})

it("does not believe an OK that falls short, or one whose node part nobody offers", async () => {
  const answering = (capacityBytes: bigint, nodeExpansionRequired: boolean): Partial<CsiDriver> => ({
    controllerExpand: () => Effect.succeed({ capacityBytes, nodeExpansionRequired })
  })
  const { expand } = scene("staged", { nodeExpand: false })
  expect(await expand({}, answering(GI, false))).toMatchObject({ code: "CapacityFellShort" })
  expect(await expand({}, answering(2n * GI, true))).toMatchObject({ code: "NodeExpansionNotOffered" })
})

it("plans up to the driver's first answer, with no write", async () => {
  const { driver, journal, request, calls } = scene("staged")
  const { steps } = await plan(request(), { csi: driver, journal })
  expect(steps.map(({ action }) => action)).toEqual(["RecordIntent", "ControllerExpandVolume"])
  expect([calls(), journal.records.size]).toEqual([[], 0])
})

it("leaves a record of a newer format alone", async () => {
  const { driver, request } = scene("staged")
  const journal = simulateJournal({ "expand/csi/csi.volguard.test/disk": { format: 2 } })
  expect(await run(request(), { csi: driver, journal })).toMatchObject({ code: "UnreadableRecord", steps: [] })
})

it.each([
  [{ id: "" }, "InvalidVolumeId"],
  [{ size: "8Ei" }, "InvalidSize"],
  [{ limit: "1Gi" }, "InvalidCapacityRange"],
  [{ access: { type: "block", fsType: "xfs" } }, "InvalidAccess"],
  [{ access: { type: "mount", fstype: "xfs" } }, "InvalidRequest"],
  [{ volume: null }, "InvalidVolumeState"],
  [{ volume: { state: "staged", stagingPath: 7 } }, "InvalidVolumePath"],
  [{ volume: { state: "mounted" } }, "InvalidVolumeState"],
  [{ volume: () => ({ state: "staged", stagingPath: "relative" }) }, "InvalidVolumePath"],
  [{ maxSize: "3Gi" }, "InvalidRequest"]
])("refuses %o before any call", async (more, code) => {
  const { expand, calls } = scene("staged")
  expect(await expand(more as Partial<ExpandCsiVolumeRequest>)).toMatchObject({ outcome: "refused", code, steps: [] })
  expect(calls()).toEqual([])
})
