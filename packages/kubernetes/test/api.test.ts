import { kinds } from "@volguard/core"
import type { WatchEvent } from "@volguard/runtime"
import fc from "fast-check"
import { describe, expect, it, vi } from "vitest"
import { watchReader } from "../src/api/watch-lines.js"
import { connect, fakeServer, kind, ref, reply, stored } from "./fake-server.js"

const page = (names: string[], next?: string) => ({
  items: names.map((name) => stored(name)),
  metadata: { resourceVersion: "9", continue: next }
})
const line = (type: string, object: unknown): string => `${JSON.stringify({ type, object })}\n`

describe("requests", () => {
  it("share one connection, and each instance has its own server", async () => {
    const [a, b] = await Promise.all([fakeServer(), fakeServer()])
    const [first, second] = [connect(`${a.url}/k8s/clusters/c-1/`, { token: "a" }), connect(b.url, { token: "b" })]
    for (let count = 0; count < 20; count++) await first.get(ref)
    await second.get(ref)

    expect([a.sockets.length, a.requests.length, b.requests.length]).toEqual([1, 20, 1])
    expect(a.requests[0]?.url.pathname).toBe("/k8s/clusters/c-1/apis/storage.k8s.io/v1/storageclasses/fast")
    expect([a, b].map(({ requests }) => requests.at(-1)?.headers.authorization)).toEqual(["Bearer a", "Bearer b"])
  })

  it("keep fields that nobody knows, from a read to a write", async () => {
    const object = { ...stored(), future: { nested: [1, { deep: true }] } }
    const server = await fakeServer((response) => reply(response, 200, object))
    const cluster = connect(server.url)
    await cluster.replace(kind, (await cluster.get(ref)) ?? stored())
    expect(server.requests[1]).toMatchObject({ method: "PUT", body: object })
  })

  it("carry their preconditions, which a patch cannot override", async () => {
    const server = await fakeServer()
    const cluster = connect(server.url)
    const onlyIf = { uid: "u", resourceVersion: "7" }
    await cluster.delete(ref, onlyIf)
    await cluster.patch(ref, { metadata: { uid: null, resourceVersion: null, labels: { a: "b" } } }, onlyIf)
    expect(server.requests.map(({ body }) => body)).toMatchObject([
      { preconditions: onlyIf },
      { metadata: { ...onlyIf, labels: { a: "b" } } }
    ])
  })

  it("are not sent if they would reach a whole collection, or lose their condition", async () => {
    const server = await fakeServer()
    const cluster = connect(server.url)
    const calls = [
      ...["", ".", "..", "a/b", "%2e", "\ud800"].map((name) => cluster.delete({ kind, name }, { uid: "u" })),
      cluster.delete({ kind: kinds.Pod, name: "a" }, { uid: "u" }),
      cluster.list({ kind: kinds.Pod, namespace: "" }),
      cluster.delete(ref, { uid: "" }),
      ...["", "0"].map((resourceVersion) => cluster.patch(ref, {}, { uid: "u", resourceVersion })),
      cluster.replace(kind, stored("fast", ""))
    ]
    for (const result of await Promise.allSettled(calls))
      expect(result).toMatchObject({ reason: { code: "InvalidCall" } })
    expect(server.requests).toEqual([])
  })

  it("take only the server's own word for absence", async () => {
    const bodies = [
      { reason: "NotFound", details: { name: "fast" } },
      { reason: "NotFound", details: {} },
      "a gateway's page"
    ]
    const cluster = connect((await fakeServer((response, _seen, count) => reply(response, 404, bodies[count - 1]))).url)
    expect(await cluster.get(ref)).toBeUndefined()
    await expect(cluster.get(ref)).rejects.toMatchObject({ reason: "Refused", code: "KindNotServed" })
    await expect(cluster.get(ref)).rejects.toMatchObject({ reason: "Refused", code: "KindNotServed" })
  })

  it("go again after a 429, unless it asks for a long pause or never ends", async () => {
    const throttling = async (times: number, retryAfter: string) => {
      const server = await fakeServer((response, _seen, count) =>
        count > times ? reply(response, 201, stored()) : reply(response, 429, {}, { "retry-after": retryAfter })
      )
      const result = await connect(server.url)
        .create(kind, stored())
        .catch((error: unknown) => error)
      return [result, server.requests.length]
    }
    expect(await throttling(2, "0")).toMatchObject([stored(), 3])
    expect(await throttling(1, "120")).toMatchObject([{ reason: "Unavailable", retryAfterMs: 120_000 }, 1])
    expect(await throttling(99, "0")).toMatchObject([{ reason: "Unavailable", status: 429 }, 6])
  })

  it("send a read again if an idle connection was closed, and never a write", async () => {
    const server = await fakeServer((response, _seen, count) =>
      count % 2 === 0 ? response.destroy() : reply(response, 200, stored())
    )
    const cluster = connect(server.url)
    await cluster.get(ref)
    expect(await cluster.get(ref)).toMatchObject(stored())
    await expect(cluster.create(kind, stored())).rejects.toMatchObject({ reason: "Unavailable" })
    expect(server.requests.map(({ method }) => method)).toEqual(["GET", "GET", "GET", "POST"])
  })

  it("end at their timeout, and when the connection is closed", async () => {
    const server = await fakeServer(() => undefined)
    await expect(connect(server.url, {}, { requestTimeoutMs: 50 }).get(ref)).rejects.toThrow(/no answer in 0.05 s/)
    const cluster = connect(server.url, { token: "second" })
    const pending = cluster.get(ref).catch((error: unknown) => error)
    await vi.waitUntil(() => server.requests.some(({ headers }) => headers.authorization), 60_000)
    await cluster.close()
    expect(await pending).toMatchObject({ reason: "Unavailable" })
  })
})

describe("a list", () => {
  const listing = async (...answers: [number, unknown][]) => {
    const server = await fakeServer((response, _seen, count) => reply(response, ...(answers[count - 1] ?? [500, {}])))
    return { requests: server.requests, list: connect(server.url).list({ kind, labelSelector: "a in (b,c)" }) }
  }

  it("follows every page, and gives its items their kind", async () => {
    const { list, requests } = await listing([200, page(["a"], "next+1")], [200, page([], "more")], [200, page(["b"])])
    expect(await list).toMatchObject({
      resourceVersion: "9",
      items: [{ kind: "StorageClass", ...stored("a") }, stored("b")]
    })
    expect(Object.fromEntries(requests[1]?.url.searchParams ?? [])).toEqual({
      labelSelector: "a in (b,c)",
      limit: "500",
      continue: "next+1"
    })
  })

  it("starts again in one piece if a page has expired", async () => {
    const { list, requests } = await listing(
      [200, page(["gone"], "next")],
      [410, { reason: "Expired" }],
      [200, page(["a", "b"])]
    )
    expect((await list).items.map(({ metadata }) => metadata.name)).toEqual(["a", "b"])
    expect(requests[2]?.url.searchParams.has("limit")).toBe(false)
  })

  it.for<[string, [number, unknown]]>([
    ["an error", [503, {}]],
    ["no list", [200, "<html>"]],
    ["no items", [200, { metadata: { resourceVersion: "9" } }]],
    ["an item with no UID", [200, { ...page([]), items: [{ metadata: { name: "a", resourceVersion: "1" } }] }]]
  ])("fails whole if its last page holds %s", async ([_what, answer]) => {
    await expect((await listing([200, page(["a"], "next")], answer)).list).rejects.toMatchObject({
      reason: "Unavailable"
    })
  })
})

describe("a watch", () => {
  const watching = async (serve: Parameters<typeof fakeServer>[0], options = {}) => {
    const events: WatchEvent[] = []
    const cluster = connect((await fakeServer(serve)).url, {}, options)
    return {
      end: await cluster.watch({ kind }, "5", (event) => events.push(event)).catch((error: unknown) => error),
      events
    }
  }

  it("reports changes and bookmarks until the server ends it", async () => {
    const text =
      line("ADDED", stored()) + line("BOOKMARK", { metadata: { resourceVersion: "8" } }) + line("DELETED", stored())
    expect(await watching((response) => response.end(text))).toMatchObject({
      end: undefined,
      events: [{ type: "Added", object: stored() }, { type: "Bookmark", resourceVersion: "8" }, { type: "Deleted" }]
    })
  })

  it("fails when its version is too old, and when the connection drops or falls silent", async () => {
    const expired = await watching((response) => response.end(line("ERROR", { code: 410, reason: "Expired" })))
    const dropped = await watching((response) => response.write(line("ADDED", stored()), () => response.destroy()))
    const silent = await watching((response) => response.flushHeaders(), { watchTimeoutMs: 1000, requestTimeoutMs: 50 })
    expect([expired.end, dropped.end, silent.end]).toMatchObject([
      { reason: "Expired" },
      { reason: "Unavailable" },
      { reason: "Unavailable" }
    ])
  })

  it("gives the same events wherever the text is cut", () => {
    fc.assert(
      fc.property(fc.array(fc.string({ unit: "binary", minLength: 1 })), fc.array(fc.nat(500)), (names, cuts) => {
        const text = names.map((name) => line("MODIFIED", stored(name))).join("")
        const seen: string[] = []
        const read = watchReader(kind, "watch", (event) => "object" in event && seen.push(event.object.metadata.name))
        const ends = [...cuts.toSorted((a, b) => a - b), Infinity]
        for (const [index, end] of ends.entries()) expect(read(text.slice(ends[index - 1] ?? 0, end))).toBeUndefined()
        expect(seen).toEqual(names)
      })
    )
  })

  it("answers any other line with an error, and an endless one at once", () => {
    const event = fc.record({
      type: fc.constantFrom("ADDED", "BOOKMARK", "ERROR", "constructor"),
      object: fc.jsonValue()
    })
    fc.assert(
      fc.property(
        fc.oneof(
          fc.json(),
          event.map((each) => JSON.stringify(each))
        ),
        (text) => {
          expect(watchReader(kind, "watch", () => expect.unreachable())(`${text}\n`)?._tag).toBe("PortError")
        }
      )
    )
    expect(watchReader(kind, "watch", () => undefined)("x".repeat(2 ** 24 + 1))?.message).toContain("16 MiB")
  })
})
