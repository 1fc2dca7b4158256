import type { CreateSnapshotRequest } from "@volguard/core"
import { decideSnapshot, parseSnapshotRequest } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import { defineStoreOperation } from "./define.js"
import type { Store } from "./port.js"

/** Takes a snapshot of all of a volume. A repeat answers done with the snapshot as first taken, and takes no other. */
export const createSnapshot = (request: CreateSnapshotRequest): Operation<Store> =>
  validated("snapshot", () => {
    const checked = parseSnapshotRequest(request)
    return defineStoreOperation({
      name: "snapshot",
      lock: checked.source,
      observe: (store, { attempt }) =>
        Effect.gen(function* () {
          const snapshot = yield* store.getSnapshot(checked.source, checked.name)
          const source = snapshot ? undefined : yield* store.getDefinition(checked.source)
          return { capabilities: store.capabilities, attempt, snapshot, source }
        }),
      decide: (observed) => decideSnapshot(checked, observed)
    })
  })
