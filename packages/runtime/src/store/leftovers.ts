import { act, done, parseName, type Done, type Leftover } from "@volguard/core"
import {
  decideSnapshotDeletion,
  decideVolumeDeletion,
  nameLockKey,
  nameLockLeftover,
  nameLockPrefix,
  quoted,
  snapshotLeftover,
  storeLeftovers,
  volumeLeftover
} from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { defineOperation, validated } from "../loop/define.js"
import { fromPass, type Operation } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { defineStoreOperation } from "./define.js"
import { observeSnapshotDeletion, observeVolumeDeletion } from "./deletion.js"
import { lockingJournal } from "./name-lock.js"
import { Store } from "./port.js"

/** Unfinished targets, stray snapshots, half-done removals and dead runners' locks. */
export const listStoreLeftovers: Effect.Effect<Leftover[], PortError, Store> = Effect.gen(function* () {
  const store = yield* Store
  const { id } = store.capabilities
  // Snapshots first: a clone that starts between the two reads then shows no snapshot, rather than no target.
  const snapshots = yield* store.listSnapshots({})
  const definitions = yield* store.listDefinitions({})
  const journal = yield* lockingJournal
  const locks = journal ? yield* journal.list(nameLockPrefix(id)) : []
  const now = yield* Clock.currentTimeMillis
  return [...storeLeftovers(definitions, snapshots), ...locks.flatMap((lock) => nameLockLeftover(id, lock, now) ?? [])]
})

const nothingToClean = (id: string): Done => done("NothingToClean", `There is no leftover ${quoted(id)}.`)
const cleaned = (id: string): Done => done("Cleaned", `The leftover ${quoted(id)} is gone.`)

const cleanupVolume = (id: string, name: string): Operation<Store> =>
  defineStoreOperation({
    name: "cleanup",
    lock: parseName("volume", name),
    observe: (store, call) => observeVolumeDeletion(store, call, name),
    decide: (observed) => {
      const { found, firstId, internalSnapshot } = observed
      if (found ? !volumeLeftover(found) : !firstId && !internalSnapshot) return nothingToClean(id)
      const decision = decideVolumeDeletion({ name }, observed)
      return decision._tag === "Done" ? cleaned(id) : decision
    }
  })

function cleanupSnapshot(id: string, source: string, name: string): Operation<Store> {
  const request = { source: parseName("volume", source), name: parseName("snapshot", name) }
  return defineStoreOperation({
    name: "cleanup",
    lock: source,
    observe: (store, call) => observeSnapshotDeletion(store, call, request),
    decide: (observed) => {
      const { found, firstId, clone } = observed
      if (found ? !snapshotLeftover(found, clone) : !firstId) return nothingToClean(id)
      const decision = decideSnapshotDeletion(request, observed)
      return decision._tag === "Done" ? cleaned(id) : decision
    }
  })
}

const cleanupLock = (id: string, name: string): Operation<Store> =>
  defineOperation({
    name: "cleanup",
    observe: Effect.gen(function* () {
      const storeId = (yield* Store).capabilities.id
      const journal = yield* lockingJournal
      return { storeId, record: journal && (yield* journal.get(nameLockKey(storeId, name))) }
    }),
    decide: ({ storeId, record }, { now }) =>
      record && nameLockLeftover(storeId, record, now)
        ? act({ _tag: "RemoveLock", record }, `Remove the lock on ${quoted(name)}`)
        : nothingToClean(id),
    perform: ({ record }) =>
      Effect.flatMap(lockingJournal, (journal) => journal?.remove(record.key, record.version) ?? Effect.void)
  })

/** Removes one of {@link listStoreLeftovers}. Whatever has finished in the meantime is left alone. */
export const cleanupStore = ({ id }: { readonly id: string }): Operation<Store> =>
  validated("cleanup", () => {
    const [, kind, name = "", snapshot] = /^(volume|snapshot|store-lock)\/([^@]{1,64})(?:@(.{1,64}))?$/.exec(id) ?? []
    if (kind === "snapshot" && snapshot !== undefined) return cleanupSnapshot(id, name, snapshot)
    if (kind === "volume" && snapshot === undefined) return cleanupVolume(id, name)
    if (kind === "store-lock" && snapshot === undefined) return cleanupLock(id, name)
    return fromPass("cleanup", () => Effect.succeed({ verdict: nothingToClean(id) }))
  })
