import { manifests } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { deletedByClient } from "../explore/rebuild/world.js"
import { simulation, type Simulation } from "./simulated.js"

const claims = { data: "1Gi", log: "1Gi" }

const LOSSES: Record<string, (world: Simulation, name: string) => unknown> = {
  "is gone": ({ admin }, name) => admin.erase(admin.claim(name)),
  "is Terminating": ({ admin }, name) => admin.delete(admin.claim(name)),
  "is not Bound": ({ admin }, name) => {
    admin.erase(admin.volume(admin.claim(name)?.spec.volumeName))
    admin.patch(admin.claim(name), { status: { phase: "Lost" } })
  },
  "was made again under its pod": (world, name) => {
    const old = world.admin.claim(name)
    world.admin.erase(old)
    world.advance(60_000)
    world.admin.create(manifests.claim(name, { metadata: { labels: old?.metadata.labels } }))
  }
}

describe.each(Object.entries(LOSSES))("a Ready peer whose claim %s", (how, lose) => {
  it.each(["data-db-0", "log-db-0"])("does not count, and %s is named", async (name) => {
    const world = simulation({ set: { replicas: 2, claims } })
    lose(world, name)
    expect(await world.rebuild({ isHealthy: () => true })).toMatchObject({
      code: "TooFewHealthyPeers",
      message: expect.stringContaining(`"${name}" ${how}`),
      steps: []
    })
  })

  it("is passed over for a sound one", async () => {
    const world = simulation({ set: { claims } })
    lose(world, "data-db-0")
    lose(world, "log-db-0")
    expect(await world.rebuild({ minHealthy: 2 })).toMatchObject({ message: expect.stringMatching(/^1 of the 2 /) })
    expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
  })
})

describe("the peers' claims", () => {
  it.each(["check", "isHealthy"] as const)("are read after the caller's %s has answered", async (hook) => {
    const world = simulation({ set: { replicas: 2 } })
    await world.rebuildUntil("TakeLock")
    const slow = async () => {
      await new Promise(setImmediate)
      world.admin.delete(world.admin.claim("data-db-0"))
      return hook === "isHealthy" || undefined
    }
    expect(await world.rebuild({ [hook]: slow })).toMatchObject({ code: "TooFewHealthyPeers" })
    expect(deletedByClient(world, "PersistentVolumeClaim")).toEqual([])
  })

  it("take no more requests among 30 replicas than among 3", async () => {
    const requestsAmong = async (replicas: number) => {
      const world = simulation({ set: { replicas, claims } })
      expect(await world.rebuild()).toMatchObject({ code: "Rebuilt" })
      return world.k8s.requests.length
    }
    expect(await requestsAmong(30)).toBe(await requestsAmong(3))
  })
})
