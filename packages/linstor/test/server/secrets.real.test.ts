import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { readMarker } from "@volguard/core/internal"
import { promised } from "@volguard/runtime/promise"
import { Agent, request } from "undici"
import { expect, it, onTestFinished } from "vitest"
import { openTestStore, spawnLinstorServer } from "../../../../test/support/linstor-server.js"
import { eventually, handlerFor, holdable, RD } from "./rest.js"

it("answers under mutual TLS only to a certificate that the authority signed", async () => {
  const { directory, close } = openTestStore()
  onTestFinished(close)
  const path = (name: string): string => join(directory, name)
  for (const name of ["server", "client", "stranger"]) {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`
    const command = `req -x509 ${key} -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1 -out ${name}.crt`
    execFileSync("openssl", command.split(" "), { cwd: directory, stdio: "pipe" })
  }
  const args = [
    "--tls-cert",
    path("server.crt"),
    "--tls-key",
    path("server.key"),
    "--tls-client-ca",
    path("client.crt")
  ]
  const server = await spawnLinstorServer(directory, { args })
  onTestFinished(async () => void (await server.stop()))

  async function statusAs(name?: string): Promise<number> {
    const identity = name && { cert: readFileSync(path(`${name}.crt`)), key: readFileSync(path(`${name}.key`)) }
    const dispatcher = new Agent({ connect: { ca: readFileSync(path("server.crt")), ...identity } })
    onTestFinished(() => dispatcher.destroy())
    const { statusCode, body } = await request(`${server.url}/v1/nodes`, { dispatcher })
    await body.dump()
    return statusCode
  }
  await expect(statusAs()).rejects.toThrow()
  await expect(statusAs("stranger")).rejects.toThrow()
  expect(await statusAs("client")).toBe(200)
})

it("keeps a LUKS clone that a restart interrupted, and takes no new one until the passphrase is entered", async () => {
  const first = openTestStore()
  onTestFinished(first.close)
  const held = holdable(first.store)
  const before = handlerFor({ store: held.store, storeAdmin: first.store.admin })
  await before.must("POST", "/v1/encryption/passphrase", { new_passphrase: "open sesame" })
  await before.create("db", ["LUKS", "STORAGE"])
  const { reached } = held.hold("fillVolumes")
  void before.call("POST", `${RD}/db/clone`, { name: "copy" })
  await reached
  await before.handler.close()

  const second = openTestStore(first.directory)
  onTestFinished(second.close)
  const after = handlerFor({ store: second.store, storeAdmin: second.store.admin })
  expect(await after.get("/v1/encryption/passphrase")).toEqual({ status: "locked" })
  expect(await after.call("POST", `${RD}/db/clone`, { name: "other" })).toMatchObject({ code: "KeyUnavailable" })
  await after.must("PATCH", "/v1/encryption/passphrase", "open sesame")
  await after.must("POST", `${RD}/db/clone`, { name: "other" })

  const store = promised(second.store)
  const get = async (name: string) => (await store.getDefinition(name)) ?? expect.fail(`There is no ${name}.`)
  await eventually(async () => expect(readMarker(await get("copy"))?.stage).toBe("finished"))
  const opensWith = ["open", "--test-passphrase", "--key-file=-", (await get("copy")).volumes[0]?.path ?? ""]
  execFileSync("cryptsetup", opensWith, { input: "open sesame" })
})
