import { LAYER_KINDS, type LayerStack } from "../layers/stack.js"
import { sameName } from "../names/name.js"
import { MARKER_NAMESPACE, type Properties } from "../properties/properties.js"
import type { Definition } from "../store/model.js"
import { isFields } from "../json/fields.js"
import { decodeStored, encodeStored, isAbsentOr, isListOf, isText } from "./stored.js"

/** What a target is to be like, with every default filled in. */
export interface Shape {
  readonly group: string
  readonly layers: LayerStack
  /** Decimal bytes. Absent if the source's sizes are kept. */
  readonly size?: string
  readonly replicas: number
  readonly nodes: readonly string[]
  /** A digest of the caller's edits, which can be far longer than a property may be. */
  readonly properties: string
  readonly filesystem?: string
  readonly pool?: string
}

/** What a request that names nothing would have got when the operation began. */
export type ShapeDefaults = Pick<Shape, "group" | "layers" | "size" | "replicas">

const OPERATIONS = ["clone", "restore", "create"] as const
const STAGES = ["started", "copied", "finished", "removing"] as const

/** Our claim on a definition, written atomically with it. */
export interface Marker {
  /** Part of the property's key, so that no marker inherited from a source can overwrite this one. */
  readonly id: string
  readonly operation: (typeof OPERATIONS)[number]
  readonly stage: (typeof STAGES)[number]
  readonly target: string
  /** Known from the second write on. It tells a definition's own marker from one that it inherited. */
  readonly targetId?: string
  /** `id` is that of the cloned definition, the restored snapshot or the imported image. */
  readonly source?: { readonly name: string; readonly id: string; readonly snapshot?: string }
  readonly shape: Shape
  readonly defaults: ShapeDefaults
  /** Set when there are no bytes to copy: the source had no volumes, or had never been placed. */
  readonly hollow?: "noVolumes" | "unplaced"
  /** The caller made the definition, so it is not ours to replace. */
  readonly prepared?: boolean
  /** It began as a request to the REST server, which may therefore give it up. */
  readonly served?: boolean
  /** Epoch milliseconds. */
  readonly startedAt: number
}

type Marked = Pick<Definition, "name" | "id" | "properties">

const KEY_PREFIX = `${MARKER_NAMESPACE}/made/`

/** Present until the operation finishes, so that a store can list unfinished targets without reading the rest. */
export const UNFINISHED_KEY = `${MARKER_NAMESPACE}/unfinished`

const isDefaults = (value: unknown): boolean =>
  isFields(value) &&
  isText(value.group) &&
  isListOf(value.layers, (layer) => LAYER_KINDS.some((kind) => kind === layer)) &&
  isAbsentOr(value.size, (size) => isText(size) && /^\d{1,19}$/.test(size)) &&
  Number.isSafeInteger(value.replicas)

const isShape = (value: unknown): boolean =>
  isFields(value) &&
  isDefaults(value) &&
  isListOf(value.nodes, isText) &&
  isText(value.properties) &&
  isAbsentOr(value.filesystem, isText) &&
  isAbsentOr(value.pool, isText)

const isSource = (value: unknown): boolean =>
  isFields(value) && isText(value.name) && isText(value.id) && isAbsentOr(value.snapshot, isText)

function decodeMarker(key: string, text: string): Marker | undefined {
  const fields = decodeStored(text)
  const valid =
    fields !== undefined &&
    OPERATIONS.some((operation) => operation === fields.operation) &&
    STAGES.some((stage) => stage === fields.stage) &&
    isText(fields.target) &&
    isAbsentOr(fields.targetId, isText) &&
    (fields.operation === "create" ? isAbsentOr(fields.source, isSource) : isSource(fields.source)) &&
    isShape(fields.shape) &&
    isDefaults(fields.defaults) &&
    isAbsentOr(fields.hollow, (hollow) => hollow === "noVolumes" || hollow === "unplaced") &&
    [fields.prepared, fields.served].every((flag) => flag === undefined || typeof flag === "boolean") &&
    typeof fields.startedAt === "number" &&
    !Number.isNaN(new Date(fields.startedAt).getTime())
  return valid ? ({ ...fields, id: key.slice(KEY_PREFIX.length) } as unknown as Marker) : undefined
}

const markersOn = ({ properties }: Marked): (Marker | undefined)[] =>
  Object.entries(properties).flatMap(([key, text]) => (key.startsWith(KEY_PREFIX) ? [decodeMarker(key, text)] : []))

/** A definition's own marker. One that it inherited from a source does not count. */
export const readMarker = (definition: Marked): Marker | undefined =>
  markersOn(definition)
    .filter((marker) => marker !== undefined)
    .filter(
      ({ target, targetId }) => sameName(target, definition.name) && (targetId ?? definition.id) === definition.id
    )
    .sort((a, b) => b.startedAt - a.startedAt)[0]

/** Whether the definition may belong to a marker that is damaged, or that a newer volguard wrote. */
export const hasUnreadableMarker = (definition: Definition): boolean =>
  markersOn(definition).includes(undefined) && readMarker(definition) === undefined

/** The properties that carry a marker. */
export const markerProperties = ({ id, ...fields }: Marker): Properties => ({
  [KEY_PREFIX + id]: encodeStored(fields),
  ...(fields.stage !== "finished" && { [UNFINISHED_KEY]: "true" })
})
