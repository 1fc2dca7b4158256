import { isFields } from "../json/fields.js"
import { foldName } from "../names/name.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"

/** An object's own properties. Keys are paths such as `Aux/team`, and their case matters. */
export type Properties = Readonly<Record<string, string>>

/** Changes to properties, applied in this order, so that a deletion wins. */
export interface PropertyEdits {
  readonly set?: Properties
  readonly delete?: readonly string[]
  /** Deletes every key below each of these paths. */
  readonly deleteNamespaces?: readonly string[]
}

/** Where volguard keeps its markers. Callers can neither set nor remove what is below it. */
export const MARKER_NAMESPACE = "Aux/volguard"

const MAX_KEY_LENGTH = 255
const MAX_VALUE_LENGTH = 4096
const MAX_EDITS = 1000

const isBelow = (key: string, namespace: string): boolean => key.startsWith(`${namespace}/`)

/** Whether a key is in the marker namespace, in any case. */
export const isMarkerKey = (key: string): boolean => isBelow(`${foldName(key)}/`, foldName(MARKER_NAMESPACE))

const invalid = (problem: string): InvalidInputError =>
  new InvalidInputError(
    "InvalidProperty",
    `${problem}.`,
    `Give up to ${MAX_EDITS} keys such as Aux/team, of up to ${MAX_KEY_LENGTH} characters, ` +
      `with text values of up to ${MAX_VALUE_LENGTH}.`
  )

function parseKey(typed: unknown): string {
  if (typeof typed !== "string") throw invalid("A property key is not text")
  if (typed.length > MAX_KEY_LENGTH) throw invalid(`The property key ${quoted(typed)} is too long`)
  // The backend collapses slashes, so that Aux//volguard would reach a marker.
  const key = typed.split("/").filter(Boolean).join("/")
  if (key === "" || /[\p{Cc}\p{Cs}]/u.test(key)) {
    throw invalid(`The property key ${quoted(typed)} is empty or holds a control character`)
  }
  if (!isMarkerKey(key)) return key
  throw new InvalidInputError(
    "ReservedProperty",
    `The property ${quoted(typed)} is below ${MARKER_NAMESPACE}, where volguard keeps its markers.`,
    "Use a key in another namespace."
  )
}

function parseKeys(keys: unknown = []): string[] {
  if (!Array.isArray(keys) || keys.length > MAX_EDITS) throw invalid("The properties to delete are not a short list")
  return [...new Set(keys.map(parseKey))].sort()
}

function parseEntry([key, value]: [string, unknown]): [string, string] {
  if (typeof value === "string" && value.length <= MAX_VALUE_LENGTH) return [parseKey(key), value]
  throw invalid(`The value of the property ${quoted(key)} is too long or is not text`)
}

/**
 * Checks a caller's edits and puts them in one canonical form.
 *
 * @throws {@link InvalidInputError} for a malformed key or value, or one that would touch a marker.
 */
export function parsePropertyEdits(edits: PropertyEdits = {}): Required<PropertyEdits> {
  if (!isFields(edits) || Object.keys(edits).some((field) => !["set", "delete", "deleteNamespaces"].includes(field))) {
    throw invalid("Property edits take only the fields set, delete and deleteNamespaces")
  }
  const { set = {} } = edits
  if (!isFields(set) || Object.keys(set).length > MAX_EDITS) throw invalid("The properties to set are not a small map")
  const entries = Object.entries(set).map(parseEntry)
  return {
    set: Object.fromEntries(entries.sort(([a], [b]) => Number(a > b) - Number(a < b))),
    delete: parseKeys(edits.delete),
    deleteNamespaces: parseKeys(edits.deleteNamespaces)
  }
}

/** Overrides, deletes, then deletes namespaces. Deleting a namespace, even `Aux`, spares volguard's markers. */
export function applyPropertyEdits(properties: Properties, edits: PropertyEdits): Properties {
  const deleted = new Set(edits.delete)
  const { deleteNamespaces = [] } = edits
  const survives = (key: string): boolean =>
    !deleted.has(key) && (isMarkerKey(key) || !deleteNamespaces.some((namespace) => isBelow(key, namespace)))
  return Object.fromEntries(Object.entries({ ...properties, ...edits.set }).filter(([key]) => survives(key)))
}

/** The properties that a copy inherits, and that a user is shown. */
export const withoutMarkers = (properties: Properties): Properties =>
  Object.fromEntries(Object.entries(properties).filter(([key]) => !isMarkerKey(key)))

/** The value of `key` in the first scope that has it. Pass the definition's, the group's, then the controller's. */
export const lookUpProperty = (key: string, ...scopes: readonly (Properties | undefined)[]): string | undefined =>
  scopes.find((scope) => scope !== undefined && Object.hasOwn(scope, key))?.[key]

/** The keys to set and to delete that turn `from` into `to`. */
export const diffProperties = (from: Properties, to: Properties): { set: Properties; delete: string[] } => ({
  set: Object.fromEntries(Object.entries(to).filter(([key, value]) => lookUpProperty(key, from) !== value)),
  delete: Object.keys(from).filter((key) => !Object.hasOwn(to, key))
})
