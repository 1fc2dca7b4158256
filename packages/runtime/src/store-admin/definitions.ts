import { decideVolumeExpansion, parseName, parseSize, type Size } from "@volguard/core"
import {
  decideDefinition,
  decideDefinitionChange,
  decideReplicaPlacement,
  decideReplicaRemoval,
  decideVolumeAddition,
  decideVolumeEdit,
  decideVolumeRemoval,
  DEFAULT_GROUP,
  judgeShrink,
  needsOfPlacement,
  parseDefinitionRequest,
  parsePlacementRequest,
  parseVolumeRequest,
  type DefinitionObservation,
  type DefinitionRequest,
  type NumberedVolumeRequest,
  type PlacementRequest
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import type { PortError } from "../ports/port-error.js"
import { defineStoreOperation } from "../store/define.js"
import { readUnfinished } from "../store/reads.js"
import { defineCommand, readStackSupport, type AdminOperation, type AdminPorts } from "./define.js"

const observeDefinition = (
  ports: AdminPorts,
  request: Pick<DefinitionRequest, "name" | "group">
): Effect.Effect<DefinitionObservation, PortError> =>
  Effect.gen(function* () {
    const { store } = ports
    const definition = yield* store.getDefinition(request.name)
    const group = yield* store.getGroup(definition?.group ?? DEFAULT_GROUP)
    const nextGroup = request.group === undefined ? group : yield* store.getGroup(request.group)
    return { ...(yield* readStackSupport(ports)), definition, group, nextGroup }
  })

const observePart = ({ store }: AdminPorts, name: string) =>
  Effect.map(Effect.all({ definition: store.getDefinition(name), unfinished: readUnfinished(store) }), (read) => ({
    ...read,
    capabilities: store.capabilities
  }))

/** Creates a definition with no volumes and no marker. */
export const defineVolume = (request: DefinitionRequest): AdminOperation =>
  validated("define", () => {
    const checked = parseDefinitionRequest(request)
    return defineCommand({
      name: "define",
      observe: (ports) => observeDefinition(ports, checked),
      decide: (observed) => decideDefinition(checked, observed),
      endsWith: "CreateDefinition"
    })
  })

/** Changes a definition's properties, group and layers in one write. */
export const modifyDefinition = (request: DefinitionRequest): AdminOperation =>
  validated("modify", () => {
    const checked = parseDefinitionRequest(request)
    return defineCommand({
      name: "modify",
      observe: (ports) => observeDefinition(ports, checked),
      decide: (observed) => decideDefinitionChange(checked, observed),
      endsWith: "UpdateDefinition"
    })
  })

export const addVolume = (request: NumberedVolumeRequest & { readonly size: Size }): AdminOperation =>
  validated("define", () => {
    const checked = { ...parseVolumeRequest(request), sizeBytes: parseSize(request.size) }
    return defineCommand({
      name: "define",
      observe: (ports) => observeDefinition(ports, checked),
      decide: (observed) => decideVolumeAddition(checked, observed),
      endsWith: "AddVolume"
    })
  })

/** `expandVolume`, except that it refuses a size below the present one. */
export const setVolumeSize = (request: { name: string; number: number; size: Size }): AdminOperation =>
  validated("expand", () => {
    const { name, number = 0 } = parseVolumeRequest(request)
    const size = parseSize(request.size)
    return defineStoreOperation({
      name: "expand",
      lock: name,
      observe: (store, { performed }) =>
        Effect.map(store.getDefinition(name), (definition) => ({ definition, hasGrown: performed.length > 0 })),
      decide: ({ definition, hasGrown }) =>
        (hasGrown ? undefined : judgeShrink(definition, number, size)) ??
        decideVolumeExpansion({ name, number, size }, definition)
    })
  })

export const editVolumeProperties = (request: NumberedVolumeRequest): AdminOperation =>
  validated("modify", () => {
    const checked = parseVolumeRequest(request)
    return defineCommand({
      name: "modify",
      observe: ({ store }) => store.getDefinition(checked.name),
      decide: (definition) => decideVolumeEdit(checked, definition),
      endsWith: "EditVolumeProperties"
    })
  })

export const removeVolume = (request: NumberedVolumeRequest): AdminOperation =>
  validated("delete", () => {
    const checked = parseVolumeRequest(request)
    return defineCommand({
      name: "delete",
      observe: (ports) => observePart(ports, checked.name),
      decide: (observed) => decideVolumeRemoval(checked, observed),
      endsWith: "RemoveVolume"
    })
  })

/** Gives a definition that holds no data its one replica, which starts out empty. */
export const placeReplica = (request: PlacementRequest): AdminOperation =>
  validated("place", () => {
    const checked = parsePlacementRequest(request)
    return defineCommand({
      name: "place",
      observe: (ports) =>
        Effect.gen(function* () {
          const observed = {
            ...(yield* observeDefinition(ports, checked)),
            node: yield* ports.admin.getNode(),
            controllerProperties: yield* ports.admin.getControllerProperties()
          }
          if (observed.definition?.data !== "none") return observed
          return { ...observed, readiness: yield* ports.store.getReadiness(needsOfPlacement(checked, observed)) }
        }),
      decide: (observed) => decideReplicaPlacement(checked, observed),
      endsWith: "PlaceReplicas"
    })
  })

export const removeReplica = (request: { readonly name: string; readonly node: string }): AdminOperation =>
  validated("delete", () => {
    const checked = { name: parseName("volume", request.name), node: parseName("node", request.node) }
    return defineCommand({
      name: "delete",
      observe: (ports) => observePart(ports, checked.name),
      decide: (observed) => decideReplicaRemoval(checked, observed),
      endsWith: "RemoveReplica"
    })
  })
