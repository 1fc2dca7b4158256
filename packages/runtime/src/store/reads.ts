import type { Definition, RemovalBlockers } from "@volguard/core"
import { readMarker, UNFINISHED_KEY } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"
import { Store } from "./port.js"

export const readUnfinished = (store: Store): Effect.Effect<readonly Definition[], PortError> =>
  Effect.map(store.listDefinitions({ withProperty: UNFINISHED_KEY }), (definitions) =>
    definitions.filter((definition) => (readMarker(definition)?.stage ?? "finished") !== "finished")
  )

/** The targets whose creation, clone or restore has not finished. */
export const listUnfinished: Effect.Effect<readonly Definition[], PortError, Store> = Effect.flatMap(
  Store,
  readUnfinished
)

export const readBlockers = (store: Store, name: string): Effect.Effect<RemovalBlockers, PortError> =>
  Effect.all({ unfinished: readUnfinished(store), snapshots: store.listSnapshots({ source: name }) })
