import { PortError, type Cluster } from "@volguard/runtime"
import { promised, step } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { remainsOf } from "../explore/rebuild/world.js"
import { actions, rebuildOf, simulation, type Simulation } from "./simulated.js"

const impatient = { stallGraceMs: 0 }

/** The old pod and claim have gone, and the controller makes no others. */
async function stalled(): Promise<Simulation> {
  const world = simulation()
  world.k8s.actors.switchOff("statefulset-controller")
  await world.rebuildUntil("DeletePod", impatient)
  world.k8s.actors.settle()
  return world
}

/** The set does not change by it, as its controller has yet to write the status. */
function bringReplicaBack({ admin, k8s }: Simulation): void {
  const { uid } = admin.statefulSet("db").metadata
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "db", uid, controller: true }]
  const labels = admin.pod("db-0")?.metadata.labels
  admin.create(manifests.claim("data-db-1", { metadata: { labels } }))
  admin.create(manifests.pod("db-1", ["data-db-1"], { metadata: { labels, ownerReferences } }))
  k8s.actors.settle()
}

function stepWith({ k8s }: Simulation, patchSet: Cluster["patch"]) {
  const patch: Cluster["patch"] = (...call) =>
    call[0].kind.kind === "StatefulSet" ? patchSet(...call) : k8s.cluster.patch(...call)
  return step(rebuildOf(impatient), { cluster: { ...k8s.cluster, patch } })
}

const noAnswer = () => new PortError({ reason: "Unavailable", message: "No answer." })

describe("a controller that makes no pod", () => {
  it("gets three nudges, and the annotation is taken off at the end", async () => {
    const world = await stalled()
    expect(actions(await world.rebuild(impatient)).filter((action) => action === "NudgeWorkload")).toHaveLength(3)
    expect(await world.rebuild(impatient)).toMatchObject({ code: "PodMissing", steps: [] })
    world.k8s.actors.switchOn("statefulset-controller")
    expect(await world.rebuild(impatient)).toMatchObject({ code: "Rebuilt" })
    expect(remainsOf(world)).toEqual([])
  })

  it("is left with no nudge, though one is still on its way at the end", async () => {
    const world = await stalled()
    const late: Parameters<Cluster["patch"]>[] = []
    await stepWith(world, (...call) => (late.push(call), noAnswer()))
    expect(late).toHaveLength(1)

    bringReplicaBack(world)
    // A fence that got no answer may be on its way too.
    expect(await stepWith(world, noAnswer)).toMatchObject({ outcome: "failed" })
    expect(await world.rebuild(impatient)).toMatchObject({ code: "Rebuilt" })

    await expect(promised(world.k8s.cluster).patch(...late[0])).rejects.toMatchObject({ reason: "Conflict" })
    expect(remainsOf(world)).toEqual([])
  })

  it.each([
    ["Forbidden", "refused"],
    ["Invalid", "refused"],
    ["dropped", "waiting"]
  ])("holds no finished replica up when its nudge is %s", async (reason, meanwhile) => {
    const world = await stalled()
    const answer = (ref) =>
      reason === "dropped" ? world.k8s.cluster.get(ref) : new PortError({ reason, message: "Not on this kind." })
    expect(await stepWith(world, answer)).toMatchObject({ outcome: meanwhile })

    bringReplicaBack(world)
    expect(await stepWith(world, answer)).toMatchObject({ code: "Rebuilt" })
    expect(remainsOf(world)).toEqual([])
  })

  it("is waited for while its workload changes faster than a nudge can be recorded", async () => {
    const { k8s, admin } = await stalled()
    let beat = 0
    const change = () => void admin.patch(admin.statefulSet("db"), { metadata: { labels: { beat: String(++beat) } } })
    const cluster: Cluster = { ...k8s.cluster, patch: (...call) => Effect.tap(k8s.cluster.patch(...call), change) }
    const outcome = await step(rebuildOf(impatient), { cluster })
    expect([outcome.code, actions(outcome)]).toEqual(["PodMissing", ["RecordNudge"]])
  })
})
