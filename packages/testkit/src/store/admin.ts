import {
  parseSize,
  sameLayers,
  type Definition,
  type LayerStack,
  type Properties,
  type Size,
  type Snapshot
} from "@volguard/core"
import { DEFAULT_GROUP, foldName } from "@volguard/core/internal"
import type { StoreBackend } from "./backend.js"
import { paged, snapshotKey } from "./state.js"

/** A volume for {@link SimulatedStoreAdmin.create} to make. */
export interface SimulatedVolume {
  /** One for each volume. By default one of 1Gi. */
  readonly sizes?: readonly Size[]
  /** `STORAGE` by default. `null` records none. */
  readonly layers?: LayerStack | null
  readonly group?: string
  readonly properties?: Properties
  /** One by default. With none, it holds no data. */
  readonly replicas?: number
  /** Stands for the bytes of each volume. By default `data of NAME/NUMBER`. */
  readonly contents?: readonly string[]
}

/** Someone else's direct access to a simulated store: for setting a scene, for rivals and for invariants. */
export interface SimulatedStoreAdmin {
  /** Makes a volume with no marker. */
  create(name: string, volume?: SimulatedVolume): Definition
  createGroup(name: string, layers?: LayerStack): void
  /** Takes a snapshot with no marker. */
  takeSnapshot(source: string, name: string): Snapshot
  write(name: string, text: string, number?: number): void
  /** What each volume reads as, through its layers. A volume that was never written gives `""`. */
  read(name: string): string[]
  /** Changes anything at all, such as sizes, flags or replicas. */
  edit(name: string, change: Partial<Definition>): void
  editSnapshot(source: string, name: string, change: Partial<Snapshot>): void
  /** Removes a volume with all its snapshots, whatever needs them. */
  erase(name: string): void
  eraseSnapshot(source: string, name: string): void
  definition(name: string): Definition | undefined
  definitions(): Definition[]
  snapshots(): Snapshot[]
}

export function storeAdmin(backend: StoreBackend): SimulatedStoreAdmin {
  const { state } = backend
  const admin: SimulatedStoreAdmin = {
    create(name, volume = {}) {
      const { sizes = ["1Gi"], layers = ["STORAGE"], group = DEFAULT_GROUP, properties = {}, contents } = volume
      const { replicas = sizes.length === 0 ? 0 : 1 } = volume
      const ref = { name, id: backend.createDefinition({ name, group, properties, layers: layers ?? undefined }).id }
      backend.addVolumes(
        ref,
        sizes.map((size, number) => ({ number, sizeBytes: parseSize(size) }))
      )
      backend.placeReplicas(ref, { count: replicas, nodes: [] })
      if (layers === null) admin.edit(name, { layers: undefined })
      if (replicas > 0) sizes.forEach((_, at) => admin.write(name, contents?.[at] ?? `data of ${name}/${at}`, at))
      return state.definition(name)
    },
    createGroup: (name, layers) => backend.createGroup({ name, layers, properties: {} }),
    takeSnapshot: (source, name) => backend.createSnapshot(state.definition(source), name, {}, 0),
    write(name, text, number = 0) {
      const definition = state.definition(name)
      const contents = new Map(state.contents.get(definition.id))
      state.contents.set(definition.id, contents.set(number, { text, layers: backend.layersOf(definition) }))
    },
    read(name) {
      const definition = state.definition(name)
      return definition.volumes.map(({ number }) => {
        const content = state.contents.get(definition.id)?.get(number)
        if (content === undefined) return ""
        return sameLayers(content.layers, backend.layersOf(definition)) ? content.text : "(unreadable)"
      })
    },
    edit: (name, change) => state.save({ ...state.definition(name), ...change }),
    editSnapshot: (source, name, change) =>
      void state.snapshots.set(snapshotKey(source, name), { ...state.snapshot(source, name), ...change }),
    erase(name) {
      for (const snapshot of admin.snapshots()) {
        if (foldName(snapshot.source) === foldName(name)) admin.eraseSnapshot(name, snapshot.name)
      }
      state.definitions.delete(foldName(name))
    },
    eraseSnapshot: (source, name) => void state.snapshots.delete(snapshotKey(source, name)),
    definition: (name) => state.definitions.get(foldName(name)),
    definitions: () => paged(state.definitions, () => true, {}),
    snapshots: () => paged(state.snapshots, () => true, {})
  }
  return admin
}
