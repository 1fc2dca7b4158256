import { execFileSync } from "node:child_process"
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, expect, it } from "vitest"
import { connect, Reply, scriptedController, type Script } from "./scripted-controller.js"

const directory = mkdtempSync(join(tmpdir(), "volguard-tls-"))
const path = (name: string): string => join(directory, name)
const pem = (name: string): string => readFileSync(path(name), "utf8")

beforeAll(() => {
  for (const name of ["server", "client", "stranger"]) {
    const subject = ["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"]
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path(`${name}.key`)]
    execFileSync("openssl", ["req", "-x509", ...key, ...subject, "-out", path(`${name}.crt`)], { stdio: "pipe" })
  }
})
afterAll(() => rmSync(directory, { recursive: true }))

const guarded = (script?: Script) =>
  scriptedController(script, {
    cert: pem("server.crt"),
    key: pem("server.key"),
    ca: pem("client.crt"),
    requestCert: true
  })

const identity = (name: string) => ({ cert: pem(`${name}.crt`), key: pem(`${name}.key`) })

it("proves itself with a client certificate, given as options or as variables", async () => {
  const { url } = await guarded()
  const { cert, key } = identity("client")
  const env = { LS_ROOT_CA: pem("server.crt"), LS_USER_CERTIFICATE: cert, LS_USER_KEY: key }
  for (const options of [
    { controllers: url, tls: { ca: pem("server.crt"), cert, key } },
    { env: { ...env, LS_CONTROLLERS: url.replace("https", "linstor") } }
  ]) {
    expect(await (await connect(options)).store.listGroups({})).toEqual([])
  }
})

it("sends nothing to a server that it does not trust", async () => {
  const { url, requests } = await guarded()
  const connecting = connect({ controllers: url, token: "t", tls: { ca: pem("stranger.crt"), ...identity("client") } })
  await expect(connecting).rejects.toMatchObject({ reason: "Failed", code: "ControllerTlsFailed" })
  expect(requests).toEqual([])
})

it("fails without a certificate that the server trusts", async () => {
  const { url, requests } = await guarded()
  for (const own of [{}, identity("stranger")]) {
    await expect(connect({ controllers: url, tls: { ca: pem("server.crt"), ...own } })).rejects.toThrow(/No answer/)
  }
  expect(requests).toEqual([])
})

it("takes up rotated certificate files with its next connection", async () => {
  const { url } = await guarded(({ route }) =>
    route === "GET resource-groups" ? new Reply(200, [], { connection: "close" }) : undefined
  )
  const rotateTo = (name: string): void => {
    for (const kind of ["crt", "key"]) copyFileSync(path(`${name}.${kind}`), path(`live.${kind}`))
  }
  rotateTo("client")
  const env = {
    LS_ROOT_CA_FILE: path("server.crt"),
    LS_USER_CERTIFICATE_FILE: path("live.crt"),
    LS_USER_KEY_FILE: path("live.key")
  }
  const { store } = await connect({ controllers: url, env })
  const isAccepted = () => store.listGroups({}).then(Boolean, () => false)
  rotateTo("stranger")
  await expect.poll(isAccepted, { timeout: 60_000 }).toBe(false)
  rotateTo("client")
  expect(await isAccepted()).toBe(true)
})
