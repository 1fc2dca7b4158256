import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { KubeConfig } from "@kubernetes/client-node"
import { connectCluster, type KubeConfigLike } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { promised } from "@volguard/runtime/promise"
import fc from "fast-check"
import { describe, expect, it, onTestFinished } from "vitest"
import { decodeCredential } from "../src/credentials/exec-plugin.js"
import { connect, fakeServer, ref, reply, scratchDirectory, stored } from "./fake-server.js"

const accepting = (...tokens: string[]) =>
  fakeServer((response, { headers }) =>
    tokens.some((token) => headers.authorization === `Bearer ${token}`)
      ? reply(response, 200, stored())
      : reply(response, 401, {})
  )

function open(kubeConfig: KubeConfigLike) {
  const cluster = connectCluster({ kubeConfig })
  onTestFinished(() => cluster.close())
  return promised(cluster)
}

/** A plugin whose nth run gives the token `token-n`. */
function countingPlugin(expirationTimestamp?: string) {
  const log = join(scratchDirectory(), "runs")
  const script = `
    fs.appendFileSync(process.env.LOG, process.env.KUBERNETES_EXEC_INFO + "\\n")
    const token = "token-" + fs.readFileSync(process.env.LOG, "utf8").trim().split("\\n").length
    console.log(JSON.stringify({ status: { token, expirationTimestamp: ${JSON.stringify(expirationTimestamp)} } }))`
  const exec = {
    command: process.execPath,
    args: ["-e", script],
    env: [{ name: "LOG", value: log }],
    provideClusterInfo: true
  }
  return {
    exec,
    runs: () =>
      readFileSync(log, "utf8")
        .trim()
        .split("\n")
        .map((run) => JSON.parse(run))
  }
}

it("says so when nothing is configured", () => {
  expect(() => connectCluster()).toThrow(expect.objectContaining({ code: "NoClusterConfigured" }))
  expect(() => connectCluster({ kubeConfig: new KubeConfig() })).toThrow(
    expect.objectContaining({ code: "NoClusterConfigured" })
  )
})

it("reads a token file again when the server rejects what it held", async () => {
  const tokenFile = join(scratchDirectory(), "token")
  writeFileSync(tokenFile, "old\n")
  const cluster = connect((await accepting("new")).url, { tokenFile })
  await expect(cluster.get(ref)).rejects.toMatchObject({ reason: "Forbidden", code: "Unauthorized" })
  writeFileSync(tokenFile, "new\r\n")
  expect(await cluster.get(ref)).toBeDefined()
})

it("sends a password and whom to impersonate", async () => {
  const server = await fakeServer()
  await connect(server.url, { username: "a", password: "b", impersonateUser: "c", impersonateGroups: ["d", "e"] }).get(
    ref
  )
  expect(server.requests[0]?.headers).toMatchObject({
    authorization: "Basic YTpi",
    "impersonate-user": "c",
    "impersonate-group": "d, e"
  })
})

it("names an unusable certificate or token without showing it", async () => {
  expect(() => connect({ server: "https://127.0.0.1:1", caData: "c2VjcmV0" })).toThrow(
    "certificate-authority-data is not base64 of PEM"
  )
  expect(() => connect("https://127.0.0.1:1", { tokenFile: "/nonexistent" })).toThrow("ENOENT")
  const error = await connect((await fakeServer()).url, { token: "sec\nret" })
    .get(ref)
    .catch((cause: unknown) => cause)
  expect(error).toMatchObject({ code: "CredentialsUnavailable", message: expect.not.stringContaining("sec") })
})

describe("a credential plugin", () => {
  it("runs once for many requests, and again when its token is rejected", async () => {
    const { exec, runs } = countingPlugin()
    const server = await accepting("token-2")
    const cluster = connect(server.url, { exec })
    await Promise.all(Array.from({ length: 10 }, () => cluster.get(ref)))
    expect(runs()).toMatchObject(Array(2).fill({ kind: "ExecCredential", spec: { cluster: { server: server.url } } }))
  })

  it("runs again when its token expires", async () => {
    const server = await accepting("token-1", "token-2")
    const cluster = connect(server.url, { exec: countingPlugin("2001-01-01T00:00:00Z").exec })
    await cluster.get(ref).then(() => cluster.get(ref))
    expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer token-1", "Bearer token-2"])
  })

  it.for([
    ["console.log('secret')", "printed no ExecCredential"],
    ["console.log('secret'); process.exit(7)", "ended with status 7"],
    ["console.log('secret'.repeat(1e6))", "printed more than 1 MiB"]
  ])("that does `%s` fails the request unsent", async ([script = "", problem = ""]) => {
    const server = await fakeServer()
    const error = await connect(server.url, { exec: { command: process.execPath, args: ["-e", script] } })
      .get(ref)
      .catch((cause: Error) => cause)
    expect(error).toMatchObject({ code: "CredentialsUnavailable", message: expect.stringContaining(problem) })
    expect([JSON.stringify(error).includes("secret"), server.requests]).toEqual([false, []])
  })

  it("gives a whole credential or none, whatever it prints", () => {
    const field = fc.oneof(fc.string(), fc.jsonValue(), fc.constant("2031-01-01T00:00:00Z"))
    const fields = { token: field, clientCertificateData: field, clientKeyData: field, expirationTimestamp: field }
    const replies = fc.record(fields, { requiredKeys: [] }).map((status) => JSON.stringify({ status }))
    let accepted = 0
    fc.assert(
      fc.property(fc.oneof(fc.string(), fc.json(), replies), (output) => {
        const credential = decodeCredential(output)
        if (!credential) return
        accepted++
        expect(credential.expiresAt).not.toBeNaN()
        expect(credential.headers.authorization ?? (credential.cert && credential.key)).toEqual(expect.any(String))
      }),
      { numRuns: 1000 }
    )
    expect(accepted).toBeGreaterThan(0)
  })

  it("that is not installed gives its hint", async () => {
    const exec = { command: "/nonexistent/plugin", installHint: "Install the plugin." }
    await expect(connect((await fakeServer()).url, { exec }).get(ref)).rejects.toMatchObject({
      remedy: "Install the plugin."
    })
  })
})

describe("an auth provider", () => {
  const idToken = (name: string): string => `e30.${Buffer.from('{"exp":99999999999}').toString("base64url")}.${name}`
  const configOf = (server: string): string =>
    JSON.stringify({
      "current-context": "a",
      clusters: [{ name: "only", cluster: { server, "insecure-skip-tls-verify": true } }],
      users: ["a", "b"].map((name) => ({
        name,
        user: { "auth-provider": { name: "oidc", config: { "id-token": idToken(name) } } }
      })),
      contexts: ["a", "b"].map((name) => ({ name, context: { cluster: "only", user: name, namespace: `ns-${name}` } }))
    })

  it("of the caller's KubeConfig stays with the context that was current", async () => {
    const config = new KubeConfig()
    config.loadFromString(configOf((await accepting(idToken("a"))).url))
    const cluster = open(config)
    config.setCurrentContext("b")
    expect([cluster.namespace, await cluster.get(ref)]).toMatchObject(["ns-a", stored()])
  })

  it("works from a kubeconfig file too", async () => {
    const path = join(scratchDirectory(), "config")
    writeFileSync(path, configOf((await accepting(idToken("b"))).url))
    expect(await open(readKubeconfig({ path, context: "b" })).get(ref)).toMatchObject(stored())
  })
})
