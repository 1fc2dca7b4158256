import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { InvalidInputError } from "@volguard/core"
import { linstorLayer } from "@volguard/linstor"
import { Store } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import fc from "fast-check"
import { describe, expect, it, onTestFinished } from "vitest"
import { parseControllers } from "../../src/client/controllers.js"
import { resolveSettings } from "../../src/client/settings.js"
import { connect, connectTo, scriptedController } from "./scripted-controller.js"

describe("controllers' addresses", () => {
  it.each([
    ["ctl", false, "http://ctl:3370"],
    ["ctl", true, "https://ctl:3371"],
    ["ctl:8080", false, "http://ctl:8080"],
    ["linstor://ctl", true, "https://ctl:3371"],
    ["linstor+ssl://ctl", false, "https://ctl:3371"],
    ["http://ctl", true, "http://ctl:3370"],
    ["HTTP://ctl:80/", false, "http://ctl"],
    ["http://[::1]:3370/v1", false, "http://[::1]:3370"],
    ["https://gateway:443/linstor/v1/", false, "https://gateway/linstor"],
    [" a, b ,", false, "http://a:3370 http://b:3370"]
  ])("reads %j (TLS set up: %s)", (text, prefersTls, expected) => {
    const urls = parseControllers(text, prefersTls).map(({ origin, prefix }) => origin + prefix)
    expect(urls.join(" ")).toBe(expected)
  })

  it.each(["ftp://ctl", "ctl:0", "ctl:70000", "http://", "a b", "a,".repeat(33), "a".repeat(3000)])(
    "refuses %.20s",
    (text) => expect(() => parseControllers(text, false)).toThrow(InvalidInputError)
  )

  it("does not repeat a password that it finds in one", () => {
    expect(() => parseControllers("http://admin:hun,ter2@ctl", false)).toThrow(/^(?!.*hun).*credentials/)
  })

  it("gives valid origins or an input error, for any text", () => {
    const pieces = fc.constantFrom("http", "linstor+ssl", "://", ":", "/", "[", "]", "::1", ".", "..", ",", "a", "9")
    const texts = fc.oneof(
      fc.string(),
      fc.array(pieces).map((parts) => parts.join(""))
    )
    fc.assert(
      fc.property(texts, (text) => {
        let origins: string[] = []
        try {
          origins = parseControllers(text, false).map(({ origin }) => origin)
        } catch (error) {
          expect(error).toBeInstanceOf(InvalidInputError)
        }
        for (const origin of origins) expect(new URL(origin).origin).toBe(origin)
      }),
      { numRuns: 2000 }
    )
  })

  it("has no default controller", () => {
    expect(() => resolveSettings({ env: {} })).toThrow(/No controller is named/)
  })

  it("takes LS_CONTROLLERS, as a Layer too", async () => {
    const { url } = await scriptedController()
    const found = Effect.flatMap(Store, (store) => store.listGroups({}))
    expect(await Effect.runPromise(Effect.provide(found, linstorLayer({ env: { LS_CONTROLLERS: url } })))).toEqual([])
    const failure = await Effect.runPromise(Effect.flip(Effect.provide(found, linstorLayer({ env: {} }))))
    expect(failure).toMatchObject({ code: "NoController" })
  })

  it("keeps a proxy's path in front of every route", async () => {
    const { url, requests } = await scriptedController()
    await connect({ controllers: `${url}/linstor` }).catch(() => undefined)
    expect(requests[0]?.route).toBe("GET /linstor/v1/controller/version")
  })
})

describe("credentials", () => {
  it("reads the token file afresh, whether it is plain or JSON", async () => {
    const directory = mkdtempSync(join(tmpdir(), "volguard-token-"))
    onTestFinished(() => rmSync(directory, { recursive: true }))
    const path = join(directory, "token")
    writeFileSync(path, "first\n")
    const { store, requests } = await connectTo(undefined, { env: { LS_BEARER_TOKEN_FILE: path, LS_USERNAME: "x" } })
    writeFileSync(path, '{"token":"second"}')
    await store.listGroups({})
    expect([requests[0], requests.at(-1)].map((sent) => sent?.headers.authorization)).toEqual([
      "Bearer first",
      "Bearer second"
    ])
    rmSync(path)
    await expect(store.listGroups({})).rejects.toMatchObject({ reason: "Failed", code: "InvalidControllerCredentials" })
  })

  it.each([
    [{ env: { LS_USERNAME: "admin", LS_PASSWORD: "pw" } }, "Basic YWRtaW46cHc="],
    [{ token: "own", env: { LS_USERNAME: "admin" } }, "Bearer own"],
    [{ token: async () => "late" }, "Bearer late"],
    [{}, undefined]
  ])("sends %j as %s", async (options, expected) => {
    expect((await connectTo(undefined, options)).requests[0]?.headers.authorization).toBe(expected)
  })

  it.each([
    [{ token: "secret\r\nX-Other: 1" }, /^(?!.*secret).*not printable/],
    [{ env: { LS_USER_KEY: "secret" } }, /needs its key/],
    [{ tls: { cert: "secret", key: "secret" } }, /^(?!.*secret).*cannot be used/],
    [{ env: { LS_ROOT_CA: "/a/path" } }, /holds no certificate/],
    [{ env: { LS_ROOT_CA_FILE: "/nonexistent/ca" } }, /Cannot read LS_ROOT_CA_FILE/],
    [{ pageSize: 1 }, /pageSize cannot be 1/],
    [{ readTimeoutMs: NaN }, /readTimeoutMs cannot be NaN/]
  ])("refuses %j", (options, message) => {
    expect(() => resolveSettings({ controllers: "ctl", env: {}, ...options })).toThrow(message)
  })
})
