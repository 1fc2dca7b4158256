import { kinds } from "../cluster/kinds.js"
import { act, type Act } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { PersistentVolumeClaim } from "../workloads/views.js"
import { patchOf, type ClusterWrite } from "../workloads/writes.js"
import type { ClaimShape } from "./request.js"

/** As an annotation it holds the marker. As a label it is there while the fill is unfinished, for `leftovers`. */
export const FILL_KEY = "volguard/fill"

/** Written together with the claim. */
export type FillMarker = {
  readonly format: 1
  readonly operation: string
  readonly source: { readonly name: string; readonly uid: string }
  readonly target: string
  readonly shape: ClaimShape
  /** The claim's UID, once it was seen filled. A copy of its manifest has another, so is not taken for finished. */
  readonly finishedUid?: string
}

/** One mutation of a claim fill. */
export interface ClaimFillStep {
  readonly _tag: "CreateClaim" | "RecordFinished" | "DeleteClaim" | "RemoveMarker"
  readonly write: ClusterWrite
}

function isMarker(value: unknown): value is FillMarker {
  const { format, operation, source, target, shape } = (value ?? {}) as Partial<FillMarker>
  const texts = [operation, source?.name, source?.uid, target]
  return format === 1 && texts.every((text) => typeof text === "string") && typeof shape === "object" && shape !== null
}

/** `undefined` if the claim has no marker, or only a copy of another claim's. */
export function markerOf({ metadata, spec }: PersistentVolumeClaim): FillMarker | "unreadable" | undefined {
  const text = metadata.annotations?.[FILL_KEY]
  if (text === undefined) return undefined
  try {
    const marker: unknown = JSON.parse(text)
    if (!isMarker(marker)) return "unreadable"
    const own = marker.target === metadata.name && marker.source.name === spec.dataSource?.name
    return own && (marker.finishedUid ?? metadata.uid) === metadata.uid ? marker : undefined
  } catch {
    return "unreadable"
  }
}

const remark = (claim: PersistentVolumeClaim, marker: FillMarker | null): ClusterWrite =>
  patchOf(kinds.PersistentVolumeClaim, claim, {
    metadata: { labels: { [FILL_KEY]: null }, annotations: { [FILL_KEY]: marker && JSON.stringify(marker) } }
  })

export const recordFinished = (claim: PersistentVolumeClaim, marker: FillMarker): Act<ClaimFillStep> =>
  act(
    { _tag: "RecordFinished", write: remark(claim, { ...marker, finishedUid: claim.metadata.uid }) },
    `Record claim ${quoted(claim.metadata.name)} as filled`
  )

export const removeMarker = (claim: PersistentVolumeClaim): Act<ClaimFillStep> =>
  act(
    { _tag: "RemoveMarker", write: remark(claim, null) },
    `Remove the marker from claim ${quoted(claim.metadata.name)}`
  )
