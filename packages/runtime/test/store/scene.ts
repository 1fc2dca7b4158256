import type { Definition, Outcome, VolumeShape } from "@volguard/core"
import { cloneVolume, restoreVolume, type Operation, type Store } from "@volguard/runtime"
import { plan, step } from "@volguard/runtime/promise"
import { simulateStore, type SimulatedStoreOptions, type SimulatedVolume } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { expect } from "vitest"
import { PortError } from "@volguard/runtime"

export const GI = 1024n ** 3n

export type Kind = "clone" | "restore"

export type CopyOptions = VolumeShape & { source?: string; target?: string; snapshot?: string }

const isWrite = (method: string): boolean => !/^(get|list|capabilities)/.test(method)

/** A store that goes away for good once it has taken `count` writes. */
export function dyingAfter(store: Store, count: number): Store {
  let left = count
  const gone = new PortError({ reason: "Failed", message: "The process died." })
  const entries = Object.entries(store).map(([method, member]: [string, (...args: unknown[]) => unknown]) => [
    method,
    isWrite(method) ? (...args: unknown[]) => (left-- > 0 ? member(...args) : Effect.fail(gone)) : member
  ])
  return Object.fromEntries(entries) as Store
}

/** A simulated store that holds the volume `db` and, where it has data, its snapshot `snap`. */
export function scene(kind: Kind, options: SimulatedStoreOptions = {}, volume: SimulatedVolume = {}) {
  const simulated = simulateStore(options)
  const { store, admin, writes } = simulated
  if (admin.create("db", volume).data === "present") admin.takeSnapshot("db", "snap")
  const copy = ({ snapshot = "snap", ...request }: CopyOptions = {}): Operation<Store> =>
    kind === "clone"
      ? cloneVolume({ source: "db", target: "copy", ...request })
      : restoreVolume({ source: "db", snapshot, target: "copy", ...request })
  const go = (operation: Operation<Store>): Promise<Outcome> => step(operation, { store })
  return {
    ...simulated,
    copy,
    go,
    plan: (operation: Operation<Store>) => plan(operation, { store }),
    async finish(operation: Operation<Store>): Promise<Outcome> {
      const outcome = await go(operation)
      expect(outcome).toMatchObject({ outcome: "done" })
      return outcome
    },
    async interrupt(operation: Operation<Store>, afterWrites: number): Promise<void> {
      expect(await step(operation, { store: dyingAfter(store, afterWrites) })).toMatchObject({ outcome: "failed" })
    },
    /** The answer of an operation that must not even try a write. */
    async withoutWrites(operation: Operation<Store>): Promise<Outcome> {
      const before = writes.length
      const outcome = await go(operation)
      expect(writes.slice(before)).toEqual([])
      return outcome
    },
    target(name = "copy"): Definition {
      const found = admin.definition(name)
      if (found === undefined) throw new Error(`There is no ${name}.`)
      return found
    },
    snapshotNames: (): string[] => admin.snapshots().map(({ name }) => name)
  }
}

export const actionsOf = ({ steps }: Outcome): string[] => steps.map(({ action }) => action)

export const refusal = (code: string, text = "") => ({
  outcome: "refused",
  code,
  message: expect.stringContaining(text) as string
})
