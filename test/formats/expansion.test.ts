// fixtures/expansion-1.json holds what interrupted expansions to 2Gi left in the first release, and every later one must
// resume them. Never write it afresh: a new format gets a new file beside it.
import { readFileSync } from "node:fs"
import type { Json, KubeObject } from "@volguard/core"
import { expandCsiVolume } from "@volguard/runtime"
import { listCsiExpansionLeftovers, listExpansionLeftovers } from "@volguard/runtime/internal"
import { call, step } from "@volguard/runtime/promise"
import {
  resizerActor,
  simulateCsiDriver,
  simulateJournal,
  simulateKubernetes,
  type SimulatedKubernetes
} from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { backstageOf } from "../../packages/testkit/src/kubernetes/simulate.js"
import { actionsOf, cleanup, expand } from "../expansion/set-scene.js"
import { allHave, recordsOf, templateSize, uidsOf } from "../expansion/world.js"

interface Fixture {
  readonly clusters: Record<"deleted" | "recreated" | "restored" | "halfOffline" | "held", readonly KubeObject[]>
  readonly journals: Record<"nodeOwed" | "unanswered" | "replayed", Record<string, Json>>
}

const frozen = (): Fixture =>
  JSON.parse(readFileSync(new URL("fixtures/expansion-1.json", import.meta.url), "utf8")) as Fixture

/** Goes round the API server, which would give each object a new UID. */
function restore(objects: readonly KubeObject[], offline: boolean): SimulatedKubernetes {
  const k8s = simulateKubernetes()
  const { server } = backstageOf(k8s)
  for (const object of objects) server.tables.commit("Added", server.resolve(object).kind, object)
  k8s.actors.add(resizerActor({ offline }))
  return k8s
}

function expectInOrder(k8s: SimulatedKubernetes, claims: readonly string[]): void {
  const { labels, annotations = {}, managedFields } = k8s.admin.statefulSet("db")?.metadata ?? {}
  expect([labels, annotations, managedFields]).toEqual([
    { team: "shop" },
    {},
    [{ manager: "helm", operation: "Apply", fieldsV1: { "f:spec": {} } }]
  ])
  expect(k8s.admin.pods().map(({ metadata, status }) => [status.phase, metadata.finalizers ?? []])).toEqual([
    ["Running", []],
    ["Running", []]
  ])
  expect([uidsOf(k8s.admin.claims()), recordsOf(k8s)]).toEqual([claims, {}])
}

describe.each([
  { state: "deleted", offline: false, first: "CreateSet", evictions: 0 },
  { state: "recreated", offline: false, first: "RecordProgress", evictions: 0 },
  { state: "restored", offline: false, first: "EndExpansion", evictions: 0 },
  { state: "halfOffline", offline: true, first: "RaiseRequest", evictions: 0 },
  { state: "held", offline: true, first: "SaveManifest", evictions: 1 }
] as const)("a StatefulSet's record of format 1, $state", ({ state, offline, first, evictions }) => {
  it("is resumed where it stopped, under the lock that it holds", async () => {
    const k8s = restore(frozen().clusters[state], offline)
    const claims = uidsOf(k8s.admin.claims())

    const outcome = await expand(k8s, "2Gi", { offline, allowDowntime: offline })

    const actions = actionsOf(outcome)
    expect([outcome.code, actions[0]]).toEqual(["Expanded", first])
    expect(actions.filter((action) => ["EvictPod", "TakeLock"].includes(action))).toEqual(
      Array(evictions).fill("EvictPod")
    )
    expect([templateSize(k8s), allHave(k8s, "2Gi")]).toEqual(["2Gi", true])
    expectInOrder(k8s, claims)
  })

  it("is listed, and a cleanup leaves the set running", async () => {
    const k8s = restore(frozen().clusters[state], offline)
    const claims = uidsOf(k8s.admin.claims())
    expect(await call(listExpansionLeftovers({ namespace: "default" }), k8s)).toMatchObject([{ name: "expand/sts/db" }])
    expect([(await cleanup(k8s)).code, templateSize(k8s)]).toEqual(["CleanedUp", offline ? "1Gi" : "2Gi"])
    expectInOrder(k8s, claims)
  })
})

it.each(["nodeOwed", "unanswered", "replayed"] as const)(
  "a CSI volume's record of format 1, %s, gets the node's call though the disk is large enough",
  async (state) => {
    const csi = simulateCsiDriver({ mode: "OFFLINE" })
    csi.addVolume("pool/disk", "2Gi", "node-published")
    const journal = simulateJournal(frozen().journals[state])
    expect(await call(listCsiExpansionLeftovers, { journal })).toMatchObject([
      { name: "expand/csi/csi.volguard.test/pool/disk" }
    ])

    const volume = { state: "node-published", path: "/mnt/disk", size: "2Gi" } as const
    const outcome = await step(expandCsiVolume({ id: "pool/disk", size: "2Gi", volume }), { csi, journal })

    expect(csi.calls).toMatchObject([{ method: "NodeExpandVolume", call: { range: { requiredBytes: 2n ** 31n } } }])
    expect([outcome.code, journal.records.size]).toEqual(["Expanded", 0])
  }
)
