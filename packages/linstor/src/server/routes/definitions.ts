import { deleteVolume } from "@volguard/runtime"
import {
  addVolume,
  defineVolume,
  editVolumeProperties,
  modifyDefinition,
  removeVolume,
  setVolumeSize
} from "@volguard/runtime/internal"
import { parsePropertyEdits, type DefinedVolume } from "@volguard/core"
import { noSuchVolumeNumber } from "@volguard/core/internal"
import * as Wire from "../../wire/index.js"
import { refuseFields, wholeNumber } from "../body.js"
import {
  DEFINITION,
  definitionOf,
  definitionPage,
  editsOf,
  paged,
  unlessEmpty,
  type Call,
  type Routes
} from "../call.js"
import { created, deleted, found, modified, refused, warning } from "../replies.js"
import { bytesOfKiB, definitionView, volumeDefinitionView } from "../views.js"

const volumeNumber = (call: Call): number => wholeNumber("volume number", call.param("number"))

export async function volumeOf(call: Call): Promise<DefinedVolume> {
  const definition = await definitionOf(call)
  const volume = definition.volumes.find(({ number }) => number === volumeNumber(call))
  if (volume === undefined) throw refused(noSuchVolumeNumber(definition, volumeNumber(call)))
  return volume
}

export const definitionRoutes = (): Routes => ({
  "GET /v1/resource-definitions": async (call) => {
    const withVolumes = call.query.get("with_volume_definitions")?.toLowerCase() === "true"
    return found((await definitionPage(call)).map((definition) => definitionView(definition, withVolumes)))
  },

  "POST /v1/resource-definitions": async (call) => {
    const body = await call.body(Wire.ResourceDefinitionCreate)
    const wanted = body.resource_definition
    refuseFields(body, "drbd_port", "drbd_secret", "drbd_peer_slots", "drbd_transport_type")
    refuseFields(wanted, "external_name", "flags", "uuid", "volume_definitions")
    for (const layer of wanted.layer_data ?? []) refuseFields(layer, "data")
    const operation = defineVolume({
      name: wanted.name,
      group: unlessEmpty(wanted.resource_group_name),
      layers: unlessEmpty(wanted.layer_data)?.map(({ type }) => type),
      properties: { set: wanted.props }
    })
    return created("definition", await call.perform(operation))
  },

  [`GET ${DEFINITION}`]: async (call) => found(definitionView(await definitionOf(call))),

  [`PUT ${DEFINITION}`]: async (call) => {
    const body = await call.body(Wire.ResourceDefinitionModify)
    refuseFields(body, "drbd_port", "drbd_peer_slots")
    const operation = modifyDefinition({
      name: call.param("name"),
      group: unlessEmpty(body.resource_group),
      layers: unlessEmpty(body.layer_stack),
      properties: editsOf(body)
    })
    return modified("definition", await call.perform(operation))
  },

  [`DELETE ${DEFINITION}`]: async (call) => {
    const name = call.param("name")
    await call.copies.pause(name)
    return deleted("definition", await call.perform(deleteVolume({ name })))
  },

  [`GET ${DEFINITION}/volume-definitions`]: async (call) =>
    found(paged(call, (await definitionOf(call)).volumes).map(volumeDefinitionView)),

  [`POST ${DEFINITION}/volume-definitions`]: async (call) => {
    const body = await call.body(Wire.VolumeDefinitionCreate)
    const wanted = body.volume_definition
    refuseFields(body, "drbd_minor_number", "passphrase")
    refuseFields(wanted, "flags", "layer_data", "uuid")
    const operation = addVolume({
      name: call.param("name"),
      number: wanted.volume_number,
      size: bytesOfKiB(wanted.size_kib),
      properties: { set: wanted.props }
    })
    return created("volume", await call.perform(operation), 200)
  },

  [`GET ${DEFINITION}/volume-definitions/:number`]: async (call) => found(volumeDefinitionView(await volumeOf(call))),

  [`PUT ${DEFINITION}/volume-definitions/:number`]: async (call) => {
    const body = await call.body(Wire.VolumeDefinitionModify)
    refuseFields(body, "flags")
    // Parsed first and written last, so that a request with one bad half changes nothing.
    const properties = parsePropertyEdits(editsOf(body))
    const volume = { name: call.param("name"), number: (await volumeOf(call)).number }
    const size = body.size_kib === undefined ? undefined : bytesOfKiB(body.size_kib)
    const resized = size === undefined ? undefined : await call.perform(setVolumeSize({ ...volume, size }))
    const edited = await call.perform(editVolumeProperties({ ...volume, properties }))
    return resized?.steps.length === 0 && edited.steps.length === 0
      ? warning("volume", Wire.RetCode.SizeUnchanged, resized)
      : modified("volume", resized ?? edited)
  },

  [`DELETE ${DEFINITION}/volume-definitions/:number`]: async (call) =>
    deleted("volume", await call.perform(removeVolume({ name: call.param("name"), number: volumeNumber(call) })))
})
