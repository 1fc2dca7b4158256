import { hostname } from "node:os"
import { resolve } from "node:path"
import { InvalidInputError, parseName } from "@volguard/core"
import { parseText } from "@volguard/core/internal"
import { BlockDevices, Journal, Store, StoreAdmin, type DeviceKey } from "@volguard/runtime"
import { deviceManager } from "@volguard/runtime/internal"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { localAdmin } from "./admin/index.js"
import { openCatalog } from "./catalog/catalog.js"
import type { LocalContext } from "./context.js"
import { catalogJournal } from "./journal.js"
import { catalogStore } from "./store.js"

/** Options of {@link localStoreLayer}. */
export interface LocalStoreLayerOptions {
  /** Holds the catalog. It is created by the first write. */
  readonly directory: string
  /** The key of LUKS volumes. It is never stored. */
  readonly key?: DeviceKey
  /** What the store's one node is called. By default the host's name. */
  readonly node?: string
}

/** Options of {@link openLocalStore}. */
export interface LocalStoreOptions extends LocalStoreLayerOptions {
  /**
   * Holds the bytes. The caller closes it. To share a store with the command line, open it on the folder `volumes`
   * inside `directory`.
   */
  readonly devices: BlockDevices
}

/** The embedded store. Several processes on one machine can have the same directory open. */
export interface LocalStore extends Store {
  /** The journal port, in the same catalog. */
  readonly journal: Journal
  /** The store admin port, which the LINSTOR server needs. */
  readonly admin: StoreAdmin
  close(): Promise<void>
}

const contexts = new WeakMap<Store, LocalContext>()

/** The insides of a store that {@link openLocalStore} gave. Any other store gives nothing. */
export const localContextOf = (store: Store): LocalContext | undefined => contexts.get(store)

function defaultNode(): string {
  try {
    return parseName("node", hostname())
  } catch (error) {
    if (error instanceof InvalidInputError) return "localhost"
    throw error
  }
}

/**
 * Opens the embedded store. It touches no file until it is first used.
 *
 * @throws `InvalidInputError` for a malformed directory or node name.
 */
export function openLocalStore(options: LocalStoreOptions): LocalStore {
  const { devices, key } = options
  const directory = resolve(parseText("store's directory", options.directory))
  const node = options.node === undefined ? defaultNode() : parseName("node", options.node)
  const catalog = openCatalog(directory)
  const journal = catalogJournal(catalog)
  const context: LocalContext = { directory, node, catalog, devices, manager: deviceManager(devices, journal), key }
  const store = {
    ...catalogStore(context),
    journal,
    admin: localAdmin(context),
    close: () => Promise.resolve(catalog.close())
  }
  contexts.set(store, context)
  return store
}

/** The embedded store, its journal and its admin port as Effect services, over the block devices service. */
export const localStoreLayer = (
  options: LocalStoreLayerOptions
): Layer.Layer<Store | Journal | StoreAdmin, InvalidInputError, BlockDevices> =>
  Layer.scopedContext(
    Effect.gen(function* () {
      const devices = yield* BlockDevices
      const open = Effect.catchAllDefect(
        Effect.sync(() => openLocalStore({ ...options, devices })),
        (error) => (error instanceof InvalidInputError ? Effect.fail(error) : Effect.die(error))
      )
      const store = yield* Effect.acquireRelease(open, (opened) => Effect.promise(() => opened.close()))
      return Context.make(Store, store).pipe(Context.add(Journal, store.journal), Context.add(StoreAdmin, store.admin))
    })
  )
