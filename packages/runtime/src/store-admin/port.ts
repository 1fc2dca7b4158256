import type {
  DefinitionRef,
  Group,
  KeyValues,
  NewGroup,
  PassphraseState,
  Properties,
  PropertyEdits,
  StoreNode
} from "@volguard/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"

/**
 * The store admin port: what the LINSTOR server needs of a one-node store beyond the store port.
 *
 * Names are matched without regard to case, and refs are checked as the store port checks them. Each write of
 * properties is atomic, so that edits made side by side are all kept.
 */
export interface StoreAdmin {
  getNode(): Effect.Effect<StoreNode, PortError>

  getControllerProperties(): Effect.Effect<Properties, PortError>
  editControllerProperties(edits: PropertyEdits): Effect.Effect<void, PortError>
  /** In order of folded name. */
  listKeyValues(): Effect.Effect<readonly KeyValues[], PortError>
  getKeyValues(name: string): Effect.Effect<KeyValues | undefined, PortError>
  editKeyValues(name: string, edits: PropertyEdits): Effect.Effect<void, PortError>
  removeKeyValues(name: string): Effect.Effect<void, PortError>

  /** Sets a group's layers and properties. `Conflict` unless its id, layers and properties are still those of `seen`. */
  replaceGroup(seen: Group, next: Omit<NewGroup, "name">): Effect.Effect<void, PortError>
  /** `NotFound` if there is no such volume. */
  editVolumeProperties(ref: DefinitionRef, number: number, edits: PropertyEdits): Effect.Effect<void, PortError>
  /** Removes one volume with its bytes. Snapshots keep theirs. `Conflict` if the definition is in use. */
  removeVolume(ref: DefinitionRef, number: number): Effect.Effect<void, PortError>
  /** Removes the bytes of every volume, and keeps the volumes and the snapshots. `Conflict` if it is in use. */
  removeReplica(ref: DefinitionRef): Effect.Effect<void, PortError>

  getPassphraseState(): Effect.Effect<PassphraseState, PortError>
  /** Chooses the key of LUKS volumes, and unlocks. `AlreadyExists` unless the state is `unset`. */
  createPassphrase(passphrase: string): Effect.Effect<void, PortError>
  /** Unlocks. `NotFound` if the state is `unset`, and `Forbidden` if the passphrase is wrong. */
  enterPassphrase(passphrase: string): Effect.Effect<void, PortError>
}

/** The Effect service of the store admin port. */
export const StoreAdmin: Context.Tag<StoreAdmin, StoreAdmin> = Context.GenericTag("volguard/storeAdmin")
