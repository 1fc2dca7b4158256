import type { CopyObservation } from "../copy/observation.js"
import { resolveLayers } from "../layers/stack.js"
import { applyPropertyEdits } from "../properties/properties.js"
import type { Definition, Replica } from "./model.js"
import { diskfulReplicas } from "./status.js"
import type { StoreStep } from "./writes.js"

/** Stands in a plan for an identity that the store has yet to give. */
const PLANNED_ID = "planned"

const replicaOn = (node: string): Replica => ({ node, usable: true, inUse: false })

const filled = (target: Definition, nodes: readonly string[]): Definition => ({
  ...target,
  data: "present",
  replicas: (nodes.length > 0 ? nodes : [PLANNED_ID]).map(replicaOn)
})

/** A definition as it will be once a step on it has succeeded. */
export function predictDefinition(target: Definition | undefined, step: StoreStep): Definition | undefined {
  if (step._tag === "CreateDefinition") {
    return { ...step.definition, id: PLANNED_ID, volumes: [], replicas: [], data: "none", deleting: false }
  }
  if (target === undefined) return undefined
  switch (step._tag) {
    case "DeleteDefinition":
      return undefined
    case "UpdateDefinition": {
      const { group = target.group, layers = target.layers } = step.change
      return { ...target, group, layers, properties: applyPropertyEdits(target.properties, step.change) }
    }
    case "AddVolumes":
      return { ...target, volumes: [...target.volumes, ...step.volumes] }
    case "ResizeVolume":
      return {
        ...target,
        volumes: target.volumes.map((old) => (old.number === step.volume.number ? step.volume : old))
      }
    case "FillVolumes":
      return filled(target, step.fill.nodes)
    case "ImportImage":
      return filled(target, [])
    case "PlaceReplicas": {
      const { count, nodes } = step.placement
      const named = [...new Set([...diskfulReplicas(target).map(({ node }) => node), ...nodes])]
      return filled(target, [...named, ...Array<string>(Math.max(count - named.length, 0)).fill(PLANNED_ID)])
    }
    default:
      return target
  }
}

/** What a copy will observe once a step has succeeded. Nothing, where the server decides what the target is like. */
export function predictCopy(observed: CopyObservation, step: StoreStep): CopyObservation | undefined {
  const { source, target } = observed
  if (step._tag === "FillVolumes" && target === undefined) return undefined
  if (step._tag === "DeleteSnapshot") return { ...observed, snapshot: undefined }
  if (step._tag !== "CreateSnapshot") return { ...observed, target: predictDefinition(target, step) }
  return (
    source && {
      ...observed,
      snapshot: {
        source: source.name,
        name: step.name,
        id: PLANNED_ID,
        state: "ready",
        volumes: source.volumes,
        layers: resolveLayers(source.layers, observed.sourceGroup?.layers),
        properties: step.properties,
        sourceProperties: source.properties,
        nodes: diskfulReplicas(source).map(({ node }) => node)
      }
    }
  )
}
