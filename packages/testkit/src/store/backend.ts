import {
  applyPropertyEdits,
  resolveLayers,
  sameLayers,
  sameName,
  type Definition,
  type DefinitionChange,
  type DefinitionRef,
  type Fill,
  type LayerStack,
  type NewDefinition,
  type NewGroup,
  type Placement,
  type Properties,
  type Snapshot,
  type SnapshotRef,
  type StoreCapabilities,
  type VolumeSize
} from "@volguard/core"
import { foldName, quoted } from "@volguard/core/internal"
import { failure, snapshotKey, StoreState, type Content } from "./state.js"

/** What a simulated backend is like. */
export interface BackendTraits {
  readonly capabilities: StoreCapabilities
  readonly nodes: readonly string[]
  readonly dependentCopies: boolean
}

/** What a layer's formatter leaves of the bytes that it is brought up over. */
const FORMATTED_OVER = "(formatted over)"

const sizesOf = (volumes: readonly VolumeSize[]): VolumeSize[] =>
  volumes.map(({ number, sizeBytes }) => ({ number, sizeBytes }))

/** The writes of a store, done at once. It enforces what a real backend does, and none of volguard's own rules. */
export class StoreBackend {
  readonly state: StoreState

  constructor(private readonly traits: BackendTraits) {
    this.state = new StoreState(traits.capabilities.conditionalWrites)
  }

  pinned(ref: DefinitionRef): Definition {
    const found = this.state.definition(ref.name)
    if (found.id === ref.id && (ref.version ?? found.version) === found.version) return found
    throw failure("Conflict", `Volume ${quoted(ref.name)} has changed since it was read.`)
  }

  layersOf(definition: Definition): LayerStack {
    return resolveLayers(definition.layers, this.state.groups.get(foldName(definition.group))?.layers)
  }

  withDependents(snapshot: Snapshot): Snapshot {
    if (!this.traits.dependentCopies) return snapshot
    const dependents = [...this.state.definitions.values()].filter(({ id }) => this.filledFrom.get(id) === snapshot.id)
    return { ...snapshot, dependents: dependents.map(({ name }) => name) }
  }

  private readonly filledFrom = new Map<string, string>()

  private living(ref: DefinitionRef): Definition {
    const found = this.pinned(ref)
    if (found.deleting) throw failure("Conflict", `Volume ${quoted(ref.name)} is being deleted.`)
    return found
  }

  private pinnedSnapshot({ source, name, id }: SnapshotRef): Snapshot {
    const found = this.state.snapshot(source, name)
    if (found.id !== id) throw failure("Conflict", `Snapshot ${quoted(name)} was deleted and taken again.`)
    return found
  }

  private groupName(name: string): string {
    const group = this.state.groups.get(foldName(name))
    if (group === undefined) throw failure("NotFound", `There is no group ${quoted(name)}.`)
    return group.name
  }

  createDefinition(definition: NewDefinition): Definition {
    const { name } = definition
    if (this.state.definitions.has(foldName(name))) throw failure("AlreadyExists", `Volume ${quoted(name)} exists.`)
    const group = this.groupName(definition.group)
    this.state.save({
      ...definition,
      group,
      id: this.state.freshId(),
      volumes: [],
      replicas: [],
      data: "none",
      deleting: false
    })
    return this.state.definition(name)
  }

  updateDefinition(ref: DefinitionRef, change: DefinitionChange): void {
    const found = this.pinned(ref)
    const { layers = found.layers, group = found.group } = change
    if (change.layers && found.data !== "none" && !sameLayers(change.layers, this.layersOf(found))) {
      throw failure("Conflict", `Volume ${quoted(ref.name)} holds data, so its layers cannot change.`)
    }
    const properties = applyPropertyEdits(found.properties, change)
    this.state.save({ ...found, ...(layers && { layers }), group: this.groupName(group), properties })
  }

  deleteDefinition(ref: DefinitionRef): void {
    const { name, id, replicas } = this.pinned(ref)
    if (replicas.some(({ inUse }) => inUse)) throw failure("Conflict", `Volume ${quoted(name)} is in use.`)
    if ([...this.state.snapshots.values()].some(({ source }) => sameName(source, name))) {
      throw failure("Conflict", `Volume ${quoted(name)} has snapshots.`)
    }
    this.state.definitions.delete(foldName(name))
    this.state.contents.delete(id)
  }

  addVolumes(ref: DefinitionRef, added: readonly VolumeSize[]): void {
    const found = this.living(ref)
    const volumes = [...found.volumes, ...sizesOf(added)].sort((a, b) => a.number - b.number)
    if (new Set(volumes.map(({ number }) => number)).size < volumes.length) {
      throw failure("AlreadyExists", `Volume ${quoted(ref.name)} already has one of these volume numbers.`)
    }
    this.state.save({ ...found, volumes })
  }

  resizeVolume(ref: DefinitionRef, { number, sizeBytes }: VolumeSize): void {
    const found = this.living(ref)
    const volume = found.volumes.find((candidate) => candidate.number === number)
    if (volume === undefined) throw failure("NotFound", `${quoted(ref.name)} has no volume ${number}.`)
    if (volume.sizeBytes > sizeBytes) throw failure("Conflict", `Volume ${quoted(ref.name)} is already larger.`)
    this.state.save({ ...found, volumes: found.volumes.map((old) => (old === volume ? { number, sizeBytes } : old)) })
  }

  private createByFill(name: string, snapshot: Snapshot): Definition {
    const { group } = this.state.definition(snapshot.source)
    const made = this.createDefinition({ name, group, layers: snapshot.layers, properties: {} })
    return { ...made, volumes: snapshot.volumes, origin: { source: snapshot.source, name: snapshot.name } }
  }

  fillVolumes({ snapshot: ref, target: into, nodes }: Fill): void {
    const { capabilities } = this.traits
    const snapshot = this.pinnedSnapshot(ref)
    if (snapshot.state !== "ready") throw failure("Conflict", `Snapshot ${quoted(ref.name)} is not ready.`)
    if (!("id" in into) && capabilities.copyOrder === "targetFirst") {
      throw failure("Invalid", `Volume ${quoted(into.name)} has to be created before it is filled.`)
    }
    const target = "id" in into ? this.living(into) : this.createByFill(into.name, snapshot)
    if (target.data !== "none") throw failure("Conflict", `Volume ${quoted(target.name)} already holds data.`)
    const describe = (volumes: readonly VolumeSize[]) => volumes.map((v) => `${v.number}=${v.sizeBytes}`).join()
    if (describe(target.volumes) !== describe(snapshot.volumes)) {
      throw failure("Conflict", `Volume ${quoted(target.name)} does not have the snapshot's volumes.`)
    }
    const layers = this.layersOf(target)
    const bringUp = (content: Content): Content =>
      layers.every((kind) => content.layers.includes(kind)) ? content : { text: FORMATTED_OVER, layers }
    const contents = [...(this.state.contents.get(snapshot.id) ?? [])]
    this.state.contents.set(target.id, new Map(contents.map(([number, content]) => [number, bringUp(content)])))
    this.filledFrom.set(target.id, snapshot.id)
    this.state.save({
      ...target,
      layers,
      data: "present",
      replicas: (nodes.length > 0 ? nodes : snapshot.nodes).map((node) => ({ node, usable: true, inUse: false })),
      properties: { ...target.properties, ...(capabilities.fillCopiesProperties && snapshot.sourceProperties) }
    })
  }

  placeReplicas(ref: DefinitionRef, { count, nodes }: Placement): void {
    const found = this.living(ref)
    const isIn = (names: readonly string[], node: string): boolean => names.some((name) => sameName(name, node))
    const held = found.replicas.map(({ node }) => node)
    const free = this.traits.nodes.filter((node) => !isIn(held, node))
    const named = free.filter((node) => isIn(nodes, node))
    const added = [...named, ...free.filter((node) => !isIn(nodes, node))].slice(
      0,
      Math.max(count - held.length, named.length)
    )
    if (held.length + added.length < count || !nodes.every((node) => isIn(this.traits.nodes, node))) {
      throw failure("Refused", `There are not the nodes for ${count} replicas of ${quoted(ref.name)}.`)
    }
    if (added.length === 0) return
    const replicas = [...found.replicas, ...added.map((node) => ({ node, usable: true, inUse: false }))]
    this.state.save({ ...found, layers: this.layersOf(found), data: "present", replicas })
  }

  createSnapshot(ref: DefinitionRef, name: string, properties: Properties, createdAt: number): Snapshot {
    const source = this.living(ref)
    const key = snapshotKey(source.name, name)
    if (this.state.snapshots.has(key)) throw failure("AlreadyExists", `Snapshot ${quoted(name)} exists.`)
    if (source.data !== "present") throw failure("Conflict", `Volume ${quoted(ref.name)} holds no data.`)
    const snapshot: Snapshot = {
      source: source.name,
      name,
      id: this.state.freshId(),
      state: "ready",
      createdAt,
      volumes: sizesOf(source.volumes),
      layers: source.layers,
      properties,
      sourceProperties: source.properties,
      nodes: source.replicas.map(({ node }) => node)
    }
    this.state.snapshots.set(key, snapshot)
    this.state.contents.set(snapshot.id, this.state.contents.get(source.id) ?? new Map())
    return snapshot
  }

  deleteSnapshot(ref: SnapshotRef): void {
    const { id, dependents = [] } = this.withDependents(this.pinnedSnapshot(ref))
    if (dependents.length > 0) throw failure("Conflict", `Snapshot ${quoted(ref.name)} has dependents.`)
    this.state.snapshots.delete(snapshotKey(ref.source, ref.name))
    this.state.contents.delete(id)
  }

  createGroup(group: NewGroup): void {
    const key = foldName(group.name)
    if (this.state.groups.has(key)) throw failure("AlreadyExists", `Group ${quoted(group.name)} exists.`)
    this.state.groups.set(key, { ...group, id: this.state.freshId() })
  }

  deleteGroup(name: string, id: string): void {
    this.groupName(name)
    const isUsed = [...this.state.definitions.values()].some(({ group }) => sameName(group, name))
    if (isUsed || this.state.groups.get(foldName(name))?.id !== id) {
      throw failure("Conflict", `Group ${quoted(name)} has volumes, or was deleted and made again.`)
    }
    this.state.groups.delete(foldName(name))
  }
}
