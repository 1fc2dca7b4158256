import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { connect, type Socket } from "node:net"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { serveLinstor, type LinstorServerOptions } from "@volguard/linstor/server"
import { simulateStore } from "@volguard/testkit"
import { describe, expect, it, onTestFinished } from "vitest"
import { cliJson } from "../../../../test/support/cli.js"
import { openTestStore, spawnLinstorServer } from "../../../../test/support/linstor-server.js"
import { eventually, holdable, RD, restClient } from "./rest.js"

const TOKEN = "0123456789abcdef"

async function serve(options: Partial<LinstorServerOptions> = {}) {
  const { store, storeAdmin, admin: scene } = simulateStore({ nodes: ["node-1"] })
  const held = holdable(store)
  const server = await serveLinstor({ store: held.store, storeAdmin, listen: "127.0.0.1:0", ...options })
  onTestFinished(server.close)
  scene.create("db")
  scene.takeSnapshot("db", "snap")
  return { ...server, ...restClient(fetch, server.url), ...held, scene }
}

function send(url: string, raw: string): Socket {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").setEncoding("utf8")
  onTestFinished(() => void socket.destroy())
  // A server that stops resets idle connections. Whoever awaits the socket still gets the error.
  socket.on("error", () => undefined).write(raw)
  return socket
}

const RESTORE = `${RD}/db/snapshot-restore-resource/snap`

describe("the listener", () => {
  it("goes beyond loopback only with a token or mutual TLS", async () => {
    // The certificate is unusable, so that none of these gets as far as listening.
    const tls = { cert: "", key: "" }
    const failureOf = (options: Partial<LinstorServerOptions>) =>
      serveLinstor({ ...simulateStore(), tls, ...options }).catch(({ code }: { code: string }) => code)
    for (const listen of ["0.0.0.0:0", "[::]:0", "127.0.0.1.test:0"]) {
      expect(await failureOf({ listen })).toBe("UnprotectedListener")
      expect(await failureOf({ listen, token: TOKEN })).toBe("InvalidServerTls")
      expect(await failureOf({ listen, tls: { ...tls, clientCa: "an authority" } })).toBe("InvalidServerTls")
    }
  })

  it("says so if its port is taken", async () => {
    const { url } = await serve()
    await expect(serve({ listen: new URL(url).host })).rejects.toMatchObject({ code: "CannotListen" })
  })

  it.each([
    ["NONSENSE\r\n\r\n", 400],
    ["GET /v1/nodes HTTP/1.1\r\nConnection: close\r\n\r\n", 400],
    [`GET /v1/nodes HTTP/1.1\r\nHost: localhost\r\nLong: ${"a".repeat(20_000)}\r\n\r\n`, 400],
    ["GET /v1/nodes HTTP/1.1\r\nHost: page.test\r\nConnection: close\r\n\r\n", 403],
    ["GET /v1/nodes/%ff% HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", 404],
    [`POST ${RD} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 1048577\r\n\r\n`, 413]
  ])("answers bad HTTP with an envelope, and awaits no body, case %#", async (raw, status) => {
    const { url, names } = await serve()
    expect(await text(send(url, raw))).toMatch(
      new RegExp(String.raw`^HTTP/1.1 ${status} .*\[\{"ret_code":-\d{19},`, "s")
    )
    expect(await names()).toEqual(["db"])
  })

  it("finishes a restore whose client has hung up", async () => {
    const { call, hold, scene, names } = await serve()
    const { reached, release } = hold("fillVolumes")
    const hangUp = new AbortController()
    const answer = call("POST", RESTORE, { to_resource: "copy" }, { signal: hangUp.signal })
    await reached
    hangUp.abort()
    await expect(answer).rejects.toThrow()
    expect(await names("/v1/view/resources")).toEqual(["db"])
    release()
    await eventually(async () => expect(await names("/v1/view/resources")).toEqual(["copy", "db"]))
    expect(scene.read("copy")).toEqual(["data of db/0"])
  })

  it("cuts a request off at the end of the drain, and leaves its copy for the next start", async () => {
    const { call, hold, close, scene } = await serve({ drainMs: 1 })
    const { reached } = hold("fillVolumes")
    const cutOff = expect(call("POST", RESTORE, { to_resource: "copy" })).rejects.toThrow()
    await reached
    await close()
    await cutOff
    expect(scene.definition("copy")).toMatchObject({ data: "none", properties: { "Aux/volguard/unfinished": "true" } })
  })
})

describe("volguard serve", () => {
  it("prints its URL, takes its token from a file, and on SIGTERM answers the request under way", async () => {
    const { directory, close } = openTestStore()
    onTestFinished(close)
    writeFileSync(join(directory, "token"), `${TOKEN}\n`)
    const server = await spawnLinstorServer(directory, { args: ["--token-file", join(directory, "token")] })
    onTestFinished(async () => void (await server.stop("SIGKILL")))
    const { call } = restClient(fetch, server.url)
    expect(await call("GET", RD)).toMatchObject({ status: 401 })

    const body = JSON.stringify({ resource_definition: { name: "db" } })
    const headers = `Host: localhost\r\nAuthorization: Bearer ${TOKEN}\r\nExpect: 100-continue\r\nContent-Length: ${body.length}`
    const socket = send(server.url, `POST ${RD} HTTP/1.1\r\n${headers}\r\n\r\n`)
    await once(socket, "data")
    const ended = server.stop("SIGTERM")
    await eventually(() =>
      expect(once(send(server.url, ""), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" })
    )
    const answer = text(socket)
    socket.write(body)
    expect(await answer).toMatch(/^HTTP\/1.1 201 /)
    expect(await ended).toEqual({ status: 0, signal: null, stdout: `${server.url}\n`, stderr: "" })
  })

  it.each([
    [["--listen", "3370"], "InvalidListenAddress"],
    [["--listen", "127.0.0.1:0", "--dry-run"], "FlagNotApplicable"],
    [["--listen", "127.0.0.1:0", "--tls-client-ca", "ca.pem"], "InvalidServerTls"]
  ])("refuses %j as bad usage", async (args, code) => {
    const { directory, close } = openTestStore()
    onTestFinished(close)
    expect(await cliJson(["--store", directory, "serve", ...args])).toMatchObject({ status: 2, json: { code } })
  })
})
