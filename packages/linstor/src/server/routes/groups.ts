import type { Group } from "@volguard/core"
import { noSuchGroup, readGroupSettings, type GroupRequest } from "@volguard/core/internal"
import { deleteGroup } from "@volguard/runtime"
import { addVolumeGroup, defineGroup, modifyGroup, removeVolumeGroup } from "@volguard/runtime/internal"
import * as Wire from "../../wire/index.js"
import { refuseFields, wholeNumber } from "../body.js"
import { editsOf, hasProps, paged, passes, type Call, type Routes } from "../call.js"
import { created, deleted, found, modified, refused } from "../replies.js"
import { groupView } from "../views.js"
import { placementFilterOf } from "./replicas.js"

const GROUP = "/v1/resource-groups/:group"

async function groupOf(call: Call): Promise<Group> {
  const group = await call.store.getGroup(call.param("group"))
  if (group === undefined) throw refused(noSuchGroup(call.param("group")))
  return group
}

function shapeOf(body: Wire.ResourceGroup | Wire.ResourceGroupModify): Pick<GroupRequest, "layers" | "settings"> {
  const { description, select_filter: filter = {} } = body
  refuseFields(body, "peer_slots")
  refuseFields(filter, "additional_place_count")
  return { layers: filter.layer_stack, settings: { ...placementFilterOf(filter), description } }
}

export const groupRoutes = (): Routes => ({
  "GET /v1/resource-groups": async (call) => {
    const isWanted = (group: Group): boolean =>
      passes(call, "resource_groups", group.name) && hasProps(call, group.properties)
    return found(paged(call, (await call.store.listGroups({})).filter(isWanted)).map(groupView))
  },

  "POST /v1/resource-groups": async (call) => {
    const body = await call.body(Wire.ResourceGroup)
    refuseFields(body, "uuid")
    const operation = defineGroup({ ...shapeOf(body), name: body.name, properties: { set: body.props } })
    return created("group", await call.perform(operation))
  },

  [`GET ${GROUP}`]: async (call) => found(groupView(await groupOf(call))),

  [`PUT ${GROUP}`]: async (call) => {
    const body = await call.body(Wire.ResourceGroupModify)
    const operation = modifyGroup({ ...shapeOf(body), name: call.param("group"), properties: editsOf(body) })
    return modified("group", await call.perform(operation))
  },

  [`DELETE ${GROUP}`]: async (call) => deleted("group", await call.perform(deleteGroup({ name: call.param("group") }))),

  [`GET ${GROUP}/volume-groups`]: async (call) => {
    const numbers = readGroupSettings(await groupOf(call))?.volumeNumbers ?? []
    return found(paged(call, numbers).map((number) => ({ volume_number: number, props: {} })))
  },

  [`POST ${GROUP}/volume-groups`]: async (call) => {
    const body = await call.body(Wire.VolumeGroup)
    refuseFields(body, "props", "flags", "uuid")
    const operation = addVolumeGroup({ name: call.param("group"), number: body.volume_number })
    return created("group", await call.perform(operation))
  },

  [`DELETE ${GROUP}/volume-groups/:number`]: async (call) => {
    const number = wholeNumber("volume number", call.param("number"))
    return deleted("group", await call.perform(removeVolumeGroup({ name: call.param("group"), number })))
  }
})
