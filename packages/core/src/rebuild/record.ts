import type { LockHolder } from "../locking/workload-lock.js"

/** An object by name and UID. A type, not an interface, as are its neighbours: they must be assignable to `Json`. */
export type RecordedObject = { readonly name: string; readonly uid: string }

/** Whether the machine that held an old volume is still there. Volumes that no one machine holds have no state. */
export type OldVolumeState = "Present" | "NodeNotReady" | "VolumeLost" | "NodeReplaced"

/** What a rebuild's record holds about one of the replica's claims. */
export type RecordedClaim = {
  readonly template: string
  readonly name: string
  /** The labels that its replacement must carry. */
  readonly labels: Readonly<Record<string, string>>
  /** The old claim, unless it was gone already. Never refreshed. */
  readonly uid?: string
  readonly requestedBytes?: string
  /** The old volume. It has no UID if it was gone already. */
  readonly volume?: { readonly name: string; readonly uid?: string }
  /** The machines that the old volume was pinned to, if it was pinned. */
  readonly nodes?: readonly RecordedObject[]
  readonly volumeState?: OldVolumeState
  readonly snapshot?: RecordedObject
  /** The name of the claim that the backup is restored into. */
  readonly temporary?: string
  /** Set once the restore has succeeded. `claimUid` is the temporary claim's. */
  readonly restored?: RecordedObject & { readonly claimUid: string; readonly reclaimPolicy: string }
  /** Claims that the workload made on other volumes during the hand-off, which are replaced too. */
  readonly strayUids?: readonly string[]
  /** The claim that took its place. */
  readonly replacement?: { readonly uid: string; readonly volume: string }
}

/** The journal record of one rebuild, under the key `rebuild/<id>`. */
export type RebuildRecord = {
  readonly format: 1
  readonly id: string
  /** From `committed` on, the guards are not asked again. */
  readonly phase: "started" | "committed" | "finished" | "abandoned"
  /** Keeps the workload's lock in force. Gone once the rebuild has ended. */
  readonly lockToken?: string
  /** Set once the lock was given up because a guard objected. */
  readonly yielded?: boolean
  /** The value of the `volguard/rebuild` label on everything that this rebuild makes or holds. */
  readonly mark: string
  /** Epoch milliseconds, as are the other times. */
  readonly startedAt: number
  readonly committedAt?: number
  readonly nodeMissingSince?: number
  readonly workload: { readonly kind: string; readonly name: string }
  readonly pod: { readonly name: string; readonly uid?: string }
  readonly node?: RecordedObject & { readonly hostname: string }
  readonly claims: readonly RecordedClaim[]
  /** The name of the restore pod or the no-op pod. Set exactly when there is a backup. */
  readonly helperPod?: string
  readonly restorePodFingerprint?: string
  /** Pods that were deleted because they were stuck without a claim, or out of reach of a restored volume. */
  readonly stuckPodUids?: readonly string[]
  /** The workload's resourceVersion that the last nudge names. Until that has passed, the nudge may still land. */
  readonly nudgeVersion?: string
}

export const REBUILD_KEY_PREFIX = "rebuild/"

export const rebuildKeyOf = (id: string): string => `${REBUILD_KEY_PREFIX}${id}`

export const REBUILD_LABEL = "volguard/rebuild"
export const REBUILD_ID_ANNOTATION = "volguard/rebuild-id"

export const hasRebuildEnded = ({ phase }: RebuildRecord): boolean => phase === "finished" || phase === "abandoned"

export const hasBackup = (record: RebuildRecord): boolean => record.helperPod !== undefined

export const isRestored = (record: RebuildRecord): boolean => record.claims.every((claim) => claim.restored)

/** Whether the record gives leave to delete the claim of this UID. */
export const isCondemned = (recorded: RecordedClaim, uid: string | undefined): boolean =>
  uid !== undefined && (recorded.uid === uid || recorded.strayUids?.includes(uid) === true)

export const holderOf = ({ id, lockToken = "" }: RebuildRecord): LockHolder => ({
  operation: "rebuild",
  id,
  recordKey: rebuildKeyOf(id),
  token: lockToken
})
