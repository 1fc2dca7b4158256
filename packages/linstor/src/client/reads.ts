import { sameName, type Definition, type Group, type Snapshot } from "@volguard/core"
import { DEFAULT_GROUP, foldName, quoted, readSnapshotMarker } from "@volguard/core/internal"
import { PortError, type DefinitionQuery, type SnapshotQuery, type StorePage } from "@volguard/runtime"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Resource } from "../wire/index.js"
import type { Link } from "./dialect.js"
import { DEFINITIONS, GROUPS, REPLICAS, SNAPSHOTS, type ListedDefinition } from "./listings.js"
import { hasFlag } from "./replicas.js"
import { originOf, toDefinition, toGroup, toSnapshot, type Identified } from "./translate.js"

/** A definition as the store port shows it, and as the server sent it. */
export interface Sighting {
  readonly definition: Definition
  readonly wire: ListedDefinition
  readonly replicas: readonly Resource[]
}

/** Up to this many names go in one URL. Beyond that it is cheaper to list everything. */
const MAX_NAMES_IN_QUERY = 40

function identified<T extends { readonly name: string; readonly uuid?: string }>(
  objects: readonly T[]
): Effect.Effect<readonly Identified<T>[], PortError> {
  const nameless = objects.find(({ uuid }) => !uuid)
  if (nameless === undefined) return Effect.succeed(objects as readonly Identified<T>[])
  return Effect.fail(
    new PortError({
      reason: "Refused",
      code: "ControllerGivesNoIdentity",
      message: `The controller gives ${quoted(nameless.name)} no uuid, so a later object of that name could pass for it.`,
      remedy: "Use a controller that gives uuids. blockstor does so with its Kubernetes store."
    })
  )
}

function sliced<T>(items: readonly T[], keyOf: (item: T) => string, { offset = 0, limit }: StorePage): T[] {
  return items
    .map((item) => ({ item, key: foldName(keyOf(item)) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .slice(offset, limit === undefined ? undefined : offset + limit)
    .map(({ item }) => item)
}

// Single objects are read through filtered listings. An empty list under HTTP 200 is the controller's own word that
// the object is absent, which a 404 need not be, and every server matches these filters without regard to case.
const readDefinitions = ({ api }: Link, names?: readonly string[]) =>
  api.list(DEFINITIONS, { resource_definitions: names, with_volume_definitions: "true" })

const readDefinition = (link: Link, name: string) =>
  Effect.gen(function* () {
    const listed = yield* readDefinitions(link, [name])
    return (yield* identified(listed.filter((wire) => sameName(wire.name, name)))).at(0)
  })

export const getDefinitionId = (link: Link, name: string): Effect.Effect<string | undefined, PortError> =>
  Effect.map(readDefinition(link, name), (wire) => wire?.uuid)

export const sightDefinition = (link: Link, name: string): Effect.Effect<Sighting | undefined, PortError> =>
  Effect.gen(function* () {
    const isNamed = (replica: Resource): boolean => sameName(replica.name, name)
    const wire = yield* readDefinition(link, name)
    if (wire === undefined) return undefined
    // In this order, a marker is never newer than the replicas that are judged beside it.
    const replicas = (yield* link.api.list(REPLICAS, { resources: wire.name })).filter(isNamed)
    return { definition: toDefinition(link, wire, replicas), wire, replicas }
  })

export const getDefinition = (link: Link, name: string): Effect.Effect<Definition | undefined, PortError> =>
  Effect.map(sightDefinition(link, name), (sighting) => sighting?.definition)

const withReplicas = (link: Link, chosen: readonly Identified<ListedDefinition>[]) =>
  Effect.gen(function* () {
    if (chosen.length === 0) return []
    const resources = chosen.length <= MAX_NAMES_IN_QUERY ? chosen.map(({ name }) => name) : undefined
    const replicas = Arr.groupBy(yield* link.api.list(REPLICAS, { resources }), ({ name }) => foldName(name))
    return chosen.map((wire) => toDefinition(link, wire, replicas[foldName(wire.name)] ?? []))
  })

export const listDefinitions = (link: Link, query: DefinitionQuery): Effect.Effect<readonly Definition[], PortError> =>
  Effect.gen(function* () {
    const { group, withProperty } = query
    const matching = (yield* identified(yield* readDefinitions(link))).filter(
      (wire) =>
        (group === undefined || sameName(wire.resource_group_name || DEFAULT_GROUP, group)) &&
        (withProperty === undefined || Object.hasOwn(toDefinition(link, wire, []).properties, withProperty))
    )
    return yield* withReplicas(
      link,
      sliced(matching, ({ name }) => name, query)
    )
  })

/** A snapshot that another tool took has no note of its stack, so its source's stands in. */
const withLayers = (link: Link, snapshots: readonly Snapshot[]) =>
  Effect.gen(function* () {
    const names = [...new Set(snapshots.flatMap(({ layers, source }) => (layers ? [] : [source])))]
    if (names.length === 0) return snapshots
    const listed = yield* readDefinitions(link, names.length <= MAX_NAMES_IN_QUERY ? names : undefined)
    const sources = yield* withReplicas(link, yield* identified(listed))
    const stacks = new Map(sources.map(({ name, layers }) => [foldName(name), layers]))
    return snapshots.map((snapshot) => {
      const layers = snapshot.layers ?? stacks.get(foldName(snapshot.source))
      return { ...snapshot, ...(layers && { layers }) }
    })
  })

/** blockstor's satellites go back to the snapshot that a definition's marker names, whenever they add a replica. */
const withDependents = (link: Link, snapshots: readonly Snapshot[]) =>
  Effect.gen(function* () {
    if (!link.capabilities.copiesNeedSnapshot || snapshots.length === 0) return snapshots
    const restored = Arr.groupBy(yield* link.api.list(DEFINITIONS), (wire) => {
      const origin = originOf(link, wire)
      return origin ? foldName(`${origin.source}@${origin.name}`) : ""
    })
    return snapshots.map((snapshot) => ({
      ...snapshot,
      dependents: (restored[foldName(`${snapshot.source}@${snapshot.name}`)] ?? []).map(({ name }) => name).sort()
    }))
  })

/** Our own server keeps at a restore that fails, and holds on to its snapshot until the target is deleted. */
const withRestoreUnderWay = (link: Link, snapshot: Snapshot) =>
  Effect.gen(function* () {
    const target = link.server.kind === "volguard" ? readSnapshotMarker(snapshot)?.clone?.target : undefined
    const wire = target === undefined ? undefined : yield* readDefinition(link, target)
    return wire && hasFlag(wire, "RESTORE_TARGET") ? { ...snapshot, dependents: [wire.name] } : snapshot
  })

const readSnapshots = (
  link: Link,
  query: SnapshotQuery,
  name?: string
): Effect.Effect<readonly Snapshot[], PortError> =>
  Effect.gen(function* () {
    const { source } = query
    const matching = (yield* link.api.list(SNAPSHOTS, { resources: source })).filter(
      (wire) =>
        (source === undefined || sameName(wire.resource_name, source)) &&
        (name === undefined || sameName(wire.name, name))
    )
    const chosen = yield* identified(sliced(matching, (wire) => `${wire.resource_name} ${wire.name}`, query))
    const snapshots = yield* Effect.forEach(chosen, (wire) => withRestoreUnderWay(link, toSnapshot(link, wire)))
    return yield* withDependents(link, yield* withLayers(link, snapshots))
  })

export const listSnapshots = (link: Link, query: SnapshotQuery): Effect.Effect<readonly Snapshot[], PortError> =>
  readSnapshots(link, query)

export const getSnapshot = (link: Link, source: string, name: string): Effect.Effect<Snapshot | undefined, PortError> =>
  Effect.map(readSnapshots(link, { source }, name), ([snapshot]) => snapshot)

const readGroups = (link: Link, name?: string): Effect.Effect<readonly Group[], PortError> =>
  Effect.gen(function* () {
    const listed = yield* identified(yield* link.api.list(GROUPS, { resource_groups: name }))
    const groups = listed.map((wire) => toGroup(link, wire))
    if (groups.some((group) => sameName(group.name, DEFAULT_GROUP))) return groups
    // blockstor makes the default group only when a definition first needs it.
    const unmade = { name: DEFAULT_GROUP, id: DEFAULT_GROUP, properties: {} }
    return link.server.kind === "blockstor" ? [...groups, unmade] : groups
  })

export const listGroups = (link: Link, page: StorePage): Effect.Effect<readonly Group[], PortError> =>
  Effect.map(readGroups(link), (groups) => sliced(groups, ({ name }) => name, page))

export const getGroup = (link: Link, name: string): Effect.Effect<Group | undefined, PortError> =>
  Effect.map(readGroups(link, name), (groups) => groups.find((group) => sameName(group.name, name)))
