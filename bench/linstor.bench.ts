// Our REST server, in a process of its own, at 1,000 and 10,000 definitions and under 32 clients.
//
// blockstor is not among the test tools. To measure beside it, start an empty one and name it in
// VOLGUARD_BENCH_BLOCKSTOR_URL. The benchmark leaves its definitions there.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import process from "node:process"
import { DEFAULT_GROUP } from "@volguard/core/internal"
import { connectLinstor } from "@volguard/linstor"
import { cloneVolume, createVolume } from "@volguard/runtime"
import { promised, run } from "@volguard/runtime/promise"
import { Agent, request } from "undici"
import { openTestStore, spawnLinstorServer } from "../test/support/linstor-server.js"
import { alternate, elapsedMs, type Row } from "./measure.js"

const SCALE = Number(process.env.VOLGUARD_BENCH_SCALE ?? 1)
const [SMALL, LARGE] = [1000 * SCALE, 10_000 * SCALE]
const CLIENTS = 32
const LOAD_MS = 30_000 * SCALE

const dispatcher = new Agent()
const nameOf = (index: number): string => `vol-${String(index).padStart(5, "0")}`
const counted = (count: number): string => count.toLocaleString("en")

/** Calls a route under `resource-definitions`, and throws unless it succeeds. */
async function rest(url: string, method: "GET" | "POST" | "PUT" | "DELETE", path: string, body?: object) {
  const reply = await request(`${url}/v1/resource-definitions${path}`, {
    method,
    dispatcher,
    ...(body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } })
  })
  const text = await reply.body.text()
  if (reply.statusCode >= 300) throw new Error(`${method} ${path} gave HTTP ${reply.statusCode}: ${text}`)
  return text
}

const define = (url: string, name: string): Promise<string> =>
  rest(url, "POST", "", { resource_definition: { name, props: { "Aux/team": "bench" } } })

/** A store of `count` definitions, of which only `source` has a volume and data. */
async function populate(directory: string, count: number): Promise<void> {
  const { store, close } = openTestStore(directory)
  for (let index = 1; index < count; index++) {
    const definition = { name: nameOf(index), group: DEFAULT_GROUP, properties: { "Aux/team": "bench" } }
    await promised(store).createDefinition(definition)
  }
  const made = await run(createVolume({ name: "source", size: "8Mi" }), { store })
  await close()
  if (made.outcome !== "done") throw new Error(made.message)
}

/** The mean of a few, since one is too short to time. */
async function getOneMs(url: string): Promise<number> {
  const reads = 50
  const readAll = async (): Promise<void> => {
    for (let read = 0; read < reads; read++) await rest(url, "GET", `/${nameOf(1 + (read % (SMALL - 1)))}`)
  }
  return (await elapsedMs(readAll)) / reads
}

async function listMs(url: string, count: number): Promise<number> {
  let text = ""
  const ms = await elapsedMs(async () => (text = await rest(url, "GET", "")))
  const { length } = JSON.parse(text) as unknown[]
  if (length !== count) throw new Error(`${url} lists ${length} definitions, and not ${count}.`)
  return ms
}

const restCloneMs = (url: string, round: number): Promise<number> =>
  elapsedMs(async () => {
    await rest(url, "POST", "/source/clone", { name: `rest-${round}` })
    for (let status = ""; !status.includes("COMPLETE");) {
      status = await rest(url, "GET", `/source/clone/rest-${round}`)
      if (status.includes("FAILED")) throw new Error(`The clone to rest-${round} failed.`)
    }
  })

async function clientCloneMs(url: string, round: number): Promise<number> {
  const store = await connectLinstor({ controllers: url, env: {} })
  return elapsedMs(async () => {
    const outcome = await run(cloneVolume({ source: "source", target: `client-${round}` }), { store })
    if (outcome.outcome !== "done") throw new Error(outcome.message)
  }).finally(store.close)
}

/**
 * Every client keeps a counter of its own on one shared definition, and creates and deletes definitions. A reply that
 * is an error, or a counter that is not the last one written, ends the benchmark. Gives milliseconds per request.
 */
async function underLoad(url: string, clients: number, durationMs: number): Promise<number> {
  const shared = `shared-${clients}`
  await define(url, shared)
  const end = performance.now() + durationMs
  let requests = 0
  async function client(id: number): Promise<void> {
    const key = `Aux/client-${id}`
    for (let count = 1; performance.now() < end; count++, requests += 5) {
      const own = `load-${clients}-${id}-${count}`
      await rest(url, "PUT", `/${shared}`, { override_props: { [key]: String(count) } })
      await define(url, own)
      await rest(url, "GET", `/${own}`)
      await rest(url, "DELETE", `/${own}`)
      const { props } = JSON.parse(await rest(url, "GET", `/${shared}`)) as { props: Record<string, string> }
      if (props[key] !== String(count)) throw new Error(`A write was lost: ${key} is ${props[key]}, and not ${count}.`)
    }
  }
  return (await elapsedMs(() => Promise.all(Array.from({ length: clients }, (_, id) => client(id))))) / requests
}

async function besideBlockstor(peerUrl: string, servers: ReadonlyMap<number, string>): Promise<Row[]> {
  const rows: Row[] = []
  let defined = 0
  for (const [count, url] of servers) {
    while (defined < count) await define(peerUrl, nameOf(++defined))
    const common = { peer: "blockstor's server, in memory", unit: "ms" }
    const sides = (measure: (side: string) => Promise<number>) =>
      alternate(
        9,
        () => measure(url),
        () => measure(peerUrl)
      )
    rows.push(
      { work: `REST: GET one of ${counted(count)} definitions`, ...common, ...(await sides(getOneMs)) },
      { work: `REST: list ${counted(count)} definitions`, ...common, ...(await sides((side) => listMs(side, count))) }
    )
  }
  return rows
}

async function measure(small: string, large: string): Promise<Row[]> {
  const bySize = async (work: string, time: (url: string, round: number) => Promise<number>, atMost?: number) => ({
    work: `${work} ${counted(LARGE)} definitions`,
    peer: `the same at ${counted(SMALL)}`,
    unit: "ms",
    atMost,
    ...(await alternate(
      15,
      (round) => time(large, round),
      (round) => time(small, round)
    ))
  })
  const rows: Row[] = [
    await bySize("REST: GET one of", getOneMs, 1.5),
    await bySize("REST: list", (url) => listMs(url, url === large ? LARGE : SMALL))
  ]
  const blockstor = process.env.VOLGUARD_BENCH_BLOCKSTOR_URL
  const servers = new Map([
    [SMALL, small],
    [LARGE, large]
  ])
  if (blockstor) rows.push(...(await besideBlockstor(blockstor, servers)))
  else console.error("bench: VOLGUARD_BENCH_BLOCKSTOR_URL is not set, so there are no rows beside blockstor.")
  rows.push(
    await bySize("REST: clone among", restCloneMs, 1.5),
    await bySize("LINSTOR client: clone among", clientCloneMs, 1.5),
    {
      work: `REST: ${CLIENTS} clients for ${LOAD_MS / 1000} s, with no error or lost write`,
      peer: "one client",
      unit: "ms a request",
      productValue: await underLoad(small, CLIENTS, LOAD_MS),
      peerValue: await underLoad(small, 1, LOAD_MS / 6)
    }
  )
  return rows
}

export default async function (): Promise<Row[]> {
  const directory = mkdtempSync(join(tmpdir(), "volguard-bench-"))
  const stops: (() => Promise<unknown>)[] = [() => dispatcher.close()]
  async function serve(count: number): Promise<string> {
    const store = join(directory, String(count))
    await populate(store, count)
    const server = await spawnLinstorServer(store)
    stops.push(() => server.stop())
    return server.url
  }
  try {
    return await measure(await serve(SMALL), await serve(LARGE))
  } finally {
    for (const stop of stops) await stop()
    rmSync(directory, { recursive: true, force: true })
  }
}
