// What a client other than ours sees on the wire. The HTTP simulator and the real server both have to agree.
import * as http from "node:http"
import * as https from "node:https"
import { text } from "node:stream/consumers"
import type { Kind, KubeObject } from "@volguard/core"
import { expect } from "vitest"
import { eventually } from "../../src/contracts/cluster-bench.js"

export const WIDGET: Kind = { apiVersion: "volguard.test/v1", kind: "Widget", plural: "widgets", namespaced: true }
export const MERGE = "application/merge-patch+json"
export const JSON_PATCH = "application/json-patch+json"

export interface Reply {
  readonly status: number
  readonly lines: readonly unknown[]
  readonly body: KubeObject & { readonly items: readonly KubeObject[] }
}

export type Send = (method: string, path: string, body?: unknown, type?: string) => Promise<Reply>

/** A body that is a string goes as it is. */
export const sender =
  (url: string, options: https.RequestOptions & { headers?: Record<string, string> } = {}): Send =>
  async (method, path, body, type = "application/json") => {
    const payload = typeof body === "string" ? body : (JSON.stringify(body) ?? "")
    const headers = { ...options.headers, "content-type": type, "content-length": Buffer.byteLength(payload) }
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const { request } = url.startsWith("https") ? https : http
      request(url, { ...options, method, path, headers }, resolve)
        .on("error", reject)
        .end(payload)
    })
    const lines = (await text(response)).split("\n").flatMap((line): unknown[] => (line ? [JSON.parse(line)] : []))
    return { status: response.statusCode ?? 0, lines, body: lines[0] as Reply["body"] }
  }

const widget = (name: string, rest: object = {}): object => ({
  apiVersion: WIDGET.apiVersion,
  kind: WIDGET.kind,
  metadata: { name },
  spec: { size: 1, tags: ["a", "b"] },
  ...rest
})

const widgetsIn = (namespace: string): string => `/apis/volguard.test/v1/namespaces/${namespace}/widgets`
const mapsIn = (namespace: string): string => `/api/v1/namespaces/${namespace}/configmaps`

export const wireFacts: Readonly<Record<string, (send: Send, namespace: string) => Promise<void>>> = {
  async "a custom resource has a status of its own, and a generation"(send, namespace) {
    const path = `${widgetsIn(namespace)}/w`
    const created = await send("POST", widgetsIn(namespace), widget("w", { status: { ready: true } }))
    expect([created.status, created.body.status, created.body.metadata.generation]).toEqual([201, undefined, 1])
    const both = { spec: { size: 2 }, status: { ready: false } }
    expect((await send("PATCH", `${path}/status`, both, MERGE)).body).toMatchObject({
      ...both,
      spec: { size: 1 },
      metadata: { generation: 1 }
    })
    const { body } = await send("PATCH", path, { ...both, status: { ready: true } }, MERGE)
    expect(body).toMatchObject({ ...both, metadata: { generation: 2 } })
    expect((await send("PUT", `${path}/status`, { ...body, status: { ready: true } })).body.status).toEqual({
      ready: true
    })
    expect((await send("PUT", path, body)).status).toBe(409)
    expect((await send("PUT", path, widget("w"))).status).toBe(422)
  },

  async "a JSON patch applies whole or not at all"(send, namespace) {
    await send("POST", widgetsIn(namespace), widget("w"))
    const patch = (...operations: object[]): Promise<Reply> =>
      send("PATCH", `${widgetsIn(namespace)}/w`, operations, JSON_PATCH)
    const { body } = await patch(
      { op: "test", path: "/spec/size", value: 1 },
      { op: "add", path: "/spec/tags/-", value: "c" },
      { op: "remove", path: "/spec/tags/0" },
      { op: "replace", path: "/spec/tags/0", value: "x" },
      { op: "copy", from: "/spec/size", path: "/spec/a~1b" },
      { op: "move", from: "/spec/size", path: "/spec/count" }
    )
    expect(body.spec).toEqual({ tags: ["x", "c"], "a/b": 1, count: 1 })
    for (const bad of [
      { op: "test", path: "/spec/count", value: 2 },
      { op: "remove", path: "/spec/absent" },
      { op: "add", path: "/spec/absent/deep", value: 1 }
    ]) {
      expect((await patch({ op: "remove", path: "/spec/tags" }, bad)).status).toBe(422)
    }
    expect((await send("PATCH", `${widgetsIn(namespace)}/w`, { spec: {} }, JSON_PATCH)).status).toBe(400)
    expect((await send("GET", `${widgetsIn(namespace)}/w`)).body).toEqual(body)
    expect((await patch({ op: "replace", path: "/spec/absent", value: 1 })).status).toBe(200)
  },

  async "failures come as a Status"(send, namespace) {
    const path = `${mapsIn(namespace)}/m`
    expect((await send("GET", path)).body).toMatchObject({
      kind: "Status",
      code: 404,
      reason: "NotFound",
      details: { name: "m" }
    })
    await send("POST", mapsIn(namespace), { metadata: { name: "m" } })
    const uid = "00000000-0000-4000-8000-000000000000"
    expect((await send("PATCH", path, { metadata: { uid } }, MERGE)).body).toMatchObject({
      code: 422,
      details: { causes: expect.arrayContaining([expect.objectContaining({ field: "metadata.uid" })]) }
    })
    expect((await send("DELETE", path, { preconditions: { uid } })).body).toMatchObject({
      code: 409,
      message: expect.stringContaining("UID in the precondition")
    })
    expect((await send("PUT", path, { metadata: { name: "other" } })).status).toBe(400)
    expect((await send("POST", mapsIn(namespace), "{")).status).toBe(400)
    expect((await send("PUT", path, { metadata: { name: "m" }, data: { blind: "yes" } })).status).toBe(200)
    expect((await send("DELETE", `${path}?dryRun=All`)).status).toBe(200)
    expect((await send("GET", path)).status).toBe(200)
  },

  async "the pages of a list show one moment"(send, namespace) {
    const create = (name: string): Promise<Reply> =>
      send("POST", mapsIn(namespace), { metadata: { name, labels: { paged: "" } } })
    const list = `${mapsIn(namespace)}?labelSelector=paged&limit=2`
    for (const name of ["a", "b", "c"]) await create(name)
    const first = (await send("GET", list)).body
    await create("d")
    await send("DELETE", `${mapsIn(namespace)}/c`)
    const second = (await send("GET", `${list}&continue=${encodeURIComponent(String(first.metadata.continue))}`)).body
    expect([...first.items, ...second.items].map(({ metadata }) => metadata.name)).toEqual(["a", "b", "c"])
    expect([second.metadata.continue, first.items[0]?.kind]).toEqual([undefined, undefined])
    expect((await send("GET", `${list}&continue=nonsense`)).status).toBe(400)
  },

  async "a watch from version 0 starts with what exists, and ends at its timeout"(send, namespace) {
    await send("POST", widgetsIn(namespace), widget("w"))
    await send("POST", widgetsIn(namespace), widget("x"))
    const watch = `${widgetsIn(namespace)}?watch=true&resourceVersion=0&timeoutSeconds=1&fieldSelector=metadata.name%3Dw`
    // The real server answers from a cache, which may take a while to catch up.
    await eventually(async () => {
      const { lines } = await send("GET", watch)
      expect(lines).toMatchObject([{ type: "ADDED", object: { kind: "Widget", metadata: { name: "w" } } }])
    })
  },

  async "discovery names each kind's URL"(send) {
    const resource = expect.objectContaining({ name: "widgets", kind: "Widget", namespaced: true })
    expect((await send("GET", "/apis/volguard.test/v1")).body.resources).toContainEqual(resource)
    expect((await send("GET", "/apis")).body.groups).toContainEqual(expect.objectContaining({ name: "apps" }))
    expect((await send("GET", "/api")).body.versions).toEqual(["v1"])
  }
}
