import type { Kind, KubeObject } from "@volguard/core"
import { isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from "@volguard/core/internal"
import { badRequest, invalid } from "./api-error.js"
import { isFields, type Fields } from "./json.js"

const MAX_ANNOTATION_BYTES = 256 * 1024

const isText = (value: unknown): boolean => typeof value === "string"
const isTextMap = (value: unknown): boolean => isFields(value) && Object.values(value).every(isText)
const isOwner = (value: unknown): boolean => isFields(value) && [value.apiVersion, value.kind, value.name, value.uid].every(isText)

const FIELD_TYPES: Readonly<Record<string, (value: unknown) => boolean>> = {
  name: isText,
  uid: isText,
  labels: isTextMap,
  annotations: isTextMap,
  finalizers: (value) => Array.isArray(value) && value.every(isText),
  ownerReferences: (value) => Array.isArray(value) && value.every(isOwner)
}

/** What the real server would fail to decode. */
export function checkMetadataTypes(metadata: Fields): void {
  for (const field in FIELD_TYPES) {
    const value = metadata[field]
    if (value !== undefined && !FIELD_TYPES[field]?.(value)) throw badRequest(`metadata.${field} has the wrong type`)
  }
}

/** What the API server demands of every object's metadata. */
export function validateMetadata(kind: Kind, { metadata }: KubeObject, previous: KubeObject | undefined): void {
  const { name, labels = {}, annotations = {}, finalizers = [], ownerReferences = [] } = metadata
  const check = (holds: boolean, field: string, cause: string): void => {
    if (!holds) throw invalid(kind, name, [`metadata.${field}`], cause)
  }
  check(kind.kind === "Namespace" ? isDnsLabel(name) : isDnsSubdomain(name), "name", "must be an RFC 1123 name")
  for (const [key, value] of Object.entries(labels)) {
    check(isQualifiedName(key) && isLabelValue(value), "labels", `Invalid value: ${key}=${value}`)
  }
  let bytes = 0
  for (const [key, value] of Object.entries(annotations)) {
    check(isQualifiedName(key.toLowerCase()), "annotations", `Invalid value: ${key}`)
    bytes += key.length + Buffer.byteLength(value)
  }
  check(bytes <= MAX_ANNOTATION_BYTES, "annotations", `may not be more than ${MAX_ANNOTATION_BYTES} bytes`)
  check(ownerReferences.filter((owner) => owner.controller).length <= 1, "ownerReferences", "only one controller")
  if (previous?.metadata.deletionTimestamp !== undefined) {
    const known = finalizers.every((finalizer) => previous.metadata.finalizers?.includes(finalizer))
    check(known, "finalizers", "no new finalizers can be added if the object is being deleted")
  }
}
