import type { Shape } from "../copy/marker.js"
import type { LayerStack } from "../layers/stack.js"
import { sameName } from "../names/name.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Group, StoreCapabilities, StoreReadiness } from "./model.js"

export function judgeLayerSupport(layers: LayerStack, capabilities: StoreCapabilities): Refuse | undefined {
  const lacking = layers.filter((kind) => !capabilities.layers.includes(kind))
  if (lacking.length === 0) return undefined
  const remedy = `Choose from ${capabilities.layers.join(", ")}.`
  return refuse("LayerUnsupported", `This store lacks the layer ${lacking.join(" and ")}.`, remedy)
}

export function judgeKey(layers: LayerStack, { key }: Pick<StoreReadiness, "key">): Refuse | undefined {
  if (!layers.includes("LUKS") || key === "available") return undefined
  const problem = key === "missing" ? "no key is available" : "the key that was given does not open the source"
  return refuse(
    "KeyUnavailable",
    `The layers ${layers.join(",")} are encrypted, and ${problem}.`,
    "Give the volume's key with --key-file or, on a LINSTOR controller, enter the master passphrase."
  )
}

export const imagesUnsupported = (): Refuse =>
  refuse(
    "ImagesUnsupported",
    "This store gives no access to a volume's bytes, so it can neither import nor export an image.",
    "Copy the image on a node where the volume is attached."
  )

function judgeNodes(shape: Shape, nodes: readonly string[]): Refuse | undefined {
  const known = `Its nodes are: ${nodes.slice(0, 10).map(quoted).join(", ") || "none"}.`
  const unknown = shape.nodes.find((wanted) => !nodes.some((node) => sameName(node, wanted)))
  if (unknown !== undefined) {
    return refuse("NodeNotFound", `This store has no usable node ${quoted(unknown)}.`, `Name another. ${known}`)
  }
  if (shape.replicas <= nodes.length) return undefined
  const has = nodes.length === 1 ? "is one node" : `has ${nodes.length} usable nodes`
  const message = `This store ${has}, and cannot hold ${shape.replicas} replicas.`
  return refuse("TooFewNodes", message, "Ask for fewer replicas, or use a store with more nodes.")
}

/** What a store has said about a new definition. */
export interface Surroundings {
  readonly capabilities: StoreCapabilities
  /** The group that the definition would join. */
  readonly group?: Group
  readonly readiness?: StoreReadiness
}

/** Refuses a shape that the store cannot give, before anything is written. */
export function judgeSurroundings(shape: Shape, surroundings: Surroundings): Refuse | undefined {
  const { capabilities, group, readiness = { nodes: [], key: "missing" } } = surroundings
  if (group === undefined) {
    const remedy = `Create it with \`volguard group create ${shape.group}\`, or name another.`
    return refuse("GroupNotFound", `There is no group ${quoted(shape.group)}.`, remedy)
  }
  const { obstacle } = readiness
  return (
    judgeLayerSupport(shape.layers, capabilities) ??
    judgeKey(shape.layers, readiness) ??
    judgeNodes(shape, readiness.nodes) ??
    (obstacle && refuse(obstacle.code, obstacle.message, obstacle.remedy))
  )
}
