import { InvalidInputError } from "@volguard/core"
import { CsiDriver } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import { simulateCsiDriver, type CsiDriverOptions } from "@volguard/testkit"
import { csiDriverContract, type CsiDriverFixture } from "@volguard/testkit/contracts"
import * as Effect from "effect/Effect"
import fc from "fast-check"
import { expect, it, onTestFinished, vi } from "vitest"
import { connectCsi, csiLayer, type CsiOptions } from "../src/index.js"
import { socketPathOf } from "../src/options.js"
import { serveDriver } from "./serve.js"

async function fixtureOf(options: CsiDriverOptions, overGrpc: boolean): Promise<CsiDriverFixture> {
  const driver = simulateCsiDriver(options)
  const served = overGrpc ? await serveDriver(driver) : undefined
  const connection = served && connectCsi({ endpoint: served.endpoint })
  let made = 0
  return {
    csi: connection ?? driver,
    createVolume(sizeBytes) {
      driver.addVolume(`volume-${++made}`, sizeBytes)
      return Promise.resolve(`volume-${made}`)
    },
    publish(id) {
      driver.volume(id).state = "node-published"
      return Promise.resolve("/mnt/volume")
    },
    async close() {
      await connection?.close()
      served?.stop()
    }
  }
}

for (const [name, declared, overGrpc] of [
  ["simulated", { mode: undefined, controllerExpand: true, nodeExpand: true }, false],
  ["simulated, controller only", { mode: "ONLINE", controllerExpand: true, nodeExpand: false }, false],
  ["over gRPC, node only", { mode: "ONLINE", controllerExpand: false, nodeExpand: true }, true],
  ["over gRPC, OFFLINE", { mode: "OFFLINE", controllerExpand: true, nodeExpand: true }, true]
] as const) {
  csiDriverContract(name, () => fixtureOf(declared, overGrpc), { ...declared, tooLargeBytes: 2n ** 50n })
}

async function served(options: CsiDriverOptions = {}) {
  const driver = simulateCsiDriver(options)
  for (const id of ["a", "b"]) driver.addVolume(id, 1n, "staged")
  const server = await serveDriver(driver)
  onTestFinished(() => server.stop())
  const connect = (more: Partial<CsiOptions> = {}) => {
    const connection = connectCsi({ endpoint: server.endpoint, ...more })
    onTestFinished(() => connection.close())
    return promised(connection)
  }
  return { ...server, connect }
}

const grow = (volumeId: string, requiredBytes = 2n) => ({ volumeId, range: { requiredBytes }, volumePath: "/mnt/a" })

it("sends each call its own secrets, and keeps them out of errors", async () => {
  const { connect, handlers, requests } = await served()
  const csi = connect({ controllerSecrets: { password: 'hun"ter2' }, nodeSecrets: { passphrase: "sesame" } })
  await csi.getCapabilities()
  await csi.controllerExpand(grow("a"))
  await csi.nodeExpand(grow("a"))
  expect(requests.flatMap(({ request }) => request.secrets ?? [])).toEqual([
    { password: 'hun"ter2' },
    { passphrase: "sesame" }
  ])

  handlers.ControllerExpandVolume = ({ secrets }) =>
    Promise.reject(new Error(`bad ${JSON.stringify(secrets)} ${secrets.password}`))
  const error: unknown = await csi.controllerExpand(grow("a")).catch((thrown: unknown) => thrown)
  expect(error).toMatchObject({ status: 2, message: expect.stringContaining("***") })
  expect(JSON.stringify(error)).not.toContain("ter2")
})

it("keeps one call in flight per volume, and lets other volumes pass", async () => {
  const { connect, handlers, requests } = await served()
  let release = (): void => undefined
  const held = new Promise<void>((resolve) => (release = resolve))
  handlers.ControllerExpandVolume = async ({ volumeId }) =>
    (volumeId === "a" ? held : Promise.resolve()).then(() => ({}))
  handlers.NodeExpandVolume = () => ({})
  const csi = connect()
  const calls = [csi.controllerExpand(grow("a")), csi.nodeExpand(grow("a"))]
  await csi.controllerExpand(grow("b"))
  await vi.waitFor(() => expect(requests.length).toBeGreaterThanOrEqual(2), 60_000)
  expect(requests.map(({ method }) => method)).toEqual(["ControllerExpandVolume", "ControllerExpandVolume"])
  release()
  expect(await Promise.all(calls)).toEqual([{ nodeExpansionRequired: false }, {}])
})

it("ends a call at its deadline as an outage, and fails as one where nothing listens", async () => {
  const { connect, handlers, endpoint } = await served()
  handlers.ControllerExpandVolume = () => new Promise(() => undefined)
  await expect(connect({ callTimeoutMs: 50 }).controllerExpand(grow("a"))).rejects.toMatchObject({
    reason: "Unavailable",
    status: 4
  })
  await expect(connect({ endpoint: `${endpoint}.gone` }).getCapabilities()).rejects.toMatchObject({
    reason: "Unavailable",
    status: 14
  })
})

it("sends no size that int64 cannot hold, and takes no negative one", async () => {
  const { connect, handlers, requests } = await served()
  const csi = connect()
  for (const bytes of [2n ** 63n, 0n, -1n]) {
    await expect(csi.controllerExpand(grow("a", bytes))).rejects.toMatchObject({ code: "InvalidCapacityRange" })
  }
  expect(requests).toEqual([])
  handlers.ControllerExpandVolume = () => ({ capacityBytes: "-5" })
  await expect(csi.controllerExpand(grow("a"))).rejects.toMatchObject({ code: "UnreadableReply" })
})

it("joins a controller plugin and a node plugin, and never takes the node's socket for the whole driver", async () => {
  const [controller, node, other] = await Promise.all([served(), served(), served({ driver: "other" })])
  controller.handlers.NodeGetCapabilities = node.handlers.ControllerGetCapabilities = undefined
  const csi = controller.connect({ nodeEndpoint: `unix://${node.endpoint}` })
  expect(await csi.getCapabilities()).toMatchObject({ controllerExpand: true, nodeExpand: true })
  await csi.nodeExpand(grow("a", 1n))
  expect(node.requests.at(-1)?.method).toBe("NodeExpandVolume")
  expect(await controller.connect().getCapabilities()).toMatchObject({ controllerExpand: true, nodeExpand: false })
  for (const wrong of [node.connect(), controller.connect({ nodeEndpoint: other.endpoint })]) {
    await expect(wrong.getCapabilities()).rejects.toMatchObject({ code: "WrongEndpoint" })
  }
})

it("comes as a layer", async () => {
  const { endpoint } = await served()
  const read = Effect.flatMap(CsiDriver, (csi) => csi.getCapabilities())
  expect(await Effect.runPromise(Effect.provide(read, csiLayer({ endpoint })))).toMatchObject({ mode: "ONLINE" })
  const failure = Effect.flip(Effect.provide(read, csiLayer({ endpoint, nodeSecrets: { "a b": "c" } })))
  expect(await Effect.runPromise(failure)).toMatchObject({ code: "InvalidSecrets" })
})

it("takes only a Unix socket for an endpoint", () => {
  for (const endpoint of ["/run/csi.sock", "unix:/run/csi.sock", "unix:///run/csi.sock"]) {
    expect(socketPathOf(endpoint)).toBe("/run/csi.sock")
  }
  for (const endpoint of ["", "unix://", "tcp://127.0.0.1:1", "127.0.0.1:1", "dns:///csi", `/${"x".repeat(107)}`]) {
    expect(() => socketPathOf(endpoint)).toThrow(InvalidInputError)
  }
  fc.assert(
    fc.property(fc.constantFrom("", "unix:", "unix://"), fc.string({ unit: "binary" }), (scheme, rest) => {
      try {
        return socketPathOf(scheme + rest).startsWith("/")
      } catch (error) {
        return error instanceof InvalidInputError
      }
    })
  )
})
