import { sameName, type StoreCapabilities } from "@volguard/core"
import { foldName, LAYER_KINDS } from "@volguard/core/internal"
import { PortError, Store, type StoreAdmin } from "@volguard/runtime"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { simulatedAdminPort, type SimulatedKey } from "./admin-port.js"
import { storeAdmin, type SimulatedStoreAdmin } from "./admin.js"
import { StoreBackend } from "./backend.js"
import { failure, paged, snapshotKey } from "./state.js"

/** The backend whose capabilities a simulated store has. */
export type StoreFlavour = "local" | "linstor" | "blockstor"

/** Options of {@link simulateStore}. */
export interface SimulatedStoreOptions {
  /** `local` by default. */
  readonly flavour?: StoreFlavour
  /** By default `node-a`, `node-b` and `node-c`. */
  readonly nodes?: readonly string[]
  /** Whether the key of LUKS volumes is at hand. It is by default. */
  readonly hasKey?: boolean
  /** As on ZFS, a snapshot cannot be deleted while a copy of it exists. By default, only on `blockstor`. */
  readonly dependentCopies?: boolean
}

/** A volume store in memory. Each volume holds a text that stands for its bytes. */
export interface SimulatedStore {
  readonly store: Store
  readonly layer: Layer.Layer<Store>
  /** The store admin port, which knows only the first node. */
  readonly storeAdmin: StoreAdmin
  readonly admin: SimulatedStoreAdmin
  /** The names of the port's reading methods that were called, in order. */
  readonly reads: readonly string[]
  /** The names of the port's writing methods that were called, in order, whether or not they succeeded. */
  readonly writes: readonly string[]
}

const capabilitiesOf = (flavour: StoreFlavour): StoreCapabilities => ({
  id: `simulated-${flavour}`,
  layers: flavour === "linstor" ? LAYER_KINDS : ["DRBD", "LUKS", "STORAGE"],
  conditionalWrites: flavour === "local",
  copyOrder: flavour === "blockstor" ? "fillCreatesTarget" : "targetFirst",
  fillCopiesProperties: flavour !== "local",
  copiesNeedSnapshot: flavour === "blockstor",
  finishesRemovals: flavour !== "local",
  images: false
})

const logged =
  (log: string[]) =>
  <A>(method: keyof Store, work: () => A): Effect.Effect<A, PortError> =>
    Effect.suspend(() => {
      log.push(method)
      try {
        return Effect.succeed(work())
      } catch (error) {
        return error instanceof PortError ? Effect.fail(error) : Effect.die(error)
      }
    })

/** Makes a store that folds names and tracks whose bytes each volume holds. Every call completes at once. */
export function simulateStore(options: SimulatedStoreOptions = {}): SimulatedStore {
  const { flavour = "local", nodes = ["node-a", "node-b", "node-c"], hasKey = true } = options
  const { dependentCopies = flavour === "blockstor" } = options
  const capabilities = capabilitiesOf(flavour)
  const backend = new StoreBackend({ capabilities, nodes, dependentCopies })
  const { definitions, snapshots, groups } = backend.state
  const key: SimulatedKey = { passphrase: hasKey ? "simulated" : undefined }
  const reads: string[] = []
  const writes: string[] = []
  const read = logged(reads)
  const write = (method: keyof Store, work: () => unknown) => Effect.asVoid(logged(writes)(method, work))
  const noImages = (): never => {
    throw failure("Refused", "A simulated store has no image files.")
  }
  const store: Store = {
    capabilities,
    getDefinition: (name) => read("getDefinition", () => definitions.get(foldName(name))),
    listDefinitions: ({ withProperty, group, ...page }) =>
      read("listDefinitions", () =>
        paged(
          definitions,
          (found) =>
            (withProperty === undefined || Object.hasOwn(found.properties, withProperty)) &&
            sameName(found.group, group ?? found.group),
          page
        )
      ),
    getSnapshot: (source, name) =>
      read("getSnapshot", () => {
        const found = snapshots.get(snapshotKey(source, name))
        return found && backend.withDependents(found)
      }),
    listSnapshots: ({ source, ...page }) =>
      read("listSnapshots", () =>
        paged(snapshots, (found) => sameName(found.source, source ?? found.source), page).map((found) =>
          backend.withDependents(found)
        )
      ),
    getGroup: (name) => read("getGroup", () => groups.get(foldName(name))),
    listGroups: (page) => read("listGroups", () => paged(groups, () => true, page)),
    getReadiness: () => read("getReadiness", () => ({ nodes, key: key.passphrase ? "available" : "missing" })),
    createDefinition: (definition) => write("createDefinition", () => backend.createDefinition(definition)),
    updateDefinition: (ref, change) => write("updateDefinition", () => backend.updateDefinition(ref, change)),
    deleteDefinition: (ref) => write("deleteDefinition", () => backend.deleteDefinition(ref)),
    addVolumes: (ref, volumes) => write("addVolumes", () => backend.addVolumes(ref, volumes)),
    resizeVolume: (ref, volume) => write("resizeVolume", () => backend.resizeVolume(ref, volume)),
    fillVolumes: (fill) => write("fillVolumes", () => backend.fillVolumes(fill)),
    placeReplicas: (ref, placement) => write("placeReplicas", () => backend.placeReplicas(ref, placement)),
    importImage: () => write("importImage", noImages),
    exportImage: () => write("exportImage", noImages),
    createSnapshot: (ref, name, properties, { onlyWhile } = {}) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) =>
        write("createSnapshot", () => {
          if (onlyWhile && capabilities.conditionalWrites) backend.pinned(onlyWhile)
          backend.createSnapshot(ref, name, properties, now)
        })
      ),
    deleteSnapshot: (ref) => write("deleteSnapshot", () => backend.deleteSnapshot(ref)),
    createGroup: (group) => write("createGroup", () => backend.createGroup(group)),
    deleteGroup: (name, id) => write("deleteGroup", () => backend.deleteGroup(name, id))
  }
  return {
    store,
    layer: Layer.succeed(Store, store),
    storeAdmin: simulatedAdminPort(backend, nodes[0] ?? "", key),
    admin: storeAdmin(backend),
    reads,
    writes
  }
}
