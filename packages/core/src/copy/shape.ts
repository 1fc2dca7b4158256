import { parseLayerStack, sameLayers, type LayerStack } from "../layers/stack.js"
import { foldName, parseName, sameName, sameNames } from "../names/name.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { parsePropertyEdits, type PropertyEdits } from "../properties/properties.js"
import { formatSize, parseSize } from "../quantity/quantity.js"
import { invalidRequest, optional, parseCount } from "../requests/fields.js"
import type { VolumeShape } from "../store/requests.js"
import { digest } from "./digest.js"
import type { Marker, Shape, ShapeDefaults } from "./marker.js"

/** A shape as the caller asked for it, checked, with no default filled in. */
export interface AskedShape extends Partial<
  Pick<Shape, "group" | "layers" | "size" | "replicas" | "filesystem" | "pool">
> {
  readonly nodes: readonly string[]
  readonly properties: string
  /** Unknown when a copy is resumed from its marker alone. */
  readonly edits?: PropertyEdits
}

export const SHAPE_FIELDS = ["layers", "group", "size", "properties", "replicas", "nodes"]

/** DRBD's own limit. */
const MAX_REPLICAS = 32
/** Keeps a marker within the length of a property's value. */
const MAX_NODE_CHARACTERS = 1500

function parseNodes(nodes: unknown = []): string[] {
  if (!Array.isArray(nodes) || nodes.length > MAX_REPLICAS || nodes.join("").length > MAX_NODE_CHARACTERS) {
    const remedy = `Give a list of up to ${MAX_REPLICAS} names, of ${MAX_NODE_CHARACTERS} characters in all.`
    throw invalidRequest("The nodes are not a short list.", remedy)
  }
  return [...new Map(nodes.map((node) => parseName("node", node)).map((node) => [foldName(node), node])).values()]
}

export const digestOfEdits = (edits?: PropertyEdits): string => digest(JSON.stringify(parsePropertyEdits(edits)))

export function parseShape(shape: VolumeShape): AskedShape {
  const nodes = parseNodes(shape.nodes)
  const replicas = optional(shape.replicas, (count) => parseCount("number of replicas", count, 1, MAX_REPLICAS))
  if (replicas !== undefined && replicas < nodes.length) {
    throw invalidRequest(`${nodes.length} nodes are named for fewer replicas.`, "Name fewer nodes, or raise replicas.")
  }
  return {
    group: optional(shape.group, (group) => parseName("group", group)),
    layers: optional(shape.layers, parseLayerStack),
    size: optional(shape.size, (size) => String(parseSize(size))),
    replicas: replicas ?? (nodes.length || undefined),
    nodes,
    properties: digestOfEdits(shape.properties),
    edits: parsePropertyEdits(shape.properties)
  }
}

export const resolveShape = (asked: AskedShape, defaults: ShapeDefaults): Shape => ({
  group: asked.group ?? defaults.group,
  layers: asked.layers ?? defaults.layers,
  size: asked.size,
  replicas: asked.replicas ?? defaults.replicas,
  nodes: asked.nodes,
  properties: asked.properties,
  filesystem: asked.filesystem,
  pool: asked.pool
})

const showLayers = (layers: LayerStack): string => layers.join(",")
const showSize = (size: string | undefined): string => (size === undefined ? "unchanged" : formatSize(BigInt(size)))
const showNodes = (nodes: readonly string[]): string => nodes.join(",") || "any"
const showOption = (value: string | undefined): string => (value === undefined ? "none" : quoted(value))

/** How a request differs from the one that began the target. Spelling a default out is no difference. */
export function shapeDifferences(asked: AskedShape, { shape, defaults }: Marker): { field: string; text: string }[] {
  const wanted = resolveShape(asked, defaults)
  const compare = <T>(field: string, was: T, now: T, show: (value: T) => string, same = (a: T, b: T) => a === b) =>
    same(was, now) ? [] : [{ field, text: `${field} ${show(was)}, not ${show(now)}` }]
  return [
    ...compare("group", shape.group, wanted.group, quoted, sameName),
    ...compare("layers", shape.layers, wanted.layers, showLayers, sameLayers),
    ...compare("size", shape.size ?? defaults.size, wanted.size ?? defaults.size, showSize),
    ...compare("replicas", shape.replicas, wanted.replicas, String),
    ...compare("nodes", shape.nodes, wanted.nodes, showNodes, sameNames),
    ...compare("filesystem", shape.filesystem, wanted.filesystem, showOption),
    ...compare("pool", shape.pool, wanted.pool, showOption),
    ...(shape.properties === wanted.properties ? [] : [{ field: "properties", text: "other properties" }])
  ]
}

export function judgeShape(asked: AskedShape, marker: Marker): Refuse | undefined {
  const differences = shapeDifferences(asked, marker)
  if (differences.length === 0) return undefined
  return refuse(
    "ShapeDiffers",
    `Volume ${quoted(marker.target)} was begun with ${differences.map(({ text }) => text).join("; ")}.`,
    "Repeat the request as it was first made, choose another name, or delete the volume first.",
    { details: { fields: differences.map(({ field }) => field) } }
  )
}
