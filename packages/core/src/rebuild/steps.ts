import type { LockStep } from "../locking/workload-lock.js"
import { act, type Act, type Decision } from "../outcome/decision.js"
import type { ClusterWrite } from "../workloads/writes.js"
import type { StoredRebuild } from "./observation.js"
import type { RebuildRecord } from "./record.js"

/** Writes a rebuild's record: a create if there is no `version`, else a compare-and-set. */
export interface RebuildRecordStep {
  readonly _tag:
    | "RecordIntent"
    | "RecordNodeMissing"
    | "RecordYield"
    | "RecordRestored"
    | "RecordCommit"
    | "RecordStrayClaim"
    | "RecordStuckPod"
    | "RecordNudge"
    | "RecordFinished"
    | "RecordAbandoned"
  readonly record: RebuildRecord
  readonly version?: string
  /** A later write for the API server to vet first, in a dry run. */
  readonly vet?: ClusterWrite
}

/** A rebuild's write to anything but the journal. */
export interface RebuildClusterStep {
  readonly _tag:
    | "CreateTemporaryClaim"
    | "CreateHelperPod"
    | "RetainVolume"
    | "DeleteTemporaryClaim"
    | "DeleteHelperPod"
    | "ReserveVolume"
    | "UnreserveVolume"
    | "PlaceReplica"
    | "DeleteClaim"
    | "DeletePod"
    | "ForceDeletePod"
    | "NudgeWorkload"
    | "FenceNudge"
    | "ClearNudge"
    | "RestoreReclaimPolicy"
  readonly write: ClusterWrite
}

/** One mutation of a rebuild. */
export type RebuildStep = LockStep | RebuildRecordStep | RebuildClusterStep

/** A part of the decision gives `undefined` when it has nothing left to do. */
export type Next = Decision<RebuildStep> | undefined

export const amend = (
  _tag: RebuildRecordStep["_tag"],
  { record, version }: StoredRebuild,
  changes: Partial<RebuildRecord>,
  description: string
): Act<RebuildStep> => act({ _tag, record: { ...record, ...changes }, version }, description)

export const send = (_tag: RebuildClusterStep["_tag"], write: ClusterWrite, description: string): Act<RebuildStep> =>
  act({ _tag, write }, description)

/** The first answer that `ask` gives. */
export function firstOf<Item, Answer>(
  items: readonly Item[],
  ask: (item: Item) => Answer | undefined
): Answer | undefined {
  for (const item of items) {
    const answer = ask(item)
    if (answer !== undefined) return answer
  }
  return undefined
}
