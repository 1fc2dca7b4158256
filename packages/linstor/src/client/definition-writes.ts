import {
  sameLayers,
  sameName,
  type DefinitionChange,
  type DefinitionRef,
  type NewDefinition,
  type Placement,
  type VolumeSize
} from "@volguard/core"
import { DEFAULT_GROUP, quoted } from "@volguard/core/internal"
import type { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type {
  AutoPlaceRequest,
  ResourceDefinitionCreate,
  ResourceDefinitionModify,
  VolumeDefinitionCreate
} from "../wire/index.js"
import { route } from "./api.js"
import { inheritedNotes, isUnproven, restoreNotes } from "./data-state.js"
import { checkKeys, keyToWire, propertiesToWire, type Link } from "./dialect.js"
import { alreadyExists, conflict, notFound } from "./errors.js"
import { filesystemObstacle, newName, refusal, replicaObstacle, unsupported } from "./obstacles.js"
import { creating, existingGroup, pinnedDefinition } from "./preconditions.js"
import { getDefinition } from "./reads.js"
import { wholeKiB } from "./sizes.js"

type Write = Effect.Effect<void, PortError>

export const createDefinition = (link: Link, { name, group, layers, properties }: NewDefinition): Write =>
  Effect.gen(function* () {
    yield* checkKeys(properties)
    const body: ResourceDefinitionCreate = {
      resource_definition: {
        name: yield* newName(link, name),
        props: propertiesToWire(link, properties),
        ...(!sameName(group, DEFAULT_GROUP) && { resource_group_name: (yield* existingGroup(link, group)).name }),
        ...(layers && { layer_data: layers.map((type) => ({ type })) })
      }
    }
    const write = link.api.write("POST", "resource-definitions", body)
    yield* creating(`The volume ${quoted(name)}`, write, getDefinition(link, name))
  })

export const updateDefinition = (link: Link, ref: DefinitionRef, change: DefinitionChange): Write =>
  Effect.gen(function* () {
    yield* checkKeys(change.set)
    const group = change.group === undefined ? undefined : yield* existingGroup(link, change.group)
    const { definition, wire } = yield* pinnedDefinition(link, ref)
    const { name, id, data } = definition
    const layers = change.layers && !sameLayers(change.layers, definition.layers ?? []) ? change.layers : undefined
    if (layers && data !== "none") return yield* conflict(`The volume ${quoted(name)} holds data under its layers.`)
    if (layers && link.server.kind === "blockstor") {
      return yield* refusal(
        unsupported(
          `blockstor cannot change the layers of ${quoted(name)}: it accepts the request and ignores it.`,
          "Create the volume with the layers that it needs."
        )
      )
    }
    // LINSTOR's own evidence that a restore worked is short-lived, and this write may rest on it.
    const proof = isUnproven(wire) && data === "present" ? { [restoreNotes(id).proven]: "1" } : {}
    const body: ResourceDefinitionModify = {
      override_props: { ...propertiesToWire(link, change.set ?? {}), ...proof },
      delete_props: [...(change.delete ?? []).map((key) => keyToWire(link, key)), ...inheritedNotes(wire)],
      ...(group && !sameName(group.name, definition.group) && { resource_group: group.name }),
      ...(layers && { layer_stack: layers })
    }
    yield* link.api.write("PUT", route`resource-definitions/${name}`, body)
  })

export const deleteDefinition = (link: Link, ref: DefinitionRef): Write =>
  Effect.gen(function* () {
    const { name, replicas } = (yield* pinnedDefinition(link, ref)).definition
    // blockstor does not check this itself.
    if (replicas.some(({ inUse }) => inUse)) return yield* conflict(`The volume ${quoted(name)} is in use.`)
    yield* link.api.write("DELETE", route`resource-definitions/${name}`)
  })

export const addVolumes = (link: Link, ref: DefinitionRef, volumes: readonly VolumeSize[]): Write =>
  Effect.gen(function* () {
    const { definition } = yield* pinnedDefinition(link, ref)
    const taken = volumes.find(({ number }) => definition.volumes.some((volume) => volume.number === number))
    if (taken) return yield* alreadyExists(`${quoted(definition.name)} already has a volume ${taken.number}.`)
    for (const { number, sizeBytes } of volumes) {
      const body: VolumeDefinitionCreate = {
        volume_definition: { volume_number: number, size_kib: yield* wholeKiB(sizeBytes) }
      }
      yield* link.api.write("POST", route`resource-definitions/${definition.name}/volume-definitions`, body)
    }
  })

export const resizeVolume = (link: Link, ref: DefinitionRef, { number, sizeBytes }: VolumeSize): Write =>
  Effect.gen(function* () {
    const size_kib = yield* wholeKiB(sizeBytes)
    const { name, volumes } = (yield* pinnedDefinition(link, ref)).definition
    const volume = volumes.find((each) => each.number === number)
    if (volume === undefined) return yield* notFound(`${quoted(name)} has no volume ${number}.`)
    // LINSTOR shrinks a volume that it is sent a smaller size for.
    if ((yield* wholeKiB(volume.sizeBytes)) > size_kib) {
      return yield* conflict(`Volume ${number} of ${quoted(name)} is already larger than ${sizeBytes} bytes.`)
    }
    yield* link.api.write("PUT", route`resource-definitions/${name}/volume-definitions/${number}`, { size_kib })
  })

export const placeReplicas = (link: Link, ref: DefinitionRef, placement: Placement): Write =>
  Effect.gen(function* () {
    const { definition, wire } = yield* pinnedDefinition(link, ref)
    const { name, layers, data } = definition
    if (data !== "present" && (data !== "none" || isUnproven(wire))) {
      return yield* conflict(`The volume ${quoted(name)} has an unfinished fill, and a new replica would be empty.`)
    }
    const held = definition.replicas.flatMap(({ node, diskless }) => (diskless ? [] : [node]))
    const named = [...held, ...placement.nodes.filter((node) => !held.some((holder) => sameName(holder, node)))]
    const count = Math.max(placement.count, named.length)
    const obstacle =
      filesystemObstacle(placement.filesystem) ?? (layers && count > held.length && replicaObstacle(count, layers))
    if (obstacle) return yield* refusal(obstacle)
    // Always the total, and never additional_place_count, so that a repeat adds nothing.
    const placeUpTo = (place_count: number, node_name_list?: readonly string[]) => {
      const pools = placement.pool === undefined ? undefined : [placement.pool]
      const body: AutoPlaceRequest = { select_filter: { place_count, node_name_list, storage_pool_list: pools } }
      return link.api.write("POST", route`resource-definitions/${name}/autoplace`, body)
    }
    if (named.length > held.length) yield* placeUpTo(named.length, named)
    if (count > named.length) yield* placeUpTo(count)
  })
