import { plan } from "@volguard/runtime/promise"
import { manifests, type SimulatedKubernetes } from "@volguard/testkit"
import { expect, it } from "vitest"
import { actionsOf, cleanup, dieAfter, expand, request } from "./set-scene.js"
import {
  allHave,
  clientWrites,
  clusterWithSet,
  DELETES_CLAIMS,
  recordsOf,
  templateSize,
  uidsOf,
  type WorldOptions
} from "./world.js"

const DOWNTIME = { offline: true, allowDowntime: true }

const brokers = (options: WorldOptions = {}) =>
  clusterWithSet({ size: "100Gi", set: DELETES_CLAIMS, resizer: { offline: true }, ...options })

const evicted = ({ steps }: Awaited<ReturnType<typeof expand>>): string[] =>
  steps.flatMap(({ description }) => /^Evict pod "(.+?)"/.exec(description)?.[1] ?? [])

function setReady(k8s: SimulatedKubernetes, pod: string, status: "True" | "False"): void {
  k8s.admin.patch(k8s.admin.pod(pod), { status: { phase: "Running", conditions: [{ type: "Ready", status }] } })
  k8s.actors.settle()
}

it("restarts nothing on Resizing alone, names the pod once declared offline, and then goes one replica at a time", async () => {
  const k8s = brokers()
  const [pods, claims] = [uidsOf(k8s.admin.pods()), uidsOf(k8s.admin.claims())]
  expect(await expand(k8s, "150Gi")).toMatchObject({
    code: "ControllerResizePending",
    message: expect.stringContaining("published")
  })
  expect(await expand(k8s, "150Gi", { offline: true })).toMatchObject({ code: "NeedsDetach", details: { pod: "db-0" } })
  expect(uidsOf(k8s.admin.pods())).toEqual(pods)

  const outcome = await expand(k8s, "150Gi", DOWNTIME)

  expect([outcome.code, evicted(outcome)]).toEqual(["Expanded", ["db-2", "db-1", "db-0"]])
  expect([allHave(k8s, "150Gi"), templateSize(k8s), uidsOf(k8s.admin.claims())]).toEqual([true, "150Gi", claims])
})

it("shows the downtime first in its plan", async () => {
  const k8s = brokers()
  const outcome = await plan(request("150Gi", DOWNTIME), k8s)
  expect(outcome.steps[0]?.description).toContain('downtime for pods "db-0", "db-1", "db-2"')
  expect(actionsOf(outcome)).toEqual([
    "BeginExpansion",
    "TakeLock",
    "SaveManifest",
    "DeleteSet",
    "EvictPod",
    "RaiseRequest"
  ])
  expect([outcome.details?.downtime, clientWrites(k8s)]).toEqual([["db-0", "db-1", "db-2"], 0])
})

it("stops no second replica until the first is Ready again", async () => {
  const k8s = brokers({ podFate: () => "Unready" })
  const outcome = await expand(k8s, "150Gi", DOWNTIME)
  expect([outcome.code, outcome.details?.pod, evicted(outcome)]).toEqual(["ReplicaNotReady", "db-2", ["db-2"]])
  setReady(k8s, "db-2", "True")
  expect(evicted(await expand(k8s, "150Gi", DOWNTIME))).toEqual(["db-1"])
})

it("starts with a replica that is down already", async () => {
  const k8s = brokers()
  setReady(k8s, "db-1", "False")
  expect(evicted(await expand(k8s, "150Gi", DOWNTIME))).toEqual(["db-1", "db-2", "db-0"])
})

it("puts the set back without evicting if a peer fails while it is deleted", async () => {
  const k8s = brokers()
  await dieAfter("DeleteSet", k8s, "150Gi", DOWNTIME)
  setReady(k8s, "db-0", "False")
  const outcome = await expand(k8s, "150Gi", DOWNTIME)
  expect([actionsOf(outcome)[0], evicted(outcome)[0]]).toEqual(["CreateSet", "db-0"])
})

it("waits for a stranger's pod on the claim, and evicts nothing", async () => {
  const k8s = brokers({ objects: [manifests.pod("backup", ["data-db-2"])] })
  expect(await expand(k8s, "150Gi", DOWNTIME)).toMatchObject({
    code: "NeedsDetach",
    details: { pod: "backup" },
    steps: []
  })
})

it("brings the replica back when the size is infeasible, and stops no other", async () => {
  const k8s = brokers()
  const outcome = await expand(k8s, "500Ti", DOWNTIME)
  expect([outcome.code, evicted(outcome)]).toEqual(["ResizeInfeasible", ["db-2"]])
  expect([k8s.admin.pods().length, templateSize(k8s), recordsOf(k8s)]).toEqual([3, "100Gi", {}])
})

it("says that the set is deleted while it awaits the controller, and a request without downtime puts it back", async () => {
  const k8s = brokers()
  k8s.actors.switchOff("resizer")
  expect(await expand(k8s, "150Gi", DOWNTIME)).toMatchObject({
    message: expect.stringContaining("stays deleted"),
    details: { holdOff: true }
  })
  expect(await expand(k8s, "150Gi", { offline: true })).toMatchObject({ code: "NeedsDetach" })
  expect([k8s.admin.pods().length, recordsOf(k8s)]).toEqual([3, {}])
})

it("evicts nothing for a set that was back already, and that someone has since deleted", async () => {
  const k8s = brokers()
  await dieAfter("DeleteSet", k8s, "150Gi", DOWNTIME)
  await dieAfter("RecordProgress", k8s, "150Gi", { offline: true })
  k8s.admin.delete(k8s.admin.statefulSet("db"), { propagation: "Orphan" })
  k8s.actors.settle()
  const outcome = await expand(k8s, "150Gi", DOWNTIME)
  expect([outcome.code, evicted(outcome), recordsOf(k8s)]).toEqual(["SetNotFound", [], {}])
})

it.each([{ minAvailable: 2 }, { maxUnavailable: 1 }, { minAvailable: "60%" }])(
  "gets through the budget %o",
  async (limits) => {
    const k8s = brokers({ objects: [manifests.disruptionBudget("db", limits)] })
    const outcome = await expand(k8s, "150Gi", DOWNTIME)
    expect([outcome.code, evicted(outcome)]).toEqual(["Expanded", ["db-2", "db-1", "db-0"]])
  }
)

it("waits on a budget with the set in place, and a cleanup takes its finalizer off the pod", async () => {
  const k8s = brokers({ objects: [manifests.disruptionBudget("db", { maxUnavailable: 0 })] })
  const pods = uidsOf(k8s.admin.pods())
  expect(await expand(k8s, "150Gi", DOWNTIME)).toMatchObject({
    code: "DisruptionBudgetBlocks",
    details: { holdOff: false }
  })
  expect(await expand(k8s, "150Gi", DOWNTIME)).toMatchObject({ code: "DisruptionBudgetBlocks", steps: [] })
  expect([templateSize(k8s), uidsOf(k8s.admin.pods())]).toEqual(["100Gi", pods])
  expect(actionsOf(await cleanup(k8s))).toEqual(["ReleasePod", "EndExpansion", "ReleaseLock"])
  expect(k8s.admin.pod("db-2")?.metadata.finalizers ?? []).toEqual([])
})
