import type {
  Definition,
  DefinitionChange,
  DefinitionRef,
  Fill,
  Group,
  ImageImport,
  NewDefinition,
  NewGroup,
  Placement,
  Properties,
  Snapshot,
  SnapshotRef,
  StoreCapabilities,
  StoreNeeds,
  StoreReadiness,
  VolumeSize
} from "@volguard/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ReportBytes } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"

/** A slice of a listing, which is in order of folded name. By default, all of it. */
export interface StorePage {
  readonly offset?: number
  readonly limit?: number
}

/** Narrows a listing of definitions. */
export interface DefinitionQuery extends StorePage {
  /** Only those that have this property, with any value. */
  readonly withProperty?: string
  readonly group?: string
}

/** Narrows a listing of snapshots. */
export interface SnapshotQuery extends StorePage {
  /** Only those of this volume. There are none if it does not exist. */
  readonly source?: string
}

/** Options of {@link Store.createSnapshot}. */
export interface SnapshotOptions {
  readonly reportBytes?: ReportBytes
  /** With conditional writes, the snapshot is taken only while this other definition is as it was read. */
  readonly onlyWhile?: DefinitionRef
}

/**
 * The store port: what the volume operations need of a backend.
 *
 * Names are matched without regard to case. Reads are live, and give `undefined` only for what is known to be absent.
 * A write that takes a ref fails with `NotFound` if the name is gone, and with `Conflict` if its id or version
 * differs. A store without conditional writes reads afresh just before the write to check the id.
 */
export interface Store {
  readonly capabilities: StoreCapabilities

  getDefinition(name: string): Effect.Effect<Definition | undefined, PortError>
  /** For a store that can read a definition's id more cheaply than all of it. */
  getDefinitionId?(name: string): Effect.Effect<string | undefined, PortError>
  listDefinitions(query: DefinitionQuery): Effect.Effect<readonly Definition[], PortError>
  getSnapshot(source: string, name: string): Effect.Effect<Snapshot | undefined, PortError>
  listSnapshots(query: SnapshotQuery): Effect.Effect<readonly Snapshot[], PortError>
  getGroup(name: string): Effect.Effect<Group | undefined, PortError>
  listGroups(page: StorePage): Effect.Effect<readonly Group[], PortError>
  /** Finds out, with no write, whether the store has the nodes, key and tools for a job. */
  getReadiness(needs: StoreNeeds): Effect.Effect<StoreReadiness, PortError>

  /** Of several racing creates one wins, and the rest fail with `AlreadyExists`. `NotFound` if the group is gone. */
  createDefinition(definition: NewDefinition): Effect.Effect<void, PortError>
  updateDefinition(ref: DefinitionRef, change: DefinitionChange): Effect.Effect<void, PortError>
  /** Removes it with its volumes and replicas. `Conflict` if it is in use or has a snapshot. */
  deleteDefinition(ref: DefinitionRef): Effect.Effect<void, PortError>
  /** Defines volumes, not necessarily all at once. `AlreadyExists` if a number is taken. */
  addVolumes(ref: DefinitionRef, volumes: readonly VolumeSize[]): Effect.Effect<void, PortError>
  /**
   * Raises a volume's size and grows its layers and filesystem. The same size carries on with pending growth.
   * It never shrinks: `Conflict` if the volume is already larger.
   */
  resizeVolume(ref: DefinitionRef, volume: VolumeSize): Effect.Effect<void, PortError>
  /** Gives the target the snapshot's bytes and its first replicas. `Conflict` if it already holds data. */
  fillVolumes(fill: Fill, reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /** Adds the replicas that are missing. The first one of a definition without data starts out empty. */
  placeReplicas(ref: DefinitionRef, placement: Placement): Effect.Effect<void, PortError>
  /** Like `fillVolumes`, from a file. `Refused` without the capability `images`. */
  importImage(ref: DefinitionRef, image: ImageImport, reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /** Writes a volume's usable bytes to a new file. `Refused` without the capability `images`, or if it holds others. */
  exportImage(
    ref: DefinitionRef,
    number: number,
    path: string,
    reportBytes?: ReportBytes
  ): Effect.Effect<void, PortError>

  /**
   * Takes a snapshot with its properties, atomically. `AlreadyExists` if the name is taken. It may return while the
   * snapshot is pending, except under `fillCreatesTarget`.
   */
  createSnapshot(
    ref: DefinitionRef,
    name: string,
    properties: Properties,
    options?: SnapshotOptions
  ): Effect.Effect<void, PortError>
  /** `Conflict` if it has dependents. */
  deleteSnapshot(ref: SnapshotRef): Effect.Effect<void, PortError>

  /** `AlreadyExists` if the name is taken. */
  createGroup(group: NewGroup): Effect.Effect<void, PortError>
  /** `Conflict` if it has definitions, or another id. */
  deleteGroup(name: string, id: string): Effect.Effect<void, PortError>
}

/** The Effect service of the store port. */
export const Store: Context.Tag<Store, Store> = Context.GenericTag("volguard/store")
