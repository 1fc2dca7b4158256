// TLS, credentials and recovery against a real API server. The port's contract has a suite of its own.
import { execFileSync } from "node:child_process"
import { copyFileSync, readFileSync, writeFileSync } from "node:fs"
import { connect as connectTcp, createServer } from "node:net"
import { join } from "node:path"
import process from "node:process"
import { formatSelector, kinds, matchesSelector, parseSelector } from "@volguard/core"
import { clusterLayer, connectCluster } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { Cluster, makeInformer } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import fc from "fast-check"
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest"
import { startControlPlane, type ControlPlane } from "../../../test/support/control-plane.js"
import { connect, listen, scratchDirectory } from "./fake-server.js"
import { proxies } from "./proxies.js"

const system = { kind: kinds.Namespace, name: "kube-system" }
let plane: ControlPlane
let cluster: { server: string; caFile: string }
let port: number
let token: string

beforeAll(async () => {
  plane = await startControlPlane({ apiOnly: true })
  const config = readKubeconfig({ path: plane.kubeconfig })
  cluster = { server: config.getCurrentCluster()?.server ?? "", caFile: join(plane.dir, "tls.crt") }
  port = Number(new URL(cluster.server).port)
  token = config.getCurrentUser()?.token ?? ""
})
afterAll(() => plane?.stop())

function clientCertificate(subject: string): { certFile: string; keyFile: string } {
  const directory = scratchDirectory()
  const [certFile, keyFile] = [join(directory, "crt"), join(directory, "key")]
  const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", keyFile]
  const signer = ["-CA", cluster.caFile, "-CAkey", join(plane.dir, "tls.key")]
  execFileSync("openssl", ["req", "-x509", ...newKey, ...signer, "-subj", subject, "-out", certFile], {
    stdio: "ignore"
  })
  return { certFile, keyFile }
}

const configMap = (namespace: string, name: string, labels = {}) =>
  promised(plane.admin).create(kinds.ConfigMap, { metadata: { namespace, name, labels } })

it("trusts only the kubeconfig's authority, for the name that it gives", async () => {
  const untrusted = { reason: "Failed", code: "UntrustedCertificate" }
  await expect(connect(cluster.server, { token }).get(system)).rejects.toMatchObject(untrusted)
  await expect(connect({ ...cluster, tlsServerName: "other.test" }, { token }).get(system)).rejects.toMatchObject(
    untrusted
  )
  expect(await connect({ ...cluster, tlsServerName: "localhost" }, { token }).get(system)).toBeDefined()
  expect(await connect({ server: cluster.server, skipTLSVerify: true }, { token }).get(system)).toBeDefined()
})

it("logs in with a client certificate, and changes to the one that a plugin gives next", async () => {
  const [admin, nobody] = [clientCertificate("/O=system:masters/CN=admin"), clientCertificate("/CN=nobody")]
  expect(await connect(cluster, admin).get(system)).toBeDefined()

  const output = join(scratchDirectory(), "credential")
  const issue = ({ certFile, keyFile }: typeof admin): void => {
    const [clientCertificateData, clientKeyData] = [certFile, keyFile].map((file) => readFileSync(file, "utf8"))
    writeFileSync(
      output,
      JSON.stringify({ status: { clientCertificateData, clientKeyData, expirationTimestamp: "2001-01-01T00:00:00Z" } })
    )
  }
  const rotating = connect(cluster, { exec: { command: "cat", args: [output] } })
  issue(nobody)
  await expect(rotating.get(system)).rejects.toThrow('User "nobody" cannot get')
  issue(admin)
  expect(await rotating.get(system)).toBeDefined()
})

it("uses a pod's service account, as a Layer too", async () => {
  const directory = scratchDirectory()
  const account = readKubeconfig({ path: await plane.kubeconfigFor("deploy/rbac/mirror-host.yaml") })
  writeFileSync(join(directory, "token"), account.getCurrentUser()?.token ?? "")
  writeFileSync(join(directory, "namespace"), "volguard")
  copyFileSync(cluster.caFile, join(directory, "ca.crt"))
  Object.assign(process.env, { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: port })
  onTestFinished(() => void vi.stubEnv("KUBERNETES_SERVICE_HOST", undefined))

  const options = { serviceAccountDirectory: directory }
  expect(connectCluster(options).namespace).toBe("volguard")
  const read = Effect.flatMap(Cluster, (inCluster) => inCluster.get(system))
  expect(await Effect.runPromise(Effect.provide(read, clusterLayer(options)))).toBeDefined()
})

it.for(["http", "socks5"] as const)("speaks TLS through a %s proxy", async (scheme) => {
  const proxy = await proxies[scheme](port)
  const proxied = connect({ ...cluster, proxyUrl: proxy.url }, { token })
  expect([await proxied.get(system), await proxied.get(system)]).not.toContain(undefined)
  expect(proxy.targets).toHaveLength(1)
  await expect(connect({ server: cluster.server, proxyUrl: proxy.url }, { token }).get(system)).rejects.toMatchObject({
    code: "UntrustedCertificate"
  })
})

it("accepts, and matches, the selectors that the server does", async () => {
  const namespace = await plane.createNamespace()
  const labelSets = [{}, { a: "" }, { a: "1" }, { a: "b", in: "7" }, { b: "in", a: "9" }]
  const objects = await Promise.all(labelSets.map((labels, index) => configMap(namespace, `c${index}`, labels)))
  const served = (labelSelector: string) =>
    promised(plane.admin)
      .list({ kind: kinds.ConfigMap, namespace, labelSelector })
      .then(
        ({ items }) => items.map(({ metadata }) => metadata.name),
        () => "refused"
      )
  const word = fc.constantFrom("a", "b", "in", "notin", "1", "7", "", "-", "x/y")
  const term = fc.oneof(
    fc.tuple(fc.constantFrom("", "!"), word),
    fc.tuple(word, fc.constantFrom("=", "==", " != ", ">", "<", " "), word),
    fc.tuple(
      word,
      fc.constantFrom(" in (", " notin(", " in "),
      fc.array(word, { maxLength: 2 }).map(String),
      fc.constantFrom(")", ")", "")
    )
  )
  await fc.assert(
    fc.asyncProperty(
      fc
        .array(
          term.map((parts) => parts.join("")),
          { maxLength: 2 }
        )
        .map(String),
      async (text) => {
        const selector = await (async () => parseSelector(text))().catch(() => undefined)
        const matched = selector && objects.filter(({ metadata }) => matchesSelector(selector, metadata.labels))
        const expected = matched?.map(({ metadata }) => metadata.name) ?? "refused"
        expect(await served(text)).toEqual(expected)
        if (selector) expect(await served(formatSelector(selector))).toEqual(expected)
      }
    ),
    { numRuns: 400 }
  )
})

it("keeps a cache true through a silent connection and a restart, after which an old version has expired", async () => {
  const namespace = await plane.createNamespace()
  const query = { kind: kinds.ConfigMap, namespace }
  const relay = await listen(
    createServer((client) =>
      client.pipe(connectTcp(port, "127.0.0.1").on("error", () => client.destroy())).pipe(client)
    )
  )
  const relayed = { ...cluster, server: `https://127.0.0.1:${relay.port}` }
  const kubeConfig = { getCurrentCluster: () => relayed, getCurrentUser: () => ({ token }) }
  const connected = connectCluster({ kubeConfig, watchTimeoutMs: 1000, requestTimeoutMs: 2000 })
  const errors: string[] = []
  const informer = makeInformer(connected, query, { onError: ({ message }) => errors.push(message) })
  const fiber = Effect.runFork(informer.run)
  onTestFinished(() => Effect.runPromise(Fiber.interrupt(fiber)).then(() => connected.close()))
  const learnsOf = async (name: string): Promise<string> => {
    const { metadata } = await configMap(namespace, name)
    await vi.waitUntil(() => informer.get(`${namespace}/${name}`), 200_000)
    return metadata.resourceVersion
  }

  const old = await learnsOf("first")
  for (const socket of relay.sockets) socket.unpipe().pause().write = () => true
  await learnsOf("after-silence")
  expect(errors).toContainEqual(expect.stringContaining("no answer in"))

  await plane.restart()
  await learnsOf("after-restart")
  await expect(promised(plane.admin).watch(query, old, () => undefined)).rejects.toMatchObject({ reason: "Expired" })
})
