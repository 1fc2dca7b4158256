import type { Properties, PropertyEdits } from "../properties/properties.js"
import type { Group, VolumeSize } from "../store/model.js"
import type { DefinitionRef, NewGroup, StoreStep } from "../store/writes.js"

/** One write to a store, through its store port or its admin port. */
export type AdminStep =
  | StoreStep
  | { readonly _tag: "ReplaceGroup"; readonly seen: Group; readonly next: Omit<NewGroup, "name"> }
  | {
      readonly _tag: "EditVolumeProperties"
      readonly ref: DefinitionRef
      readonly number: number
      readonly edits: PropertyEdits
    }
  | { readonly _tag: "AddVolume"; readonly ref: DefinitionRef; readonly volume: VolumeSize; readonly set: Properties }
  | { readonly _tag: "RemoveVolume"; readonly ref: DefinitionRef; readonly number: number }
  | { readonly _tag: "RemoveReplica"; readonly ref: DefinitionRef }
