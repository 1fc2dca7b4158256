import type { Live } from "../cluster/object.js"
import { quoted } from "../outcome/invalid-input.js"
import { classNameOf } from "../workloads/claims.js"
import type { PersistentVolume, PersistentVolumeClaim, StorageClass, VolumeSnapshot } from "../workloads/views.js"
import type { ClaimFill } from "./request.js"

/** What a claim fill reads before each decision. Once the fill has finished, the target and the source suffice. */
export interface ClaimFillObservation {
  /** Read first. */
  readonly target?: Live<PersistentVolumeClaim>
  /** The volume that the target is bound to. */
  readonly volume?: Live<PersistentVolume>
  /** The source of a restore. */
  readonly snapshot?: Live<VolumeSnapshot>
  /** The source of a clone; for a restore, the claim that the snapshot was taken of, if it is still there. */
  readonly sourceClaim?: Live<PersistentVolumeClaim>
  /** At least the classes of the source claim and the target, or all of them if the target is to get the default. */
  readonly classes: readonly Live<StorageClass>[]
}

export const sourceOf = (
  { operation }: ClaimFill,
  observed: ClaimFillObservation
): PersistentVolumeClaim | VolumeSnapshot | undefined =>
  operation === "clone" ? observed.sourceClaim : observed.snapshot

export const describeSource = (operation: string, name: string): string =>
  `${operation === "clone" ? "claim" : "VolumeSnapshot"} ${quoted(name)}`

/** `undefined` stands for the default class. */
export function fillClassName(fill: ClaimFill, observed: Omit<ClaimFillObservation, "classes">): string | undefined {
  const { target, sourceClaim } = observed
  return target ? classNameOf(target) : (fill.shape.storageClass ?? (sourceClaim && classNameOf(sourceClaim)))
}
