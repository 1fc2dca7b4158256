import { CoreV1Api, KubeConfig, KubernetesObjectApi, makeInformer } from "@kubernetes/client-node"
import { kinds } from "@volguard/core"
import { connectCluster } from "@volguard/kubernetes"
import { PortError } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import {
  defineScenario,
  explore,
  kubernetesApiPort,
  manifests,
  replay,
  serveKubernetes,
  simulateKubernetes
} from "@volguard/testkit"
import fc from "fast-check"
import { describe, expect, it, onTestFinished } from "vitest"
import { eventually } from "../../src/contracts/cluster-bench.js"
import { ApiError } from "../../src/kubernetes/api/api-error.js"
import { canonicalQuantity } from "../../src/kubernetes/api/quantity.js"
import { applyJsonPatch } from "../../src/kubernetes/http/json-patch.js"
import { JSON_PATCH, MERGE, sender, WIDGET } from "./wire-facts.js"

const MAPS = "/api/v1/namespaces/default/configmaps"
const note = (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } })

async function serve() {
  const kubernetes = simulateKubernetes({ kinds: [WIDGET], objects: [note("a"), note("b"), manifests.pod("p")] })
  const stop = new AbortController()
  const server = await serveKubernetes(kubernetes, stop)
  onTestFinished(() => stop.abort())
  const config = new KubeConfig()
  config.loadFromString(server.kubeconfig)
  return { kubernetes, server, config, send: sender(server.url) }
}

describe("the simulated cluster over HTTP", () => {
  it("serves client-node's generic client and its informer", async () => {
    const { kubernetes, server, config } = await serve()
    const core = config.makeApiClient(CoreV1Api)
    const informer = makeInformer(config, MAPS, () => core.listNamespacedConfigMap({ namespace: "default" }))
    informer.on("error", () => undefined)
    await informer.start()
    await KubernetesObjectApi.makeApiClient(config).create({
      ...note("c"),
      metadata: { name: "c", namespace: "default" }
    })
    kubernetes.admin.delete({ kind: kinds.ConfigMap, name: "a" })
    await eventually(() => expect(informer.list().map(({ metadata }) => metadata?.name)).toEqual(["b", "c"]))
    await informer.stop()
    await server.close()
  })

  it.each([
    ["a strategic merge patch", "PATCH", `${MAPS}/a`, "application/strategic-merge-patch+json"],
    ["server-side apply", "PATCH", `${MAPS}/a`, "application/apply-patch+yaml"],
    ["deleting a collection", "DELETE", MAPS, undefined],
    ["a kind that was not registered", "GET", "/apis/apps/v1/namespaces/default/deployments/a", undefined],
    ["another subresource", "GET", "/api/v1/namespaces/default/pods/p/log", undefined],
    ["another field selector", "GET", "/api/v1/pods?fieldSelector=spec.nodeName%3Dnode-a", undefined],
    ["a streaming list", "GET", `${MAPS}?watch=true&sendInitialEvents=true`, undefined]
  ])("fails loudly on %s", async (_feature, method, path, type) => {
    const { server, send } = await serve()
    expect((await send(method, path, {}, type)).status).toBe(501)
    await expect(server.close()).rejects.toThrow(/does not support/)
  })

  it("expires old watches and pages, and refuses versions from the future", async () => {
    const { kubernetes, send } = await serve()
    const { metadata } = (await send("GET", `${MAPS}?limit=1`)).body
    kubernetes.admin.create(note("c"))
    expect((await send("GET", `${MAPS}?continue=${String(metadata.continue)}`)).status).toBe(200)
    kubernetes.compact()
    expect((await send("GET", `${MAPS}?continue=${String(metadata.continue)}`)).status).toBe(410)
    expect(await send("GET", `${MAPS}?watch=1&resourceVersion=${metadata.resourceVersion}`)).toMatchObject({
      status: 200,
      lines: [{ type: "ERROR", object: { code: 410, reason: "Expired" } }]
    })
    expect((await send("GET", `${MAPS}?resourceVersion=99999`)).status).toBe(504)
    expect((await send("GET", `${MAPS}?resourceVersion=0&limit=1`)).body.items).toHaveLength(3)
  })

  it("lets a test refuse requests, and end watches either way", async () => {
    const { kubernetes, config } = await serve()
    const adapter = connectCluster({ kubeConfig: config })
    onTestFinished(() => adapter.close())
    const query = { kind: kinds.ConfigMap }
    for (const cluster of [promised(adapter), promised(kubernetes.cluster)]) {
      const lift = kubernetes.beforeRequest(() => new PortError({ reason: "Forbidden", message: "No." }))
      await expect(cluster.list(query)).rejects.toMatchObject({ reason: "Forbidden" })
      await expect(cluster.watch(query, "1", () => undefined)).rejects.toMatchObject({ reason: "Forbidden" })
      lift()
      await expect(
        cluster.watch(query, "1", () => queueMicrotask(() => kubernetes.endWatches("close")))
      ).resolves.toBeUndefined()
      await expect(
        cluster.watch(query, "1", () => queueMicrotask(() => kubernetes.endWatches("drop")))
      ).rejects.toMatchObject({ reason: "Unavailable" })
    }
  })

  it("refuses bodies past its limits", async () => {
    const { server, send } = await serve()
    expect((await send("POST", MAPS, " ".repeat(3 * 1024 * 1024 + 1))).status).toBe(413)
    expect((await send("PATCH", `${MAPS}/a`, `${'{"a":'.repeat(201)}1${"}".repeat(201)}`, MERGE)).status).toBe(400)
    await server.close()
  })

  it("answers malformed objects with a client's error, and stores none that would trip its actors", async () => {
    const { server, send } = await serve()
    const field = fc.constantFrom(
      "labels",
      "annotations",
      "finalizers",
      "ownerReferences",
      "name",
      "generateName",
      "uid"
    )
    await fc.assert(
      fc.asyncProperty(field, fc.jsonValue({ maxDepth: 2 }), async (key, value) => {
        expect((await send("POST", MAPS, { metadata: { generateName: "n-", [key]: value } })).status).toBeLessThan(500)
        expect(
          (await send("PATCH", `${MAPS}/a`, [{ op: "add", path: `/metadata/${key}`, value }], JSON_PATCH)).status
        ).toBeLessThan(500)
      })
    )
    await server.close()
  })
})

describe("under the explorer", () => {
  const reading = (path: string) =>
    defineScenario({
      name: "reads a note",
      setup: ({ now }) => simulateKubernetes({ now, objects: [note("a")] }),
      ports: (kubernetes) => ({ api: kubernetesApiPort(kubernetes) }),
      run: async ({ promised, signal }) => {
        const { url } = await serveKubernetes(promised.api, { signal })
        return (await sender(url)("GET", path)).body.items?.length
      },
      onAnswer: (_world, { value }) => value === 1
    })

  it("a reply type that it lacks is a violation, even if the client shrugs it off", async () => {
    const asking = (accept: string) =>
      reading(MAPS).with({
        async run({ promised, signal }) {
          const { url } = await serveKubernetes(promised.api, { signal })
          await fetch(url + MAPS)
          await fetch(url + MAPS, { headers: { accept } })
        },
        onAnswer: undefined
      })
    expect((await replay(asking("application/json"), "none")).violation).toBeUndefined()
    expect((await replay(asking("application/vnd.kubernetes.protobuf"), "none")).violation?.message).toMatch(/protobuf/)
  })

  it("a partial read breaks off, and only a read with version 0 can be stale", async () => {
    expect((await replay(reading(MAPS), "partialRead@api.read#1")).story).toContain("runner fails: aborted")
    expect((await explore(reading(MAPS), { maxFaults: 1 })).violation).toBeUndefined()
    expect((await explore(reading(`${MAPS}?resourceVersion=0`))).violation?.schedule).toBe("staleRead@api.cachedRead#1")
  })

  it("an informer that never returns is driven until all is quiet, through crashes and a rival", async () => {
    const sweeper = defineScenario({
      name: "deletes every note",
      endless: true,
      realIdleMs: 10,
      setup: ({ now }) => simulateKubernetes({ now, objects: [note("a")] }),
      ports: (kubernetes) => ({ api: kubernetesApiPort(kubernetes) }),
      async run({ promised, signal }) {
        const config = new KubeConfig()
        config.loadFromString((await serveKubernetes(promised.api, { signal })).kubeconfig)
        const core = config.makeApiClient(CoreV1Api)
        const informer = makeInformer(config, MAPS, () => core.listNamespacedConfigMap({ namespace: "default" }))
        signal.addEventListener("abort", () => void informer.stop())
        await new Promise((_resolve, fail) => {
          informer.on(
            "add",
            ({ metadata }) =>
              void core.deleteNamespacedConfigMap({ namespace: "default", name: metadata?.name ?? "" }).catch(fail)
          )
          informer.on("error", fail)
          informer.start().catch(fail)
        })
      },
      rivals: { admin: { act: ({ admin }) => admin.create(note("b")) } },
      settled: ({ admin }) => admin.list(kinds.ConfigMap).length === 0
    })
    for (const schedule of [
      "crashBefore@api.write#1",
      "lostReply@api.write#1",
      "failedRead@api.watch#1",
      "rival(admin)@api.watch#1"
    ]) {
      expect((await replay(sweeper, schedule)).violation?.story).toBeUndefined()
    }
  })

  it("a story names a new object, and keeps a client's error to one line that has no date", async () => {
    const creates = reading(MAPS).with({
      async run({ promised, signal }) {
        const config = new KubeConfig()
        config.loadFromString((await serveKubernetes(promised.api, { signal })).kubeconfig)
        const body = { metadata: { name: "Bad" } }
        await config.makeApiClient(CoreV1Api).createNamespacedConfigMap({ namespace: "default", body })
      },
      patienceMs: 0
    })
    const { story } = await replay(creates, "none")
    expect(story).toContain(`POST ${MAPS} (Bad) → Invalid`)
    expect(story).toMatch(/runner fails: HTTP-Code: 422 .*RFC 1123 name.*\nBroken/)
    const server = await serveKubernetes(simulateKubernetes())
    const { headers } = await fetch(server.url + MAPS)
    await server.close()
    expect(headers.has("date")).toBe(false)
  })

  it("what the simulator lacks is a violation, though the client shrugs it off", async () => {
    const { violation } = await explore(reading("/apis/apps/v1/deployments").with({ onAnswer: undefined }))
    expect(violation?.message).toContain("does not support deployments")
  })
})

describe("the simulator's parsers", () => {
  const refusesInGoodOrder = (parse: () => unknown): void => {
    try {
      parse()
    } catch (error) {
      expect(error).toBeInstanceOf(ApiError)
    }
  }

  it("a JSON patch never changes its input or a prototype", () => {
    const token = fc.constantFrom("a", "list", "0", "-", "9", "__proto__", "constructor", "polluted", "")
    const path = fc.array(token, { maxLength: 3 }).map((tokens) => tokens.map((each) => `/${each}`).join(""))
    const op = fc.constantFrom("add", "remove", "replace", "move", "copy", "test", "other")
    fc.assert(
      fc.property(
        fc.array(fc.record({ op, path, from: path, value: fc.jsonValue({ maxDepth: 1 }) }), { maxLength: 3 }),
        (patch) => {
          const document = { a: { a: 1 }, list: [1, { a: 2 }] }
          refusesInGoodOrder(() => applyJsonPatch(document, patch))
          expect(document).toEqual({ a: { a: 1 }, list: [1, { a: 2 }] })
          expect("polluted" in {}).toBe(false)
        }
      ),
      { numRuns: 1000 }
    )
  })

  it("a rewritten size is rewritten no further", () => {
    fc.assert(fc.property(fc.string(), (text) => refusesInGoodOrder(() => canonicalQuantity(text))))
    fc.assert(
      fc.property(fc.stringMatching(/^\d{1,4}(\.\d{1,3})?(m|k|M|G|Mi|Gi|Ti|)$/), (text) => {
        expect(canonicalQuantity(canonicalQuantity(text))).toBe(canonicalQuantity(text))
      })
    )
  })
})
