import { parseLayerStack, resolveLayers, type LayerStack } from "../layers/stack.js"
import { parseName, sameName } from "../names/name.js"
import { act, done, refuse, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { lookUpProperty, type Properties } from "../properties/properties.js"
import { invalidRequest, optional, parseCount } from "../requests/fields.js"
import type { Definition, Group, StoreNeeds, StoreReadiness } from "../store/model.js"
import { judgeUnfinished, volumeNotFound } from "../store/status.js"
import { definitionRef } from "../store/writes.js"
import { overlay, readGroupSettings, unreadableGroupSettings, type PlacementFilter } from "./group-settings.js"
import type { StoreNode } from "./model.js"
import { noSuchGroup } from "./refusals.js"
import { judgeStackWrite, type StackSupport } from "./stack-guard.js"
import type { AdminStep } from "./steps.js"

/** Gives a definition its replica. What the filter leaves out comes from the definition's group. */
export interface PlacementRequest<Layers = readonly string[]> extends PlacementFilter {
  readonly name: string
  /** This many more than there are. It takes the place of `count`. */
  readonly additional?: number
  readonly layers?: Layers
  /** A replica that is already there is refused rather than done. */
  readonly mustBeNew?: boolean
}

export interface PlacementObservation extends StackSupport {
  readonly definition?: Definition
  readonly group?: Group
  readonly node: StoreNode
  readonly controllerProperties: Properties
  /** For {@link needsOfPlacement}. */
  readonly readiness?: StoreReadiness
}

const MAX_COUNT = 32
const MAX_LISTED = 1000

function parseList(names: readonly string[] | undefined, parse: (name: string) => string) {
  if ((names ?? []).length <= MAX_LISTED) return names?.map(parse)
  throw invalidRequest("A list in the select filter is too long.", `Name at most ${MAX_LISTED}.`)
}

export const parsePlacementFilter = (filter: PlacementFilter): PlacementFilter => ({
  count: optional(filter.count, (count) => parseCount("place count", count, 1, MAX_COUNT)),
  nodes: parseList(filter.nodes, (node) => parseName("node", node)),
  pools: parseList(filter.pools, (pool) => parseName("pool", pool)),
  providers: parseList(filter.providers, (kind) => parseName("pool", kind))
})

export const parsePlacementRequest = (request: PlacementRequest): PlacementRequest<LayerStack> => ({
  // Beside an additional count, clients send a count of 0 to mean none.
  ...parsePlacementFilter({ ...request, count: request.additional ? undefined : request.count }),
  name: parseName("volume", request.name),
  additional: optional(request.additional, (count) => parseCount("additional place count", count, 0, MAX_COUNT)),
  layers: optional(request.layers, parseLayerStack),
  mustBeNew: request.mustBeNew
})

type Scopes = Pick<PlacementObservation, "definition" | "group" | "controllerProperties">

/** An empty value counts as none, as linstor-csi sends one for an option that it does not use. */
const inherited = (key: string, { definition, group, controllerProperties }: Scopes): string | undefined =>
  lookUpProperty(key, definition?.properties, group?.properties, controllerProperties) || undefined

export const needsOfPlacement = (request: PlacementRequest<LayerStack>, scopes: Scopes): StoreNeeds => ({
  layers: request.layers ?? resolveLayers(scopes.definition?.layers, scopes.group?.layers),
  filesystem: inherited("FileSystem/Type", scopes),
  // The smallest volume is the one that a filesystem may not fit.
  sizeBytes: scopes.definition?.volumes.map(({ sizeBytes }) => sizeBytes).sort((a, b) => Number(a - b))[0]
})

const tooFewNodes = (problem: string, remedy: string): Refuse =>
  refuse("TooFewNodes", `This store is one node, ${problem}.`, remedy)

function judgeFilter(filter: PlacementFilter, observed: PlacementObservation): Refuse | undefined {
  const { node, definition } = observed
  const allows = (list: readonly string[] = [], name: string): boolean =>
    list.length === 0 || list.some((each) => sameName(each, name))
  if (!allows(filter.nodes, node.name)) {
    return tooFewNodes(`${quoted(node.name)}, which the request does not allow`, "Name that node, or none.")
  }
  const named = [inherited("StorPoolName", observed), ...(definition?.volumes ?? []).map(poolNamedBy)]
  const [pool] = node.pools
  const isNamed = (name: string): boolean => named.every((each) => each === undefined || sameName(each, name))
  if (pool && allows(filter.pools, pool.name) && allows(filter.providers, pool.kind) && isNamed(pool.name)) {
    return undefined
  }
  const has = pool ? `the ${pool.kind} pool ${quoted(pool.name)}` : "no pool"
  return tooFewNodes(`with ${has}, which the request does not allow`, "Name that pool, or none.")
}

const poolNamedBy = ({ properties }: Definition["volumes"][number]): string | undefined =>
  lookUpProperty("StorPoolName", properties)

/** Refuses a filesystem that would come out other than as asked. */
function judgeFilesystem(definition: Definition, observed: PlacementObservation): Refuse | undefined {
  const ofVolumes = definition.volumes.flatMap(({ properties = {} }) => Object.keys(properties))
  const ofScopes = ["MkfsParams", "User", "Group"].map((option) => `FileSystem/${option}`)
  const key = ofScopes.find((each) => inherited(each, observed)) ?? ofVolumes.find((k) => k.startsWith("FileSystem/"))
  if (key === undefined) return undefined
  return refuse(
    "FilesystemOptionUnsupported",
    `This store cannot honour the property ${quoted(key)} when it makes the filesystem of ${quoted(definition.name)}.`,
    "Set only FileSystem/Type, on the definition, its group or the controller."
  )
}

export function decidePlacement(
  request: PlacementRequest<LayerStack>,
  observed: PlacementObservation
): Decision<AdminStep> {
  const { definition, group, node } = observed
  if (definition === undefined) return volumeNotFound(request.name)
  if (group === undefined) return noSuchGroup(definition.group)
  const settings = readGroupSettings(group)
  if (settings === undefined) return unreadableGroupSettings(group)
  // The bytes of an unfinished copy are still to come: a replica made now would be empty.
  const unfinished = judgeUnfinished(definition)
  if (unfinished) return unfinished

  const name = quoted(definition.name)
  const filter = overlay<PlacementFilter>(settings, request)
  const placed = definition.replicas.length
  const wanted = request.additional ? placed + request.additional : (filter.count ?? 1)
  if (wanted > 1) return tooFewNodes(`and cannot hold ${wanted} replicas of ${name}`, "Ask for one replica.")
  const { layers, filesystem } = needsOfPlacement(request, observed)
  const before = resolveLayers(definition.layers, group.layers)
  const guarded = placed === 0 || request.layers !== undefined
  const stackRefusal = guarded ? judgeStackWrite(layers, observed, [{ definition, layers: before }]) : undefined
  if (stackRefusal) return stackRefusal
  if (placed > 0) {
    const message = `${name} already has its replica on ${quoted(node.name)}.`
    return request.mustBeNew ? refuse("ReplicaExists", message, "Use that one.") : done("Placed", message)
  }
  if (definition.volumes.length === 0) {
    return refuse("NoVolumes", `There is nothing to place: ${name} has no volumes.`, "Add a volume definition first.")
  }
  const obstacle = observed.readiness?.obstacle
  const refusal =
    judgeFilter(filter, observed) ??
    judgeFilesystem(definition, observed) ??
    (obstacle && refuse(obstacle.code, obstacle.message, obstacle.remedy))
  if (refusal) return refusal
  const ref = definitionRef(definition)
  // Recorded before there are bytes, so that no later change to the group can alter their meaning.
  return definition.layers?.join() === layers.join()
    ? act({ _tag: "PlaceReplicas", ref, placement: { count: 1, nodes: [], filesystem } }, `Place a replica of ${name}`)
    : act({ _tag: "UpdateDefinition", ref, change: { layers } }, `Record the layers ${layers.join(",")} on ${name}`)
}
