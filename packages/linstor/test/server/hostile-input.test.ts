import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { linstorHandler } from "@volguard/linstor/server"
import { simulateStore } from "@volguard/testkit"
import { parseListenAddress } from "../../src/server/listen.js"
import { answerOf, handlerFor, RD, simulatedServer } from "./rest.js"

const TOKEN = "0123456789abcdef"

describe("a request that a web page could forge", () => {
  const create = (headers: Record<string, string>) => {
    const rest = handlerFor({ ...simulateStore(), allowedHosts: ["Storage.Test", "fd00::1"] })
    const answer = rest.call("POST", RD, { resource_definition: { name: "db" } }, { headers })
    return answer.then(async ({ status, code }) => ({ status, code, names: await rest.names() }))
  }

  it.each<[Record<string, string>, string]>([
    [{ origin: "https://page.test" }, "ForeignOrigin"],
    [{ origin: "http://127.0.0.1:8080" }, "ForeignOrigin"],
    [{ origin: "null" }, "ForeignOrigin"],
    [{ "sec-fetch-site": "cross-site" }, "ForeignOrigin"],
    [{ host: "page.test:3370" }, "ForeignHost"],
    [{ host: "127.0.0.1.page.test" }, "ForeignHost"],
    [{ host: "" }, "ForeignHost"]
  ])("is refused: %j", async (headers, code) => expect(await create(headers)).toEqual({ status: 403, code, names: [] }))

  it.each<Record<string, string>>([
    {},
    { host: "localhost:1" },
    { host: "[::1]" },
    { host: "storage.test" },
    { host: "[fd00::1]:3370" }
  ])("is not what %j makes", async (headers) =>
    expect(await create(headers)).toMatchObject({ status: 201, names: ["db"] })
  )
})

describe("a token", () => {
  it("is needed on every route", async () => {
    const { call } = handlerFor({ ...simulateStore(), token: TOKEN })
    const version = (authorization: string) =>
      call("GET", "/v1/controller/version", undefined, { headers: { authorization } })
    for (const wrong of ["", "Bearer ", `Bearer ${TOKEN}0`, `Basic ${TOKEN}`]) {
      expect(await version(wrong)).toMatchObject({ status: 401, code: "TokenRejected" })
    }
    expect(await call("GET", "/nowhere")).toMatchObject({ status: 401 })
    expect(await version(`bearer ${TOKEN}`)).toMatchObject({ status: 200 })
  })

  it.each(["", "short", `${TOKEN} `])("cannot be %j", (token) => {
    expect(() => linstorHandler({ ...simulateStore(), token })).toThrow(/The token is not/)
  })
})

describe("malformed input", () => {
  it.each([
    ["{", "MalformedJson"],
    ["[".repeat(100_000), "JsonTooDeep"],
    ["null", "MalformedRequest"],
    ['{"override_props":{"__proto__":"x"}}', "MalformedRequest"],
    [String.raw`{"override_props":{"\u005f_proto__":"x"}}`, "MalformedRequest"],
    ['{"override_props":{"a":1}}', "MalformedRequest"],
    [new Uint8Array([0x7b, 0xff, 0x7d]), "MalformedRequest"]
  ])("gets an envelope, case %#", async (body, code) => {
    const answer = await simulatedServer().call("POST", "/v1/controller/properties", undefined, { body })
    expect(answer).toMatchObject({ status: 400, severity: "error", code })
  })

  it("gets 413 once an endless body passes 1 MiB, and a body of exactly that is taken", async () => {
    const { call } = simulatedServer()
    const post = (body: RequestInit["body"]) =>
      call("POST", "/v1/controller/properties", undefined, { body, duplex: "half" })
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536).fill(0x20)) })
    expect(await post(endless)).toMatchObject({ status: 413, code: "BodyTooLarge" })
    expect(await post("{}".padEnd(2 ** 20 + 1))).toMatchObject({ status: 413 })
    expect(await post("{}".padEnd(2 ** 20))).toMatchObject({ status: 201 })
  })

  it("never crashes a route, and a refused request changes nothing", async () => {
    const { handler, scene, logged } = simulatedServer()
    scene.create("db")
    scene.takeSnapshot("db", "snap")
    const word = fc.oneof(
      fc.constantFrom("db", "snap", "copy", "node-1", "0", "LUKS", "STORAGE", "Aux/a"),
      fc.string({ unit: "binary" })
    )
    const number = fc.oneof(fc.constantFrom(0, 1, -1, 2 ** 31, 2 ** 53 - 1, 1e300, 0.5), fc.nat(4096))
    const [words, props] = [fc.array(word, { maxLength: 3 }), fc.dictionary(word, word, { maxKeys: 2 })]
    const some = (fields: Record<string, fc.Arbitrary<unknown>>) =>
      fc.oneof({ weight: 9, arbitrary: fc.record(fields, { requiredKeys: [] }) }, fc.jsonValue({ maxDepth: 2 }))
    const triple = { override_props: props, delete_props: words, delete_namespaces: words }
    const select_filter = some({
      place_count: number,
      additional_place_count: number,
      node_name_list: words,
      layer_stack: words
    })
    const routes = {
      [`POST ${RD}`]: some({ resource_definition: some({ name: word, props, resource_group_name: word }) }),
      [`PUT ${RD}/*`]: some({ ...triple, layer_stack: words, resource_group: word }),
      [`POST ${RD}/db/clone`]: some({ ...triple, name: word, layer_list: words }),
      [`POST ${RD}/*/volume-definitions`]: some({
        volume_definition: some({ size_kib: number, volume_number: number, props })
      }),
      [`PUT ${RD}/db/volume-definitions/*`]: some({ ...triple, size_kib: number }),
      [`POST ${RD}/*/autoplace`]: some({ select_filter, layer_list: words }),
      [`POST ${RD}/db/resources/*`]: some({ resource: some({ props, flags: words }) }),
      [`POST ${RD}/db/snapshots`]: some({ name: word, nodes: words, snapshot_definition_props: props }),
      [`POST ${RD}/db/snapshot-restore-resource/*`]: some({ to_resource: word, nodes: words }),
      [`POST ${RD}/db/snapshot-restore-volume-definition/*`]: some({ to_resource: word }),
      "POST /v1/resource-groups": some({ name: word, description: word, props, select_filter }),
      "PUT /v1/key-value-store/*": some(triple),
      [`GET ${RD}/db/clone/*`]: fc.constant(undefined),
      [`GET ${RD}?limit=*`]: fc.constant(undefined),
      [`DELETE ${RD}/copy/volume-definitions/*`]: fc.constant(undefined)
    }
    const requests = Object.entries(routes).map(([route, body]) => fc.tuple(fc.constant(route), word, body))
    const property = fc.asyncProperty(fc.oneof(...requests), async ([route, part, body]) => {
      const [method, path = ""] = route.replace("*", () => encodeURIComponent(part)).split(" ")
      const before = [scene.definitions(), scene.snapshots()]
      const answer = await answerOf(
        await handler.fetch(new Request(`http://127.0.0.1${path}`, { method, body: JSON.stringify(body) }))
      )
      expect([200, 201, 400, 404, 409, 501]).toContain(answer.status)
      if (answer.status < 400) return
      expect(answer.severity).toBe("error")
      expect([scene.definitions(), scene.snapshots()]).toEqual(before)
    })
    await fc.assert(property, { numRuns: 600 })
    expect(logged).toEqual([])
  })
})

it("reads a listen address or refuses it by name", () => {
  expect(parseListenAddress("[::1]:0")).toEqual({ hostname: "[::1]", port: 0 })
  const pieces = fc.constantFrom("127.0.0.1", "::1", "[", "]", ":", "3370", "65536", "a", "@", "/", ".")
  fc.assert(
    fc.property(fc.oneof(fc.string(), fc.string({ unit: pieces })), (address) => {
      let parsed: ReturnType<typeof parseListenAddress>
      try {
        parsed = parseListenAddress(address)
      } catch (error) {
        expect(error).toMatchObject({ name: "InvalidInputError" })
        return
      }
      expect(parseListenAddress(`${parsed.hostname}:${parsed.port}`)).toEqual(parsed)
    }),
    { numRuns: 1000 }
  )
})
