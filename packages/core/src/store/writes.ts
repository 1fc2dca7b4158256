import type { LayerStack } from "../layers/stack.js"
import type { Properties } from "../properties/properties.js"
import type { Definition, Snapshot, SnapshotName, VolumeSize } from "./model.js"

/** Ties a write to the read that justified it. */
export interface DefinitionRef {
  readonly name: string
  readonly id: string
  /** If given, the write also needs the definition to be unchanged. */
  readonly version?: string
}

/** One snapshot, and never a later one of the same name. */
export interface SnapshotRef extends SnapshotName {
  readonly id: string
}

/** A definition with no volumes yet. Its properties, and so its marker, are written atomically with it. */
export interface NewDefinition {
  readonly name: string
  readonly group: string
  readonly layers?: LayerStack
  readonly properties: Properties
}

/** One atomic change to a definition. Keys are exact: namespaces are already resolved. */
export interface DefinitionChange {
  readonly set?: Properties
  readonly delete?: readonly string[]
  readonly group?: string
  /** Only for a definition that holds no data. */
  readonly layers?: LayerStack
}

/** Puts a snapshot's bytes into a definition. */
export interface Fill {
  readonly snapshot: SnapshotRef
  /**
   * Has the snapshot's volumes and no data. Under `fillCreatesTarget` it is only a name and does not exist, unless an
   * earlier fill stopped halfway.
   */
  readonly target: DefinitionRef | { readonly name: string }
  /** Where to put it: some of the snapshot's nodes, at least one. */
  readonly nodes: readonly string[]
  /** Nothing else will read the snapshot, so the store may hand its bytes over instead of copying them. */
  readonly consume: boolean
}

/** The replicas that a definition should have in all. Repeating it adds none. */
export interface Placement {
  readonly count: number
  /** These must be among them. */
  readonly nodes: readonly string[]
  readonly pool?: string
  /** Made on volumes that are new. */
  readonly filesystem?: string
}

/** Fills volume 0 of a definition from an image file. */
export interface ImageImport {
  readonly path: string
  /** From {@link StoreReadiness.image}. The import fails if the file has changed. */
  readonly id: string
  readonly pool?: string
}

/** A group to be created. */
export interface NewGroup {
  readonly name: string
  readonly layers?: LayerStack
  readonly properties: Properties
}

/** One write to a store. Each matches the store port's method of the same name. */
export type StoreStep =
  | { readonly _tag: "CreateDefinition"; readonly definition: NewDefinition }
  | { readonly _tag: "UpdateDefinition"; readonly ref: DefinitionRef; readonly change: DefinitionChange }
  | { readonly _tag: "DeleteDefinition"; readonly ref: DefinitionRef }
  | { readonly _tag: "AddVolumes"; readonly ref: DefinitionRef; readonly volumes: readonly VolumeSize[] }
  | { readonly _tag: "ResizeVolume"; readonly ref: DefinitionRef; readonly volume: VolumeSize }
  | { readonly _tag: "FillVolumes"; readonly fill: Fill }
  | { readonly _tag: "PlaceReplicas"; readonly ref: DefinitionRef; readonly placement: Placement }
  | { readonly _tag: "ImportImage"; readonly ref: DefinitionRef; readonly image: ImageImport }
  | { readonly _tag: "ExportImage"; readonly ref: DefinitionRef; readonly number: number; readonly path: string }
  | {
      readonly _tag: "CreateSnapshot"
      readonly ref: DefinitionRef
      readonly name: string
      readonly properties: Properties
      /** A clone's target, as it was when it was seen to need the snapshot. */
      readonly onlyWhile?: DefinitionRef
    }
  | { readonly _tag: "DeleteSnapshot"; readonly ref: SnapshotRef }
  | { readonly _tag: "CreateGroup"; readonly group: NewGroup }
  | { readonly _tag: "DeleteGroup"; readonly name: string; readonly id: string }

/** Pins a definition as it was read. */
export const definitionRef = ({ name, id, version }: Definition): DefinitionRef => ({
  name,
  id,
  ...(version !== undefined && { version })
})

/** Pins a snapshot's identity. */
export const snapshotRef = ({ source, name, id }: Snapshot): SnapshotRef => ({ source, name, id })
