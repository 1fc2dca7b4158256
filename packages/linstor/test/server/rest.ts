import { closeSync, openSync, readSync, writeSync } from "node:fs"
import { linstorHandler, type LinstorHandlerOptions } from "@volguard/linstor/server"
import { PortError, type Store } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import { simulateStore, type SimulatedStoreOptions } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { expect, onTestFinished, vi } from "vitest"
import { codeOf, parseJson, severityOf, type Envelope } from "../../src/wire/index.js"

export const RD = "/v1/resource-definitions"

export interface Answer {
  readonly status: number
  readonly body: unknown
  /** From the first entry of an envelope: volguard's code, and LINSTOR's number and severity. */
  readonly code?: string
  readonly number?: number
  readonly severity?: string
  readonly message?: string
}

export async function answerOf(response: Response): Promise<Answer> {
  expect(response.headers.get("content-type")).toBe("application/json")
  const body = parseJson(await response.text())
  const [entry] = (Array.isArray(body) ? body : ((body as { messages?: unknown }).messages ?? [])) as Envelope
  const said = entry?.ret_code !== undefined && {
    code: entry.obj_refs?.VolguardCode,
    number: codeOf(BigInt(entry.ret_code)),
    severity: severityOf(BigInt(entry.ret_code)),
    message: entry.message
  }
  return { status: response.status, body, ...said }
}

/** Calls a handler's `fetch`, or the global one with a server's URL. */
export function restClient(send: (request: Request) => Promise<Response>, base = "http://127.0.0.1") {
  const call = async (method: string, path: string, body?: unknown, init: RequestInit = {}): Promise<Answer> =>
    answerOf(
      await send(new Request(base + path, { method, body: body === undefined ? null : JSON.stringify(body), ...init }))
    )
  /** A call that sets the scene, and so has to succeed. */
  const must = async (method: string, path: string, body?: unknown): Promise<Answer> => {
    const answer = await call(method, path, body)
    expect(answer.status, `${method} ${path}: ${answer.message}`).toBeLessThan(300)
    return answer
  }
  const get = async <Body = unknown>(path: string): Promise<Body> => (await must("GET", path)).body as Body
  const define = (name: string, layers?: readonly string[], fields: object = {}) =>
    must("POST", RD, { resource_definition: { name, layer_data: layers?.map((type) => ({ type })), ...fields } })
  const addVolume = (name: string, size_kib = 1024) =>
    must("POST", `${RD}/${name}/volume-definitions`, { volume_definition: { size_kib } })
  return {
    call,
    must,
    get,
    define,
    addVolume,
    async create(name: string, layers: readonly string[] = ["STORAGE"], fields: object = {}): Promise<void> {
      await define(name, layers, fields)
      await addVolume(name)
      await must("POST", `${RD}/${name}/autoplace`, {})
    },
    names: async (path = RD): Promise<string[]> => (await get<{ name: string }[]>(path)).map(({ name }) => name)
  }
}

export type Rest = ReturnType<typeof restClient>

/** A handler that is closed when the test ends. */
export function handlerFor(options: LinstorHandlerOptions) {
  const logged: string[] = []
  const handler = linstorHandler({ log: (line) => logged.push(line), ...options })
  onTestFinished(() => handler.close())
  return { ...restClient(handler.fetch), handler, logged }
}

export function simulatedServer(options: SimulatedStoreOptions = {}) {
  const simulated = simulateStore({ nodes: ["node-1"], ...options })
  const held = holdable(simulated.store)
  return { ...handlerFor({ ...simulated, store: held.store }), ...held, simulated, scene: simulated.admin }
}

export const eventually = <A>(check: () => A | Promise<A>): Promise<A> =>
  vi.waitFor(check, { timeout: 100_000, interval: 10 })

type Write = "createSnapshot" | "addVolumes" | "fillVolumes" | "placeReplicas" | "deleteSnapshot" | "updateDefinition"

/** A store whose writes a test can hold up or fail, to catch a copy at a chosen point. */
export function holdable(inner: Store) {
  const store = { ...inner }
  const intercept = (method: Write, before: Effect.Effect<void, PortError>): (() => void) => {
    const write = inner[method] as (...args: unknown[]) => Effect.Effect<void, PortError>
    store[method] = (...args: unknown[]) => Effect.zipRight(before, write(...args))
    return () => void Object.assign(store, { [method]: write })
  }
  return {
    store,
    hold(method: Write) {
      const [reached, released] = [Effect.unsafeMakeLatch(), Effect.unsafeMakeLatch()]
      const restore = intercept(method, Effect.zipRight(reached.open, released.await))
      const release = (): void => {
        restore()
        released.unsafeOpen()
      }
      return { reached: Effect.runPromise(reached.await), release }
    },
    failWith: (method: Write, fields: ConstructorParameters<typeof PortError>[0]) =>
      intercept(method, Effect.fail(new PortError(fields)))
  }
}

async function withBacking<A>(store: Store, name: string, use: (fd: number) => A): Promise<A> {
  const path = (await promised(store).getDefinition(name))?.volumes[0]?.path
  const fd = openSync(path ?? expect.fail(`${name} has no backing file.`), "r+")
  try {
    return use(fd)
  } finally {
    closeSync(fd)
  }
}

/** DRBD keeps its metadata at the end, so under it too the payload starts at the backing file's first byte. */
export const writeText = (store: Store, name: string, text: string): Promise<number> =>
  withBacking(store, name, (fd) => writeSync(fd, text.padEnd(64, "\0"), 0))

export const readText = (store: Store, name: string): Promise<string> =>
  withBacking(store, name, (fd) => {
    const bytes = Buffer.alloc(64)
    readSync(fd, bytes, 0, bytes.length, 0)
    return bytes.toString().replace(/\0+$/, "")
  })
