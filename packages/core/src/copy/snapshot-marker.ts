import { foldName } from "../names/name.js"
import { lookUpProperty, MARKER_NAMESPACE, type Properties } from "../properties/properties.js"
import type { Snapshot } from "../store/model.js"
import { digest } from "./digest.js"
import { isFields } from "../json/fields.js"
import { decodeStored, encodeStored, isAbsentOr, isText } from "./stored.js"

/** Our claim on a snapshot, written atomically with it. */
export interface SnapshotMarker {
  /** The call that took it. A call retakes another's failed snapshot and never its own, which could go on for ever. */
  readonly attempt: string
  /** Set on a clone's internal snapshot: its target, and the id of that target's marker. */
  readonly clone?: { readonly target: string; readonly markerId: string }
  /** A digest of the properties that the caller asked for. */
  readonly properties?: string
}

const KEY = `${MARKER_NAMESPACE}/snapshot`

const isClone = (value: unknown): boolean => isFields(value) && isText(value.target) && isText(value.markerId)

export function readSnapshotMarker(snapshot: Snapshot): SnapshotMarker | undefined {
  const fields = decodeStored(lookUpProperty(KEY, snapshot.properties) ?? "")
  const valid =
    fields && isText(fields.attempt) && isAbsentOr(fields.clone, isClone) && isAbsentOr(fields.properties, isText)
  return valid ? (fields as unknown as SnapshotMarker) : undefined
}

export const hasUnreadableSnapshotMarker = (snapshot: Snapshot): boolean =>
  Object.hasOwn(snapshot.properties, KEY) && readSnapshotMarker(snapshot) === undefined

export const snapshotMarkerProperties = (marker: SnapshotMarker): Properties => ({ [KEY]: encodeStored(marker) })

/** The name of the snapshot that every try at a clone to `target` goes through. It is valid on every backend. */
export function internalSnapshotName(target: string): string {
  const readable = target.toLowerCase().replaceAll("_", "-").slice(0, 24)
  return `clone-${readable}-${digest(foldName(target)).slice(0, 12)}`
}

/** Whether a clone took this snapshot for its own use. */
export const isInternalSnapshot = (snapshot: Snapshot): boolean => readSnapshotMarker(snapshot)?.clone !== undefined
