import type { KubeObject, Manifest, ObjectRef } from "../cluster/object.js"
import { type Fields } from "../json/fields.js"
import { fieldOf, shapeOf, without } from "./fields.js"

export const OWNER_KEY = "volguard/owner"
export const SOURCE_KEY = "volguard/source"
export const RECORD_KEY = "volguard/fields"
const RECORD_FORMAT = 1

/** The annotation that proves an object ours. */
export interface OwnerMarker {
  /** The annotation's value. */
  readonly owner: string
  /** The annotation's key: `volguard/owner` by default. */
  readonly key?: string
  /** The identity of where the object is copied from, kept beside the marker as `volguard/source`. */
  readonly source?: string
}

/**
 * Whose an object is. `otherSource` and `unsourced` carry our marker, with another source's identity or none.
 * Only `ours` is ever deleted.
 */
export type Standing = "ours" | "unmarked" | "otherOwner" | "otherSource" | "unsourced"

/** What `volguard/fields` says. A record that cannot be read says nothing, so nothing is removed on its word. */
export interface FieldRecord {
  readonly isNewer?: boolean
  /** The key of the writer's marker, if that is not the usual one. */
  readonly markerKey?: string
  readonly wrote?: unknown
}

export function fieldRecordOf(object: Manifest): FieldRecord {
  const text = object.metadata.annotations?.[RECORD_KEY]
  if (text === undefined) return {}
  try {
    const record: unknown = JSON.parse(text)
    const [format, key] = [fieldOf(record, "v"), fieldOf(record, "key")]
    if (format !== RECORD_FORMAT) return { isNewer: typeof format === "number" && format > RECORD_FORMAT }
    return { wrote: fieldOf(record, "wrote"), ...(typeof key === "string" && { markerKey: key }) }
  } catch {
    return {}
  }
}

/** Who else claims the object: under our key, as an annotation or a label, or under another volguard's key. */
export function rivalOf(object: KubeObject, marker: OwnerMarker, record: FieldRecord): string | undefined {
  const { owner, key = OWNER_KEY } = marker
  const { annotations, labels } = object.metadata
  return [
    ...[fieldOf(annotations, key), fieldOf(labels, key)].filter((claim) => claim !== owner),
    ...[OWNER_KEY, record.markerKey ?? key].filter((other) => other !== key).map((other) => fieldOf(annotations, other))
  ].find((claim): claim is string => typeof claim === "string" && claim !== "")
}

export function standingGiven(object: KubeObject, marker: OwnerMarker, record: FieldRecord): Standing {
  const { annotations } = object.metadata
  if (rivalOf(object, marker, record) !== undefined) return "otherOwner"
  if (!marker.owner || fieldOf(annotations, marker.key ?? OWNER_KEY) !== marker.owner) return "unmarked"
  const source = annotations?.[SOURCE_KEY]
  return source === marker.source ? "ours" : source === undefined ? "unsourced" : "otherSource"
}

/** Says whose an object is, by its marker alone: a name or equal content proves nothing. */
export const standingOf = (object: KubeObject, marker: OwnerMarker): Standing =>
  standingGiven(object, marker, fieldRecordOf(object))

export const markKeysOf = (marker: OwnerMarker): string[] => [
  marker.key ?? OWNER_KEY,
  OWNER_KEY,
  SOURCE_KEY,
  RECORD_KEY
]

const NOT_FIELDS = ["apiVersion", "kind", "status"]
const SERVER_METADATA = [
  ...["name", "namespace", "uid", "resourceVersion", "generation", "managedFields", "selfLink"],
  ...["creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"]
]

/** The fields to write, and last of all the marks. Whatever `wanted` has under their keys is dropped. */
export function markedFields(wanted: Manifest, marker: OwnerMarker): Fields & { readonly metadata: Fields } {
  const { owner, key = OWNER_KEY, source } = marker
  const annotations = without(wanted.metadata.annotations, markKeysOf(marker))
  const labels = without(wanted.metadata.labels, [key])
  const metadata = Object.assign(without(wanted.metadata, SERVER_METADATA), { labels, annotations })
  const fields = Object.assign(without(wanted, NOT_FIELDS), { metadata })
  const record = { v: RECORD_FORMAT, key: key === OWNER_KEY ? undefined : key, wrote: shapeOf(fields) }
  annotations[RECORD_KEY] = JSON.stringify(record)
  if (source !== undefined) annotations[SOURCE_KEY] = source
  annotations[key] = owner
  return fields
}

export const manifestOf = (
  { kind, namespace, name }: ObjectRef,
  fields: Fields & { readonly metadata: Fields }
): Manifest => ({
  apiVersion: kind.apiVersion,
  kind: kind.kind,
  ...fields,
  metadata: { name, ...(namespace !== undefined && { namespace }), ...fields.metadata }
})
