// Copies that are cut short, or that race.
import { volumeStatus, type Definition } from "@volguard/core"
import { isInternalSnapshot } from "@volguard/core/internal"
import { cloneVolume, restoreVolume, run as runEffect, Store, type Operation } from "@volguard/runtime"
import { cleanupStore, listStoreLeftovers } from "@volguard/runtime/internal"
import { call, run } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { crashAfterWrite } from "../explorer/crash-after.js"
import { simulateJournal } from "../journal/simulate.js"
import { DEADLINE_MS, MIB, type Workbench } from "./store-workbench.js"

const MAX_WRITES = 20

/** Runs the operation in a runner that is killed once its `nth` write has landed. Says whether it got that far. */
async function isCutShort({ port }: Workbench, operation: Operation<Store>, nth: number): Promise<boolean> {
  const crash = crashAfterWrite(nth)
  const store = crash.wrap({ port, writes: (method) => !/^(get|list)/.test(method) })
  await crash.run(Effect.provideService(runEffect(operation, { timeoutMs: DEADLINE_MS }), Store, store))
  return crash.happened
}

/** Makes the requests of one kind of copy from `source`, each for a target of the caller's choosing. */
async function copier(bench: Workbench, kind: "clone" | "restore", source: Definition) {
  const snapshot = kind === "restore" ? (await bench.snapshot(source)).name : undefined
  const shape = { source: source.name, size: 12n * MIB, properties: { set: { "Aux/role": "copy" } } }
  return (target: string): Operation<Store> =>
    snapshot === undefined ? cloneVolume({ ...shape, target }) : restoreVolume({ ...shape, snapshot, target })
}

const internalSnapshots = async ({ store }: Workbench, source: Definition): Promise<number> =>
  (await store.listSnapshots({ source: source.name })).filter(isInternalSnapshot).length

export function storeResumeCases(current: () => Workbench): void {
  describe.each(["clone", "restore"] as const)("a %s", (kind) => {
    it("is finished by the same request, whichever write it was cut short after", async () => {
      const bench = current()
      const source = await bench.source({ properties: { "Aux/role": "source" } })
      const copyTo = await copier(bench, kind, source)
      let copies = 0
      for (let isWhole = false; !isWhole;) {
        expect(++copies).toBeLessThan(MAX_WRITES)
        const target = bench.name("copy")
        isWhole = !(await isCutShort(bench, copyTo(target), copies))
        await bench.finish(copyTo(target))
        const copy = await bench.expectCopy(target, source, [12n * MIB])
        expect([volumeStatus(copy), copy.properties["Aux/role"]]).toEqual(["ready", "copy"])
      }
      expect(copies).toBeGreaterThan(4)
      const kept = kind === "clone" && bench.port.capabilities.copiesNeedSnapshot ? copies : 0
      expect(await internalSnapshots(bench, source)).toBe(kept)
    })

    it("gives a contested name to one of two sources", async () => {
      const bench = current()
      const sources = [await bench.source(), await bench.source()]
      const copiers = await Promise.all(sources.map((source) => copier(bench, kind, source)))
      const target = bench.name("copy")
      const outcomes = await Promise.all(copiers.map((copyTo) => bench.run(copyTo(target))))
      expect(outcomes.map(({ outcome, code }) => (outcome === "done" ? outcome : code)).sort()).toEqual([
        "TargetExists",
        "done"
      ])
      for (const [index, source] of sources.entries()) {
        if (outcomes[index]?.outcome === "done") await bench.expectCopy(target, source, [12n * MIB])
      }
    })

    it("ends done for every runner of one request", async () => {
      const bench = current()
      const source = await bench.source()
      const copyTo = await copier(bench, kind, source)
      const target = bench.name("copy")
      const journal = simulateJournal()
      const outcomes = await Promise.all(
        [1, 2, 3].map(() => run(copyTo(target), { store: bench.port, journal, timeoutMs: DEADLINE_MS }))
      )
      expect(outcomes.map(({ outcome, message }) => (outcome === "done" ? outcome : message))).toEqual([
        "done",
        "done",
        "done"
      ])
      await bench.expectCopy(target, source, [12n * MIB])
    })
  })

  it("lists what an abandoned clone leaves, and cleans it up", async () => {
    const bench = current()
    const source = await bench.source()
    const target = bench.name("copy")
    const leftovers = async (): Promise<string[]> =>
      (await call(listStoreLeftovers, { store: bench.port }))
        .map(({ name }) => name)
        .filter((name) => name.endsWith(`/${target}`) || name.includes(`/${source.name}@`))
    const writes = bench.port.capabilities.copyOrder === "targetFirst" ? 2 : 1
    expect(await isCutShort(bench, cloneVolume({ source: source.name, target }), writes)).toBe(true)
    expect(await internalSnapshots(bench, source)).toBe(1)
    const found = await leftovers()
    expect(found).not.toEqual([])
    for (const id of found) await bench.finish(cleanupStore({ id }))
    expect([await leftovers(), await internalSnapshots(bench, source)]).toEqual([[], 0])
    expect(await bench.store.getDefinition(target)).toBeUndefined()
    await bench.expectCopy(source.name, source)
  })
}
