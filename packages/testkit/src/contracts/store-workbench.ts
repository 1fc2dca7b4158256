import { createHash, randomBytes } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import type { Definition, LayerStack, Outcome, Properties, Snapshot } from "@volguard/core"
import { DEFAULT_GROUP, definitionRef, snapshotRef } from "@volguard/core/internal"
import { PortError, type Operation, type Store } from "@volguard/runtime"
import { promised, run, type Promised } from "@volguard/runtime/promise"
import { expect } from "vitest"

/** Reaches the start of a volume's bytes, behind the store's back. */
export interface VolumeBytes {
  write(definition: Definition, number: number, data: Uint8Array): void | Promise<void>
  read(definition: Definition, number: number, length: number): Uint8Array | Promise<Uint8Array>
}

/** What {@link storeContract} runs on. */
export interface StoreUnderTest {
  readonly store: Store
  /** A stack that the store can place. `STORAGE` alone by default. */
  readonly layers?: LayerStack
  /** Without it, copies are judged by their volumes and replicas alone. */
  readonly bytes?: VolumeBytes
  /** Called after the last test. */
  close?(): void | Promise<void>
}

export const MIB = 1024n * 1024n
const SAMPLE_BYTES = 4096
export const DEADLINE_MS = 90_000

/** The store, and the moves that the contract's cases share. */
export interface Workbench {
  readonly port: Store
  readonly store: Promised<Store>
  readonly layers: LayerStack
  /** A name that nothing has, valid on every backend. */
  name(hint: string): string
  run(operation: Operation<Store>): Promise<Outcome>
  /** Runs an operation that has to end done. */
  finish(operation: Operation<Store>): Promise<Outcome>
  read(name: string): Promise<Definition>
  /** A definition with no volumes. */
  define(properties?: Properties, group?: string): Promise<Definition>
  /** A placed definition, each of whose volumes starts with bytes of its own. */
  source(options?: { readonly sizes?: readonly bigint[]; readonly properties?: Properties }): Promise<Definition>
  snapshot(source: Definition, properties?: Properties): Promise<Snapshot>
  /** Overwrites the bytes that {@link source} wrote. */
  scribble(source: Definition): Promise<void>
  /** Checks that `target` is usable, and has the volumes and bytes that `source` was made with. */
  expectCopy(target: string, source: Definition, sizes?: readonly bigint[]): Promise<Definition>
  /** Waits for the definition to be as `isSettled` wants it. */
  settled(name: string, isSettled: (definition: Definition) => boolean): Promise<Definition>
  close(): Promise<void>
}

/** Why a call failed. */
export const reasonOf = (call: Promise<unknown>): Promise<string> =>
  call.then(
    () => "succeeded",
    (error: unknown) => (error instanceof PortError ? error.reason : Promise.reject(error as Error))
  )

/** Repeats `look` until it gives something. */
export async function eventually<T>(what: string, look: () => Promise<T | undefined | false>): Promise<T> {
  for (const deadline = Date.now() + DEADLINE_MS; ; await sleep(50)) {
    // One look can outlast the deadline, so only a look that began after it is the last.
    const isLast = Date.now() > deadline
    const found = await look()
    if (found) return found
    if (isLast) throw new Error(`Gave up waiting for ${what}.`)
  }
}

export const isUsable = ({ data, replicas, volumes }: Definition): boolean =>
  data === "present" &&
  replicas.some(({ usable }) => usable) &&
  volumes.every(({ pendingGrowth }) => pendingGrowth !== "running")

const sample = (seed: string): Uint8Array =>
  createHash("shake256", { outputLength: SAMPLE_BYTES }).update(seed).digest()

const hexOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex")

/** Copies can hold their snapshots and snapshots their sources, so it goes round until nothing is left. */
async function removeAll(store: Promised<Store>, prefix: string): Promise<void> {
  const isOurs = (name: string): boolean => name.toLowerCase().startsWith(prefix)
  await eventually("the contract's objects to be deleted", async () => {
    const snapshots = (await store.listSnapshots({})).filter(({ source }) => isOurs(source))
    const definitions = (await store.listDefinitions({})).filter(({ name }) => isOurs(name))
    const groups = (await store.listGroups({})).filter(({ name }) => isOurs(name))
    for (const snapshot of snapshots) await reasonOf(store.deleteSnapshot(snapshotRef(snapshot)))
    for (const { name, id } of definitions) await reasonOf(store.deleteDefinition({ name, id }))
    for (const { name, id } of groups) await reasonOf(store.deleteGroup(name, id))
    return snapshots.length + definitions.length + groups.length === 0
  })
}

export function openWorkbench(subject: StoreUnderTest): Workbench {
  const { store: port, layers = ["STORAGE"], bytes } = subject
  const store = promised(port)
  const prefix = `ct${randomBytes(3).toString("hex")}-`
  let names = 0

  const write = async (definition: Definition, salt: string): Promise<void> => {
    for (const { number } of definition.volumes) {
      await bytes?.write(definition, number, sample(`${definition.id}/${number}${salt}`))
    }
  }

  const bench: Workbench = {
    port,
    store,
    layers,
    name: (hint) => `${prefix}${hint}${++names}`,
    run: (operation) => run(operation, { store: port, timeoutMs: DEADLINE_MS }),
    async finish(operation) {
      const outcome = await bench.run(operation)
      expect(outcome.outcome, `${outcome.code}: ${outcome.message}`).toBe("done")
      return outcome
    },
    async read(name) {
      const definition = await store.getDefinition(name)
      if (definition === undefined) throw new Error(`${name} does not exist.`)
      return definition
    },
    settled: (name, isSettled) =>
      eventually(`${name} to settle`, async () => {
        const definition = await bench.read(name)
        return isSettled(definition) && definition
      }),
    async define(properties = {}, group = DEFAULT_GROUP) {
      const name = bench.name("vol")
      await store.createDefinition({ name, group, layers, properties })
      return bench.read(name)
    },
    async source({ sizes = [8n * MIB], properties } = {}) {
      const { name, id } = await bench.define(properties)
      const volumes = sizes.map((sizeBytes, number) => ({ number, sizeBytes }))
      await store.addVolumes({ name, id }, volumes)
      await store.placeReplicas({ name, id }, { count: 1, nodes: [] })
      await write(await bench.settled(name, isUsable), "")
      return bench.read(name)
    },
    async snapshot(source, properties = {}) {
      const name = bench.name("snap")
      await store.createSnapshot(definitionRef(await bench.read(source.name)), name, properties)
      return eventually(`${name} to be ready`, async () => {
        const snapshot = await store.getSnapshot(source.name, name)
        return snapshot?.state === "ready" && snapshot
      })
    },
    scribble: async ({ name }) => write(await bench.read(name), "/later"),
    async expectCopy(target, source, sizes = source.volumes.map(({ sizeBytes }) => sizeBytes)) {
      const copy = await bench.read(target)
      expect(copy.volumes.map(({ sizeBytes }) => sizeBytes)).toEqual(sizes)
      expect(copy).toSatisfy(isUsable)
      for (const { number } of source.volumes) {
        const found = await bytes?.read(copy, number, SAMPLE_BYTES)
        if (found) expect(hexOf(found), `volume ${number} of ${target}`).toBe(hexOf(sample(`${source.id}/${number}`)))
      }
      return copy
    },
    async close() {
      try {
        await removeAll(store, prefix)
      } finally {
        await subject.close?.()
      }
    }
  }
  return bench
}
