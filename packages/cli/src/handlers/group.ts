import { parseName } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { createGroup, deleteGroup } from "@volguard/runtime"
import { openStore } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"
import { layersOf, propertiesOf, type ShapeFlags } from "./shape.js"

export const createGroupCommand: Handler<[name: string], ShapeFlags> = async (invocation, [name], flags) =>
  invocation.perform(
    createGroup({ name, layers: layersOf(flags.layers), properties: propertiesOf(flags.set) }),
    await openStore(invocation)
  )

export const listGroupsCommand: Handler<[], object> = async (invocation) => {
  const { store } = await openStore(invocation)
  invocation.list(await invocation.call(store.listGroups({}), {}), {
    NAME: ({ name }) => name,
    LAYERS: ({ layers }) => layers?.join(",") ?? "-",
    PROPERTIES: ({ properties }) => String(Object.keys(properties).length)
  })
}

export const deleteGroupCommand: Handler<[name: string], object> = async (invocation, [name]) => {
  parseName("group", name)
  const ports = await openStore(invocation)
  await invocation.confirm(`Delete group ${quoted(name)}?`)
  return invocation.perform(deleteGroup({ name }), ports)
}
