import { parseLayerStack, sameLayers } from "../layers/stack.js"
import { DEFAULT_GROUP, parseName, sameName } from "../names/name.js"
import { act, done, refuse, type Decision } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { diffProperties, parsePropertyEdits } from "../properties/properties.js"
import { checkFields, optional } from "../requests/fields.js"
import type { Definition, Group, StoreCapabilities } from "./model.js"
import { judgeLayerSupport } from "./readiness.js"
import type { DeletionObservation } from "./removal.js"
import type { CreateGroupRequest } from "./requests.js"
import type { NewGroup, StoreStep } from "./writes.js"

export function parseGroupRequest(request: CreateGroupRequest): NewGroup {
  checkFields(request, ["name", "layers", "properties"])
  return {
    name: parseName("group", request.name),
    layers: optional(request.layers, parseLayerStack),
    properties: parsePropertyEdits({ set: request.properties }).set
  }
}

export function decideGroup(
  group: NewGroup,
  { found, capabilities }: { readonly found?: Group; readonly capabilities: StoreCapabilities }
): Decision<StoreStep> {
  const name = quoted(group.name)
  if (found === undefined) {
    return (
      judgeLayerSupport(group.layers ?? [], capabilities) ?? act({ _tag: "CreateGroup", group }, `Create group ${name}`)
    )
  }
  const differences = [
    ...(sameLayers(found.layers ?? [], group.layers ?? []) ? [] : ["layers"]),
    ...(Object.keys(diffProperties(found.properties, group.properties).set).length === 0 ? [] : ["properties"])
  ]
  if (differences.length === 0) return done("Created", `Group ${name} is there.`, { id: found.id })
  const message = `Group ${name} already exists, with other ${differences.join(" and ")}.`
  return refuse("GroupExists", message, "Choose another name, or delete that group first.")
}

export function decideGroupDeletion(
  name: string,
  { found, firstId, members }: DeletionObservation<Group> & { readonly members: readonly Definition[] }
): Decision<StoreStep> {
  if (sameName(name, DEFAULT_GROUP)) {
    return refuse("DefaultGroup", `Group ${quoted(name)} is the default, and cannot be deleted.`, "Leave it in place.")
  }
  if (!found || found.id !== firstId) return done("Deleted", `The group ${quoted(name)} is gone.`)
  if (members.length === 0) return act({ _tag: "DeleteGroup", name, id: found.id }, `Delete group ${quoted(name)}`)
  const blockers = members.map((member) => member.name)
  const message = `Will not delete group ${quoted(name)}: its volumes include ${blockers.map(quoted).join(", ")}.`
  return refuse("GroupInUse", message, "Delete its volumes first.", { details: { blockers } })
}
