import { DEFAULT_GROUP } from "@volguard/core/internal"
import { promised } from "@volguard/runtime/promise"
import { describe, expect, it, vi } from "vitest"
import { connect, connectTo, DROP, entry, HANG, Reply, scriptedController, type Script } from "./scripted-controller.js"

const NEW = { name: "db", group: DEFAULT_GROUP, properties: {} }
const on =
  (route: string, answer: unknown): Script =>
  (request) =>
    request.route === route ? answer : undefined

async function pair(first: Script | undefined, readTimeoutMs?: number) {
  const [one, two] = [await scriptedController(first), await scriptedController()]
  return { one, two, ...(await connect({ controllers: [one.url, two.url], readTimeoutMs })) }
}

describe("connections", () => {
  it("are kept alive", async () => {
    const { store, connections } = await connectTo()
    for (let read = 0; read < 20; read++) await store.listGroups({})
    expect(connections()).toBeLessThanOrEqual(2)
  })

  it("are dropped when the caller cancels", async () => {
    const { port, requests } = await connectTo(on("GET resource-groups", HANG))
    const caller = new AbortController()
    const read = promised(port, { signal: caller.signal }).listGroups({})
    await vi.waitUntil(() => requests.some(({ route }) => route === "GET resource-groups"), 60_000)
    caller.abort(new Error("enough"))
    await expect(read).rejects.toThrow("enough")
  })
})

describe("failover", () => {
  it.each([
    ["drops the connection", DROP],
    ["stands behind a gateway with no upstream", new Reply(503, "no healthy upstream")],
    ["hangs", HANG]
  ])("moves reads on from a controller that %s, and stays there", async (_what, answer) => {
    const { one, two, store } = await pair(on("GET resource-groups", answer), answer === HANG ? 2000 : undefined)
    expect(await store.listGroups({})).toEqual([])
    const asked = one.requests.length
    await store.createDefinition(NEW)
    expect([one.requests.length, two.writes().length]).toEqual([asked, 1])
  })

  it("sends a write to the next controller if it cannot have reached the first", async () => {
    const closing = new Reply(200, {}, { connection: "close" })
    const { one, two, store } = await pair(on("GET resource-definitions/properties/info", closing))
    await one.stop()
    await vi.waitFor(() => store.createDefinition(NEW), 60_000)
    expect(two.writes()).toHaveLength(1)
  })

  it.each([DROP, new Reply(504, "timeout")])("never sends a write twice after a lost reply", async (answer) => {
    const { one, two, store } = await pair(on("POST resource-definitions", answer))
    await expect(store.createDefinition(NEW)).rejects.toMatchObject({ reason: "Unavailable" })
    expect([one.writes().length, two.writes().length]).toEqual([1, 0])
  })

  it("bounds a write by its own timeout", async () => {
    const { store } = await connectTo(on("POST resource-definitions", HANG), { writeTimeoutMs: 50 })
    await expect(store.createDefinition(NEW)).rejects.toThrow(/no reply within 50 ms/)
  })

  it("names every controller that it tried", async () => {
    const [one, two] = [await scriptedController(() => DROP), await scriptedController(() => DROP)]
    const error = await connect({ controllers: `${one.url},${two.url}` }).catch((cause) => cause)
    expect(error).toMatchObject({ reason: "Unavailable", code: "ControllerUnreachable" })
    expect([error.message.includes(one.url), error.message.includes(two.url)]).toEqual([true, true])
  })
})

describe("replies", () => {
  it.each([
    [201, [entry("success", 1), entry("error", 998)], "Failed", "ControllerFailed"],
    [200, [entry("error", 213)], "Invalid", "ControllerRejected"],
    [500, [entry("success", 1), entry("error", 213)], "Failed", "ControllerRejected"],
    [500, [entry("error", 980)], "Failed", "NoSpace"],
    [500, [entry("error", 995)], "Unavailable", "ControllerBusy"],
    [500, [entry("error", 996)], "Failed", "ControllerCannotPlace"],
    [404, [entry("error", 312)], "Refused", "ControllerLocked"],
    [404, [entry("error", 317)], "NotFound", undefined],
    [400, [entry("error", 0)], "Invalid", "ControllerRejected"],
    [501, [entry("error", 0)], "Refused", "ControllerUnsupported"],
    [401, "", "Forbidden", "ControllerDenied"],
    [301, "", "Failed", "ControllerRedirected"],
    [200, "<html>Sign in</html>", "Failed", "ControllerReplyMalformed"]
  ])("reads HTTP %i, case %#", async (status, body, reason, code) => {
    const { store } = await connectTo(on("POST resource-definitions", new Reply(status, body)))
    const error = await store.createDefinition(NEW).catch((cause) => cause)
    expect([error.reason, error.code]).toEqual([reason, code])
  })

  it("lets warnings pass", async () => {
    const { store } = await connectTo(on("POST resource-definitions", [entry("warning", 1011), entry("success", 1)]))
    await expect(store.createDefinition(NEW)).resolves.toBeUndefined()
  })

  it("passes on the server's words without its control characters, and its Retry-After", async () => {
    const busy = new Reply(429, [entry("error", 998, "Slow\n\u001b[31mdown")], { "retry-after": "7" })
    const { store } = await connectTo(on("GET resource-groups", busy))
    await expect(store.listGroups({})).rejects.toMatchObject({
      message: expect.stringMatching(/: Slow \[31mdown$/),
      retryAfterMs: 7000
    })
  })

  it.each([
    ["a proxy's 404", new Reply(404, "<html>Not found</html>")],
    ["a controller's 404", new Reply(404, [entry("error", 301)])],
    ["an error under HTTP 200", [entry("error", 998)]],
    ["a reply that is cut off", '[{"name":"db"'],
    ["null", "null"]
  ])("does not take %s for absence", async (_what, answer) => {
    const { store } = await connectTo(on("GET resource-definitions", answer))
    await expect(store.getDefinition("db")).rejects.toMatchObject({ _tag: "PortError" })
  })

  it("ignores unknown fields, and takes null for absent", async () => {
    const listed = [{ name: "db", uuid: "u1", props: null, flags: ["NEW_FLAG"], added_in_2030: { a: [1] } }]
    const { store } = await connectTo(on("GET resource-definitions", listed))
    expect(await store.getDefinition("db")).toMatchObject({ id: "u1", properties: {}, deleting: false })
  })

  it.each([
    [new Reply(500, [entry("error", 501)]), true, "AlreadyExists"],
    [new Reply(409, [entry("error", 0)]), true, "AlreadyExists"],
    [new Reply(500, [entry("error", 998)]), true, "AlreadyExists"],
    [new Reply(500, [entry("error", 501)]), false, "Unavailable"]
  ])("lets a fresh read say what a conflict meant, case %#", async (answer, exists, reason) => {
    const { store } = await connectTo(({ route }) => {
      if (route === "POST resource-definitions") return answer
      return route === "GET resource-definitions" && exists ? [{ name: "db", uuid: "u1" }] : undefined
    })
    await expect(store.createDefinition(NEW)).rejects.toMatchObject({ reason })
  })
})

describe("paging", () => {
  const NAMES = [..."abcdefghij"].map((letter) => `g${letter}`)

  async function listed(count: number, serve: (all: string[], offset: number, limit: number) => string[]) {
    const all = NAMES.slice(0, count)
    const { store, requests } = await connectTo(
      ({ route, query }) =>
        route === "GET resource-groups"
          ? serve(all, Number(query.get("offset")), Number(query.get("limit"))).map((name) => ({ name, uuid: name }))
          : undefined,
      { pageSize: 4 }
    )
    const names = (await store.listGroups({})).map(({ name }) => name)
    return { names, limits: requests.flatMap(({ query }) => query.get("limit") ?? []) }
  }
  const paged = (all: string[], offset: number, limit: number) => (limit ? all.slice(offset, offset + limit) : all)

  it.each([0, 3, 4, 7, 10])("gathers %i objects, a page at a time", async (count) => {
    const { names, limits } = await listed(count, paged)
    expect([names, limits.includes("0")]).toEqual([NAMES.slice(0, count), false])
  })

  it.each([3, 4, 10])("gathers %i objects from a server that ignores paging", async (count) => {
    expect((await listed(count, (all) => all)).names).toEqual(NAMES.slice(0, count))
  })

  it("misses nothing when objects vanish between two pages", async () => {
    const { names } = await listed(10, (all, offset, limit) => {
      const page = paged(all, offset, limit)
      if (all.length === 10) all.splice(0, 2)
      return page
    })
    expect(names).toEqual(NAMES.slice(2))
  })
})
