import { parseLayerStack, resolveLayers, type LayerStack } from "../layers/stack.js"
import { parseName } from "../names/name.js"
import { act, done, refuse, type Act, type Decision } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { applyPropertyEdits, parsePropertyEdits, type PropertyEdits } from "../properties/properties.js"
import { optional, parseText } from "../requests/fields.js"
import type { Definition, Group } from "../store/model.js"
import { overlay, readGroupSettings, unreadableGroupSettings, withGroupSettings } from "./group-settings.js"
import type { GroupSettings } from "./group-settings.js"
import { freeNumber } from "./inputs.js"
import { parsePlacementFilter } from "./placement.js"
import { noSuchGroup } from "./refusals.js"
import { judgeStackWrite, type StackSupport } from "./stack-guard.js"
import type { AdminStep } from "./steps.js"

/** Creates a group, or changes one. What is left out stays as it is, and an empty list clears. */
export interface GroupRequest<Layers = readonly string[]> {
  readonly name: string
  readonly layers?: Layers
  readonly properties?: PropertyEdits
  readonly settings?: Omit<GroupSettings, "volumeNumbers">
}

export interface GroupObservation extends StackSupport {
  readonly group?: Group
  /** Its definitions. Read only when the request names layers. */
  readonly members: readonly Definition[]
}

export const parseGroupChange = ({
  name,
  layers,
  properties,
  settings = {}
}: GroupRequest): GroupRequest<LayerStack> => ({
  name: parseName("group", name),
  layers: optional(layers, (names) => (names.length === 0 ? [] : parseLayerStack(names))),
  properties: parsePropertyEdits(properties),
  settings: {
    ...parsePlacementFilter(settings),
    description: optional(settings.description, (text) => text && parseText("description", text))
  }
})

const recorded = (layers: LayerStack | undefined): LayerStack | undefined => (layers?.length ? layers : undefined)

export function decideGroupDefinition(
  request: GroupRequest<LayerStack>,
  observed: GroupObservation
): Decision<AdminStep> {
  const { name, settings = {} } = request
  if (observed.group) {
    return refuse("GroupExists", `Group ${quoted(name)} already exists.`, "Use it, or choose another name.")
  }
  const layers = recorded(request.layers)
  const properties = withGroupSettings(request.properties?.set ?? {}, settings)
  return (
    (layers && judgeStackWrite(layers, observed)) ??
    act({ _tag: "CreateGroup", group: { name, layers, properties } }, `Create group ${quoted(name)}`)
  )
}

export function decideGroupChange(request: GroupRequest<LayerStack>, observed: GroupObservation): Decision<AdminStep> {
  const { group } = observed
  if (group === undefined) return noSuchGroup(request.name)
  const settings = readGroupSettings(group)
  if (settings === undefined) return unreadableGroupSettings(group)
  const inheriting = observed.members
    .filter((member) => member.layers === undefined)
    .map((definition) => ({ definition, layers: resolveLayers(undefined, group.layers) }))
  const refusal = request.layers && judgeStackWrite(resolveLayers(request.layers), observed, inheriting)
  if (refusal) return refusal
  const properties = applyPropertyEdits(group.properties, request.properties ?? {})
  const next = {
    layers: recorded(request.layers ?? group.layers),
    properties: withGroupSettings(properties, overlay(settings, request.settings ?? {}))
  }
  return act({ _tag: "ReplaceGroup", seen: group, next }, `Change group ${quoted(group.name)}`)
}

/** Names a volume group. When one is added, the number may be left to the store. */
export interface VolumeGroupRequest {
  readonly name: string
  readonly number?: number
}

function setVolumeNumbers(group: Group, settings: GroupSettings, numbers: number[], verb: string): Act<AdminStep> {
  const properties = withGroupSettings(group.properties, { ...settings, volumeNumbers: numbers.sort((a, b) => a - b) })
  const next = { layers: group.layers, properties }
  return act({ _tag: "ReplaceGroup", seen: group, next }, `${verb} a volume group of ${quoted(group.name)}`)
}

export function decideVolumeGroupAddition(request: VolumeGroupRequest, group: Group | undefined): Decision<AdminStep> {
  if (group === undefined) return noSuchGroup(request.name)
  const settings = readGroupSettings(group)
  if (settings === undefined) return unreadableGroupSettings(group)
  const { volumeNumbers: taken = [] } = settings
  const { number = freeNumber(taken) } = request
  if (!taken.includes(number)) return setVolumeNumbers(group, settings, [...taken, number], "Add")
  const message = `Group ${quoted(group.name)} already has a volume group ${number}.`
  return refuse("VolumeGroupExists", message, "Use it, or choose another number.")
}

export function decideVolumeGroupRemoval(request: VolumeGroupRequest, group: Group | undefined): Decision<AdminStep> {
  if (group === undefined) return noSuchGroup(request.name)
  const settings = readGroupSettings(group)
  if (settings === undefined) return unreadableGroupSettings(group)
  const { volumeNumbers: taken = [] } = settings
  const kept = taken.filter((number) => number !== request.number)
  if (kept.length < taken.length) return setVolumeNumbers(group, settings, kept, "Delete")
  return done("Deleted", `That volume group of ${quoted(group.name)} is gone.`)
}
