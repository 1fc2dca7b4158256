import type { Definition } from "@volguard/core"
import { noSuchReplica, type PlacementFilter } from "@volguard/core/internal"
import { placeReplica, removeReplica } from "@volguard/runtime/internal"
import * as Schema from "effect/Schema"
import * as Wire from "../../wire/index.js"
import { refuseFields } from "../body.js"
import {
  checkNodes,
  DEFINITION,
  definitionOf,
  hasProps,
  namedDefinitions,
  paged,
  passes,
  unlessEmpty
} from "../call.js"
import type { Call, Routes } from "../call.js"
import { created, deleted, found, modified, refused, warning, type Reply } from "../replies.js"
import { replicaViews } from "../views.js"
import { volumeOf } from "./definitions.js"

/** The part of a select filter that means something on one node. No node is left to be `diskless_on_remaining`. */
export function placementFilterOf(filter: Wire.SelectFilter): PlacementFilter {
  refuseFields(
    filter,
    ...(["not_place_with_rsc", "not_place_with_rsc_regex", "replicas_on_same", "replicas_on_different"] as const),
    ...(["x_replicas_on_different_map", "storage_pool_diskless_list", "diskless_type"] as const),
    ...(["overprovision", "port_count"] as const)
  )
  const { storage_pool: pool, storage_pool_list: pools } = filter
  return {
    count: filter.place_count,
    nodes: filter.node_name_list,
    pools: pool ? [...new Set([pool, ...(pools ?? [])])] : pools,
    providers: filter.provider_list
  }
}

async function replicasOf(call: Call, definitions: readonly Definition[]): Promise<Wire.Resource[]> {
  const node = await call.admin.getNode()
  return definitions.flatMap((definition) => replicaViews(definition, node))
}

async function replicaOf(call: Call): Promise<Wire.Resource> {
  const [definition, node] = [await definitionOf(call), call.param("node")]
  await checkNodes(call, [node])
  const [replica] = await replicasOf(call, [definition])
  if (replica === undefined) throw refused(noSuchReplica(definition.name, node))
  return replica
}

async function createReplicas(call: Call, requests: readonly Wire.ResourceCreate[], onNode?: string): Promise<Reply> {
  for (const request of requests) {
    refuseFields(request, "drbd_node_id", "drbd_tcp_ports")
    refuseFields(request.resource, "flags")
    const { StorPoolName: _pool, ...props } = request.resource.props ?? {}
    refuseFields({ props }, "props")
  }
  const nodes = requests.map(({ resource }) => onNode ?? resource.node_name ?? "")
  await checkNodes(call, nodes)
  const pool = requests[0]?.resource.props?.StorPoolName
  const operation = placeReplica({
    name: call.param("name"),
    count: requests.length,
    nodes,
    pools: pool ? [pool] : undefined,
    layers: unlessEmpty(requests[0]?.layer_list),
    mustBeNew: true
  })
  return created("replica", await call.perform(operation))
}

export const replicaRoutes = (): Routes => ({
  "GET /v1/view/resources": async (call) => {
    const replicas = await replicasOf(call, await namedDefinitions(call, "resources"))
    const isWanted = (replica: Wire.Resource): boolean =>
      passes(call, "nodes", replica.node_name) &&
      passes(call, "storage_pools", replica.volumes?.[0]?.storage_pool_name) &&
      hasProps(call, replica.props)
    return found(paged(call, replicas.filter(isWanted)))
  },

  [`GET ${DEFINITION}/resources`]: async (call) =>
    found(paged(call, await replicasOf(call, [await definitionOf(call)]))),

  [`GET ${DEFINITION}/resources/:node`]: async (call) => found(await replicaOf(call)),

  [`GET ${DEFINITION}/resources/:node/volumes`]: async (call) => found((await replicaOf(call)).volumes),

  [`GET ${DEFINITION}/resources/:node/volumes/:number`]: async (call) => {
    const { number } = await volumeOf(call)
    return found((await replicaOf(call)).volumes?.find((volume) => volume.volume_number === number))
  },

  [`POST ${DEFINITION}/resources`]: async (call) =>
    createReplicas(call, await call.body(Schema.NonEmptyArray(Wire.ResourceCreate))),

  [`POST ${DEFINITION}/resources/:node`]: async (call) =>
    createReplicas(call, [await call.body(Wire.ResourceCreate)], call.param("node")),

  [`POST ${DEFINITION}/autoplace`]: async (call) => {
    const { select_filter: filter = {}, layer_list } = await call.body(Wire.AutoPlaceRequest)
    const outcome = await call.perform(
      placeReplica({
        ...placementFilterOf(filter),
        name: call.param("name"),
        additional: filter.additional_place_count,
        layers: unlessEmpty(layer_list) ?? unlessEmpty(filter.layer_stack)
      })
    )
    return outcome.steps.length > 0
      ? created("replica", outcome)
      : warning("replica", Wire.RetCode.AlreadyPlaced, outcome, 201)
  },

  [`POST ${DEFINITION}/resources/:node/make-available`]: async (call) => {
    const body = await call.body(Wire.MakeAvailable)
    refuseFields(body, "drbd_tcp_ports")
    const nodes = [call.param("node")]
    await checkNodes(call, nodes)
    const layers = unlessEmpty(body.layer_list)
    return modified("replica", await call.perform(placeReplica({ name: call.param("name"), count: 1, nodes, layers })))
  },

  [`DELETE ${DEFINITION}/resources/:node`]: async (call) =>
    deleted("replica", await call.perform(removeReplica({ name: call.param("name"), node: call.param("node") })))
})
