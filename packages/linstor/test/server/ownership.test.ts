import { definitionRef } from "@volguard/core/internal"
import { cloneVolume, createSnapshot, deleteSnapshot, PortError, restoreVolume } from "@volguard/runtime"
import { promised, run } from "@volguard/runtime/promise"
import { simulateStore } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { eventually, handlerFor, RD, simulatedServer, type Rest } from "./rest.js"

const stop = (): PortError => new PortError({ reason: "Failed", message: "Stopped." })

describe("a copy that began outside the server", () => {
  it("is finished by it", async () => {
    const simulated = simulateStore({ nodes: ["node-1"] })
    simulated.admin.create("db")
    await run(cloneVolume({ source: "db", target: "copy" }), { store: { ...simulated.store, fillVolumes: stop } })
    const { names } = handlerFor(simulated)
    await eventually(async () => expect(await names("/v1/view/resources")).toEqual(["copy", "db"]))
    expect(simulated.admin.read("copy")).toEqual(["data of db/0"])
  })

  it("is never removed by it, since it may hold the only copy of the data", async () => {
    const simulated = simulateStore({ nodes: ["node-1"] })
    const { store, admin: scene } = simulated
    const nightly = { source: "db", name: "nightly" }
    scene.create("db")
    await run(createSnapshot(nightly), { store })
    const restore = restoreVolume({ source: "db", snapshot: "nightly", target: "rescue", size: "1Ti" })
    await run(restore, { store: { ...store, resizeVolume: stop } })
    expect(await run(deleteSnapshot(nightly), { store })).toMatchObject({ outcome: "done" })
    await run(createSnapshot(nightly), { store })

    const { logged } = handlerFor(simulated)
    await eventually(() => expect(logged).toHaveLength(1))
    expect(logged[0]).toMatch(/can never finish, and is left/)
    expect(scene.read("rescue")).toEqual(["data of db/0"])
  })

  it("is not removed either when a client asks for it, and its status is FAILED", async () => {
    const simulated = simulateStore({ nodes: ["node-1"] })
    const { store, admin: scene } = simulated
    scene.create("db")
    await run(cloneVolume({ source: "db", target: "copy" }), { store: { ...store, fillVolumes: stop } })
    const source = scene.definition("db") ?? expect.fail("There is no source.")
    await promised(store).resizeVolume(definitionRef(source), { number: 0, sizeBytes: 2n ** 40n })

    const { call, get, logged } = handlerFor(simulated)
    expect(await call("POST", `${RD}/db/clone`, { name: "copy" })).toMatchObject({ status: 409, code: "StaleSnapshot" })
    await eventually(() => expect(logged).toHaveLength(1))
    expect(await get(`${RD}/db/clone/copy`)).toEqual({ status: "FAILED" })
  })
})

/** What linstor-csi sends after a failed CreateVolume. It stops at the first error, whose code this gives. */
async function cleanUpAsDriver({ call, get }: Rest, name: string): Promise<string | undefined> {
  await call("PUT", `${RD}/${name}`, { override_props: { BalanceResourcesEnabled: "false" } })
  const replicas = await get<{ node_name: string }[]>(`${RD}/${name}/resources`)
  const volumes = await get<{ volume_number: number }[]>(`${RD}/${name}/volume-definitions`)
  const parts = [
    ...replicas.map(({ node_name }) => `/resources/${node_name}`),
    ...volumes.map(({ volume_number }) => `/volume-definitions/${volume_number}`)
  ]
  for (const part of [...parts, ""]) {
    const { status, code } = await call("DELETE", `${RD}/${name}${part}`)
    if (status !== 200) return code
  }
  return undefined
}

describe("linstor-csi's clean-up of a clone under way", () => {
  it.each([
    ["createSnapshot", undefined],
    ["addVolumes", undefined],
    ["fillVolumes", "VolumeUnfinished"],
    ["deleteSnapshot", "VolumeUnfinished"]
  ] as const)("before %s removes all of it or none, and the next try ends whole", async (write, refusal) => {
    const server = simulatedServer()
    const { scene, simulated, must, get } = server
    scene.create("db")
    const { reached, release } = server.hold(write)
    const first = server.call("POST", `${RD}/db/clone`, { name: "copy" })
    await reached
    expect(await cleanUpAsDriver(server, "copy")).toBe(refusal)
    expect(await server.names()).toEqual(refusal ? ["copy", "db"] : ["db"])
    release()
    await first

    await must("POST", `${RD}/db/clone`, { name: "copy" })
    await eventually(async () => expect(await get(`${RD}/db/clone/copy`)).toEqual({ status: "COMPLETE" }))
    expect(scene.read("copy")).toEqual(["data of db/0"])
    expect(await promised(simulated.store).listSnapshots({})).toEqual([])
  })
})
