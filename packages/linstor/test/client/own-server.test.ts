import { subscribe, unsubscribe } from "node:diagnostics_channel"
import { serveLinstor } from "@volguard/linstor/server"
import { cloneVolume, createSnapshot, createVolume, deleteVolume, PortError, restoreVolume } from "@volguard/runtime"
import { cleanupStore } from "@volguard/runtime/internal"
import { promised, run, step } from "@volguard/runtime/promise"
import { simulateStore } from "@volguard/testkit"
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest"
import { cliJson } from "../../../../test/support/cli.js"
import { startLinstorServer } from "../../../../test/support/linstor-server.js"
import { holdable } from "../server/rest.js"
import { connect } from "./scripted-controller.js"
import { bytesAtPaths } from "./volume-bytes.js"

const token = "a-token-of-some-length-for-the-test"
let server: Awaited<ReturnType<typeof startLinstorServer>>
beforeAll(async () => void (server = await startLinstorServer()))
afterAll(() => server.close())

const stored = async (name: string) => (await promised(server.store).getDefinition(name)) ?? expect.fail(`No ${name}`)

it("runs the store commands with --store URL", async () => {
  const volguard = async (...args: string[]) => {
    const { status, json } = await cliJson(["--store", server.url, ...args])
    return [status, json.code ?? json]
  }
  expect(await volguard("volume", "create", "db", "--size", "1Mi")).toEqual([0, "Created"])
  await bytesAtPaths(server.store).write({ name: "db" }, 0, Buffer.from("rows"))
  expect(await volguard("clone", "db", "copy", "--size", "2Mi")).toEqual([0, "Cloned"])
  expect((await bytesAtPaths(server.store).read({ name: "copy" }, 0, 4)).toString()).toBe("rows")
  const [expanded, refused, leftovers] = await Promise.all([
    volguard("expand", "copy", "--to", "3Mi"),
    volguard("volume", "export", "db", "/nonexistent/db.img"),
    volguard("leftovers")
  ])
  expect([expanded[0], refused, leftovers]).toEqual([0, [3, "ImagesUnsupported"], [0, []]])
  expect((await stored("copy")).volumes[0]?.sizeBytes).toBe(3n * 2n ** 20n)
})

it("repeats a finished clone or restore with no write, and few reads", async () => {
  const { port: store } = await connect({ controllers: server.url })
  await run(createVolume({ name: "src", size: "1Mi" }), { store })
  await run(createSnapshot({ source: "src", name: "snap" }), { store })
  const requests: string[] = []
  const record = (message: unknown): void => void requests.push((message as { request: Request }).request.method)

  subscribe("undici:request:create", record)
  onTestFinished(() => void unsubscribe("undici:request:create", record))
  const counts = []
  for (const operation of [
    cloneVolume({ source: "src", target: "cloned" }),
    restoreVolume({ source: "src", snapshot: "snap", target: "restored" })
  ]) {
    await run(operation, { store })
    requests.length = 0
    expect(await run(operation, { store })).toMatchObject({ outcome: "done", steps: [] })
    counts.push([...requests])
  }
  expect(counts).toEqual([Array(3).fill("GET"), Array(3).fill("GET")])
})

/** The client on a server over a simulated store, whose writes can be made to fail. */
async function onSimulatedServer() {
  const { store, storeAdmin, admin: scene } = simulateStore({ nodes: ["node-1"] })
  const held = holdable(store)
  const { url, close } = await serveLinstor({ store: held.store, storeAdmin, listen: "127.0.0.1:0" })
  onTestFinished(close)
  scene.create("db")
  return { ...held, scene, served: promised(store), store: (await connect({ controllers: url })).port }
}

it("refuses a finished clone whose source was made again, and not one whose source is gone", async () => {
  const { store, scene } = await onSimulatedServer()
  const clone = cloneVolume({ source: "db", target: "copy" })
  await run(clone, { store })
  await run(deleteVolume({ name: "db" }), { store })
  expect(await run(clone, { store })).toMatchObject({ code: "Cloned", steps: [] })
  scene.create("db")
  expect(await run(clone, { store })).toMatchObject({ code: "SourceReplaced", steps: [] })
})

it.each([
  ["delete", deleteVolume({ name: "copy" })],
  ["cleanup", cleanupStore({ id: "volume/copy" })]
])("can %s a clone that the server cannot fill, with its snapshot", async (_verb, removal) => {
  const { store, served, failWith } = await onSimulatedServer()
  failWith("fillVolumes", { reason: "Failed", code: "NoSpace", message: "The disk is full." })
  expect(await run(cloneVolume({ source: "db", target: "copy" }), { store })).toMatchObject({ code: "NoSpace" })
  expect(await step(removal, { store })).toMatchObject({ outcome: "done" })
  expect([await served.getDefinition("copy"), await served.listSnapshots({})]).toEqual([undefined, []])
})

it("passes on a refusal of the server's, and does not take it for a lost race", async () => {
  const { store, failWith } = await onSimulatedServer()
  const remedy = "Install drbd-utils."
  const mend = failWith("placeReplicas", { reason: "Refused", code: "ToolMissing", message: "No drbdmeta.", remedy })
  const create = createVolume({ name: "new", size: "1Mi" })
  expect(await step(create, { store })).toMatchObject({
    outcome: "refused",
    message: expect.stringContaining("No drbdmeta."),
    remedy
  })
  mend()
  expect(await step(create, { store })).toMatchObject({ code: "Created" })
})

it("lets no caller write where it keeps its markers and notes", async () => {
  const { store, served } = await onSimulatedServer()
  const cloneWith = (key: string) =>
    run(cloneVolume({ source: "db", target: "copy", properties: { set: { [key]: "1" } } }), { store })
  for (const key of ["Aux/volguard-client/unfinished", "Aux/volguard-note/layers"]) {
    expect(await cloneWith(key)).toMatchObject({ outcome: "refused", code: "ReservedProperty" })
  }
  expect(await served.getDefinition("copy")).toBeUndefined()
  expect(await cloneWith("Aux/volguard-notes")).toMatchObject({ code: "Cloned" })
})

it("needs the token that the server was given", async () => {
  const guarded = await startLinstorServer({ token })
  onTestFinished(guarded.close)
  await expect(connect({ controllers: guarded.url, token: "wrong" })).rejects.toMatchObject({ reason: "Forbidden" })
  expect((await connect({ controllers: guarded.url, token })).port.server.kind).toBe("volguard")
})

it("does not take the empty replica that another client placed for the copy", async () => {
  const { port } = await connect({ controllers: server.url })
  await run(createVolume({ name: "orders", size: "1Mi" }), { store: port })
  const clone = cloneVolume({ source: "orders", target: "raided" })
  const stopped = new PortError({ reason: "Failed", message: "Stopped before the fill." })
  await run(clone, { store: { ...port, fillVolumes: () => stopped } })
  const placed = await fetch(`${server.url}/v1/resource-definitions/raided/autoplace`, { method: "POST", body: "{}" })
  expect(placed.status).toBe(201)
  expect(await run(clone, { store: port })).toMatchObject({ code: "TargetPlacedByAnother", steps: [] })
  expect((await stored("raided")).replicas).toHaveLength(1)
})
