import type { Definition, Group, Snapshot, StoreCapabilities, StoreReadiness } from "../store/model.js"

/** What stands between a definition and its removal. */
export interface RemovalBlockers {
  /** Its snapshots. */
  readonly snapshots: readonly Snapshot[]
  /** The store's unfinished targets, any of which may need it as a source. */
  readonly unfinished: readonly Definition[]
}

/** Live reads of a store, for {@link decideCopy}. A field is left out only when its object is known to be absent. */
export interface CopyObservation {
  readonly capabilities: StoreCapabilities
  /** A UUID that stays the same for one run of the operation, and differs in the next. */
  readonly attempt: string
  /** Read first, before the rest. */
  readonly target?: Definition
  /** The target is not what had its name at this run's first look, and so is never replaced. */
  readonly targetIsNew?: boolean
  readonly source?: Definition
  /** The snapshot to restore or, for a clone, the source's snapshot called {@link internalSnapshotName}. */
  readonly snapshot?: Snapshot
  /** The group that the target is to join. Needed only to start. */
  readonly group?: Group
  /** The source's group. Needed only to start a clone of a source with no recorded stack. */
  readonly sourceGroup?: Group
  /** The group that a prepared target is in. Needed only if that target has no recorded stack. */
  readonly targetGroup?: Group
  /** Needed only to start. */
  readonly readiness?: StoreReadiness
  /** Of the target. Needed only to replace it. */
  readonly blockers?: RemovalBlockers
}
