import { parseLayerStack, resolveLayers, sameLayers, type LayerStack } from "../layers/stack.js"
import { DEFAULT_GROUP, parseName, sameName } from "../names/name.js"
import { act, done, refuse, type Decision } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { applyPropertyEdits, diffProperties, parsePropertyEdits, type PropertyEdits } from "../properties/properties.js"
import { optional } from "../requests/fields.js"
import type { Definition, Group } from "../store/model.js"
import { judgeUnfinished, volumeNotFound } from "../store/status.js"
import { definitionRef } from "../store/writes.js"
import { noSuchGroup } from "./refusals.js"
import { judgeStackWrite, type StackSupport } from "./stack-guard.js"
import type { AdminStep } from "./steps.js"

/** Creates a definition with no volumes, or changes one. */
export interface DefinitionRequest<Layers = readonly string[]> {
  readonly name: string
  readonly group?: string
  readonly layers?: Layers
  readonly properties?: PropertyEdits
}

export interface DefinitionObservation extends StackSupport {
  readonly definition?: Definition
  /** The group that the definition is in. */
  readonly group?: Group
  /** The group that it would be in afterwards. */
  readonly nextGroup?: Group
}

export const parseDefinitionRequest = (request: DefinitionRequest): DefinitionRequest<LayerStack> => ({
  name: parseName("volume", request.name),
  group: optional(request.group, (group) => parseName("group", group)),
  layers: optional(request.layers, parseLayerStack),
  properties: parsePropertyEdits(request.properties)
})

export function decideDefinition(
  request: DefinitionRequest<LayerStack>,
  observed: DefinitionObservation
): Decision<AdminStep> {
  const { name, layers } = request
  const { nextGroup: group } = observed
  if (observed.definition) {
    return refuse(
      "DefinitionExists",
      `The definition ${quoted(name)} already exists.`,
      "Use it, or choose another name."
    )
  }
  if (group === undefined) return noSuchGroup(request.group ?? DEFAULT_GROUP)
  const definition = { name, group: group.name, layers, properties: request.properties?.set ?? {} }
  return (
    judgeStackWrite(resolveLayers(layers, group.layers), observed) ??
    act({ _tag: "CreateDefinition", definition }, `Create the definition ${quoted(name)}`)
  )
}

export function decideDefinitionChange(
  request: DefinitionRequest<LayerStack>,
  observed: DefinitionObservation
): Decision<AdminStep> {
  const { definition, nextGroup } = observed
  if (definition === undefined) return volumeNotFound(request.name)
  if (nextGroup === undefined) return noSuchGroup(request.group ?? definition.group)
  const before = resolveLayers(definition.layers, observed.group?.layers)
  const after = resolveLayers(request.layers ?? definition.layers, nextGroup.layers)
  const moves = !sameName(nextGroup.name, definition.group)
  const restacks = !sameLayers(before, after)
  const writesStack = request.layers !== undefined || restacks
  // Properties stay open to change at any stage: linstor-csi begins every delete by setting one.
  const refusal =
    (moves || writesStack ? judgeUnfinished(definition) : undefined) ??
    (writesStack ? judgeStackWrite(after, observed, [{ definition, layers: before }]) : undefined)
  if (refusal) return refusal

  const edits = request.properties ?? {}
  const edited = diffProperties(definition.properties, applyPropertyEdits(definition.properties, edits))
  const records = definition.data === "none" && request.layers && request.layers.join() !== definition.layers?.join()
  const placing = { ...(moves && { group: nextGroup.name }), ...(records && { layers: request.layers }) }
  const name = quoted(definition.name)
  if (Object.keys({ ...placing, ...edited.set }).length + edited.delete.length === 0) {
    return done("Unchanged", `The definition ${name} is already as asked.`)
  }
  // Edits of exact keys commute with other writes, so many clients can make them at once without losing a race.
  const dependsOnRead = moves || writesStack || (edits.deleteNamespaces ?? []).length > 0
  const ref = dependsOnRead ? definitionRef(definition) : { name: definition.name, id: definition.id }
  return act({ _tag: "UpdateDefinition", ref, change: { ...edited, ...placing } }, `Change the definition ${name}`)
}
