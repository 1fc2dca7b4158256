// What the store port promises of each call.
import { resolveLayers, type Fill, type Snapshot } from "@volguard/core"
import { DEFAULT_GROUP, definitionRef, foldName, snapshotRef } from "@volguard/core/internal"
import { describe, expect, it } from "vitest"
import { eventually, isUsable, MIB, reasonOf, type Workbench } from "./store-workbench.js"

const namesOf = (objects: readonly { readonly name: string }[]): string[] => objects.map(({ name }) => name)

const gone = (read: () => Promise<unknown>): Promise<boolean> =>
  eventually("a removal to finish", async () => (await read()) === undefined)

/** A fill of a new target, in whichever order the store wants. */
async function prepareFill(bench: Workbench, snapshot: Snapshot): Promise<Fill> {
  const base = { snapshot: snapshotRef(snapshot), nodes: snapshot.nodes.slice(0, 1), consume: false }
  if (bench.port.capabilities.copyOrder === "fillCreatesTarget") return { ...base, target: { name: bench.name("vol") } }
  const { name, id } = await bench.define({ "Aux/own": "kept" })
  await bench.store.addVolumes({ name, id }, snapshot.volumes)
  return { ...base, target: { name, id } }
}

function definitionCases(current: () => Workbench): void {
  it("knows what is absent", async () => {
    const { store, name } = current()
    expect(await store.getDefinition(name("none"))).toBeUndefined()
    expect(await store.getSnapshot(name("none"), name("none"))).toBeUndefined()
    expect(await store.listSnapshots({ source: name("none") })).toEqual([])
    expect(await store.getGroup(name("none"))).toBeUndefined()
  })

  it("writes a definition and its markers in one go, and finds it under any case", async () => {
    const { store, define, layers } = current()
    const properties = { "Aux/team": 'a "b" ü/&=', "Aux/volguard/contract": "{}" }
    const made = await define(properties)
    expect(made).toMatchObject({ properties, volumes: [], replicas: [], data: "none", deleting: false })
    expect([foldName(made.group), made.layers]).toEqual([foldName(DEFAULT_GROUP), layers])
    expect(await store.getDefinition(made.name.toUpperCase())).toEqual(made)
    if (store.getDefinitionId) expect(await store.getDefinitionId(made.name.toUpperCase())).toBe(made.id)
  })

  it("lets exactly one of several racing creates win", async () => {
    const { store, name, read } = current()
    const contested = name("vol")
    const reasons = await Promise.all(
      ["0", "1", "2", "3"].map((racer) => {
        const spelled = racer === "3" ? contested.toUpperCase() : contested
        const properties = { "Aux/racer": racer }
        return reasonOf(store.createDefinition({ name: spelled, group: DEFAULT_GROUP, properties }))
      })
    )
    expect(reasons.toSorted()).toEqual(["AlreadyExists", "AlreadyExists", "AlreadyExists", "succeeded"])
    expect((await read(contested)).properties["Aux/racer"]).toBe(String(reasons.indexOf("succeeded")))
  })

  it("sets and deletes exactly the keys that it is given", async () => {
    const { store, define, read } = current()
    const made = await define({ "Aux/a": "1", "Aux/b": "1", "Aux/b/c": "1", "Aux/volguard/old": "1" })
    const change = { set: { "Aux/a": "2", "Aux/volguard/new": "2" }, delete: ["Aux/b", "Aux/volguard/old"] }
    await store.updateDefinition(definitionRef(made), change)
    const own = Object.entries((await read(made.name)).properties).filter(([key]) => key.startsWith("Aux/"))
    expect(Object.fromEntries(own)).toEqual({ "Aux/a": "2", "Aux/b/c": "1", "Aux/volguard/new": "2" })
  })

  it("turns down a write whose version is out of date", async () => {
    const { store, define, read, port } = current()
    const made = await define()
    expect(made.version !== undefined || !port.capabilities.conditionalWrites).toBe(true)
    await store.updateDefinition(definitionRef(made), { set: { "Aux/by": "first" } })
    const late = await reasonOf(store.updateDefinition(definitionRef(made), { set: { "Aux/by": "second" } }))
    const expected = made.version === undefined ? ["succeeded", "second"] : ["Conflict", "first"]
    expect([late, (await read(made.name)).properties["Aux/by"]]).toEqual(expected)
  })

  it("never lets a write reach a later bearer of the name", async () => {
    const { store, define, read, layers, name: newName } = current()
    const { name, id } = await define()
    const volume = { number: 0, sizeBytes: 8n * MIB }
    const writes = async (): Promise<string[]> => [
      await reasonOf(store.updateDefinition({ name, id }, { set: { "Aux/a": "1" } })),
      await reasonOf(store.addVolumes({ name, id }, [{ ...volume, number: 1 }])),
      await reasonOf(store.resizeVolume({ name, id }, { ...volume, sizeBytes: 16n * MIB })),
      await reasonOf(store.placeReplicas({ name, id }, { count: 1, nodes: [] })),
      await reasonOf(store.createSnapshot({ name, id }, newName("snap"), {})),
      await reasonOf(store.deleteDefinition({ name, id }))
    ]
    await store.deleteDefinition({ name, id })
    await gone(() => store.getDefinition(name))
    expect(new Set(await writes())).toEqual(new Set(["NotFound"]))

    await store.createDefinition({ name, group: DEFAULT_GROUP, layers, properties: {} })
    await store.addVolumes(definitionRef(await read(name)), [volume])
    const successor = await read(name)
    expect(successor.id).not.toBe(id)
    expect(new Set(await writes())).toEqual(new Set(["Conflict"]))
    expect(await read(name)).toEqual(successor)
  })

  it("lists in order of name, by property, by group and in slices", async () => {
    const { store, define, name } = current()
    const [key, group] = [`Aux/volguard/${name("key")}`, name("group")]
    await store.createGroup({ name: group, properties: {} })
    const made = [await define({ [key]: "x" }), await define({ [key]: "y" }, group), await define({ [key]: "z" })]
    await define()
    const inOrder = made.toSorted((a, b) => (foldName(a.name) < foldName(b.name) ? -1 : 1))
    expect(await store.listDefinitions({ withProperty: key })).toEqual(inOrder)
    expect(await store.listDefinitions({ withProperty: key, offset: 1, limit: 1 })).toEqual(inOrder.slice(1, 2))
    expect(await store.listDefinitions({ group: group.toUpperCase() })).toEqual(made.slice(1, 2))
  })
}

function volumeCases(current: () => Workbench): void {
  it("keeps volumes in order of number, and refuses a number that is taken", async () => {
    const { store, define, read } = current()
    const { name, id } = await define()
    const first = { number: 0, sizeBytes: 8n * MIB }
    const second = { number: 2, sizeBytes: 12n * MIB }
    await store.addVolumes({ name, id }, [second])
    await store.addVolumes({ name, id }, [first])
    const again = store.addVolumes({ name, id }, [{ number: 2, sizeBytes: 64n * MIB }])
    expect(await reasonOf(again)).toBe("AlreadyExists")
    expect(await read(name)).toMatchObject({ volumes: [first, second], data: "none", replicas: [] })
  })

  it("adds no replica when a placement is repeated", async () => {
    const { store, source, read, layers } = current()
    const placed = await source()
    const nodes = placed.replicas.flatMap(({ node, diskless }) => (diskless ? [] : [node]))
    expect(nodes).toHaveLength(1)
    expect((await store.getReadiness({ layers })).nodes).toEqual(expect.arrayContaining(nodes))
    await store.placeReplicas(definitionRef(placed), { count: 1, nodes })
    expect((await read(placed.name)).replicas).toEqual(placed.replicas)
  })

  it("grows a volume with its bytes, and never shrinks it", async () => {
    const { store, source, settled, expectCopy } = current()
    const made = await source()
    const ref = { name: made.name, id: made.id }
    await store.resizeVolume(ref, { number: 0, sizeBytes: 16n * MIB })
    await settled(made.name, isUsable)
    await store.resizeVolume(ref, { number: 0, sizeBytes: 16n * MIB })
    expect(await reasonOf(store.resizeVolume(ref, { number: 0, sizeBytes: 12n * MIB }))).toBe("Conflict")
    await settled(made.name, isUsable)
    const [volume] = (await expectCopy(made.name, made, [16n * MIB])).volumes
    expect(volume?.usableBytes ?? volume?.sizeBytes).toBeGreaterThanOrEqual(16n * MIB)
  })

  it("imports and exports images only if it says that it can", async () => {
    const { store, source, port, name } = current()
    const made = await source()
    const path = `/nonexistent/${name("image")}`
    const reasons = [
      await reasonOf(store.importImage(definitionRef(made), { path, id: "none" })),
      ...(port.capabilities.images ? [] : [await reasonOf(store.exportImage(definitionRef(made), 0, path))])
    ]
    if (port.capabilities.images) expect(reasons).not.toContain("succeeded")
    else expect(reasons).toEqual(["Refused", "Refused"])
  })
}

function snapshotCases(current: () => Workbench): void {
  it("records a snapshot with its markers, and its source as that was", async () => {
    const { store, source, snapshot, read, layers } = current()
    const made = await source({ sizes: [8n * MIB, 12n * MIB], properties: { "Aux/era": "old" } })
    const properties = { "Aux/volguard/contract": "{}", "Aux/note": "nightly" }
    const taken = await snapshot(made, properties)
    await store.updateDefinition(definitionRef(await read(made.name)), { set: { "Aux/era": "new" } })
    await store.resizeVolume(definitionRef(await read(made.name)), { number: 0, sizeBytes: 16n * MIB })

    const found = await store.getSnapshot(made.name.toUpperCase(), taken.name.toUpperCase())
    expect(found).toMatchObject({ id: taken.id, source: made.name, sourceProperties: { "Aux/era": "old" } })
    expect(found?.properties).toEqual(properties)
    expect(found?.volumes.map(({ sizeBytes }) => sizeBytes)).toEqual([8n * MIB, 12n * MIB])
    expect(resolveLayers(found?.layers)).toEqual(layers)
    expect(found?.nodes).toHaveLength(1)
    expect(await store.listSnapshots({ source: made.name })).toEqual([found])
    expect(namesOf(await store.listSnapshots({}))).toContain(taken.name)
  })

  it("keeps a snapshot's name for the first taker, and a delete for the one that was read", async () => {
    const { store, source, snapshot } = current()
    const made = await source()
    const ref = { name: made.name, id: made.id }
    const first = await snapshot(made, { "Aux/by": "first" })
    const again = store.createSnapshot(ref, first.name.toUpperCase(), { "Aux/by": "second" })
    expect(await reasonOf(again)).toBe("AlreadyExists")
    expect(await store.getSnapshot(made.name, first.name)).toEqual(first)

    await store.deleteSnapshot(snapshotRef(first))
    await gone(() => store.getSnapshot(made.name, first.name))
    expect(await reasonOf(store.deleteSnapshot(snapshotRef(first)))).toBe("NotFound")
    await store.createSnapshot(ref, first.name, {})
    expect(await reasonOf(store.deleteSnapshot(snapshotRef(first)))).toBe("Conflict")
    expect(await store.listSnapshots({ source: made.name })).toHaveLength(1)
  })

  it("deletes a definition only once its snapshots are gone", async () => {
    const { store, source, snapshot, expectCopy } = current()
    const made = await source()
    const taken = await snapshot(made)
    expect(await reasonOf(store.deleteDefinition({ name: made.name, id: made.id }))).toBe("Conflict")
    expect((await expectCopy(made.name, made)).deleting).toBe(false)
    await store.deleteSnapshot(snapshotRef(taken))
    await gone(() => store.getSnapshot(made.name, taken.name))
    await store.deleteDefinition({ name: made.name, id: made.id })
    await gone(() => store.getDefinition(made.name))
  })

  it("fills a target with the snapshot's bytes, once", async () => {
    const bench = current()
    const { store, port } = bench
    const made = await bench.source({ sizes: [8n * MIB, 12n * MIB] })
    const taken = await bench.snapshot(made)
    await bench.scribble(made)
    const fill = await prepareFill(bench, taken)
    await store.fillVolumes(fill)
    await bench.settled(fill.target.name, isUsable)
    const copy = await bench.expectCopy(fill.target.name, made)
    if (port.capabilities.copyOrder === "targetFirst") expect(copy.properties["Aux/own"]).toBe("kept")
    else expect(copy.origin).toEqual({ source: made.name, name: taken.name })
    expect(["Conflict", "AlreadyExists"]).toContain(await reasonOf(store.fillVolumes(fill)))

    const removal = await reasonOf(store.deleteSnapshot(snapshotRef(taken)))
    expect(removal).toBe(port.capabilities.copiesNeedSnapshot ? "Conflict" : "succeeded")
    await bench.expectCopy(fill.target.name, made)
  })

  it("never fills from a later snapshot of the same name", async () => {
    const bench = current()
    const { store } = bench
    const made = await bench.source()
    const taken = await bench.snapshot(made)
    const fill = await prepareFill(bench, taken)
    await store.deleteSnapshot(snapshotRef(taken))
    await gone(() => store.getSnapshot(made.name, taken.name))
    await store.createSnapshot({ name: made.name, id: made.id }, taken.name, {})
    expect(await reasonOf(store.fillVolumes(fill))).toBe("Conflict")
    expect((await store.getDefinition(fill.target.name))?.data ?? "none").toBe("none")
  })
}

function groupCases(current: () => Workbench): void {
  it("has the default group, and needs any other to exist", async () => {
    const { store, name } = current()
    expect(await store.getGroup(DEFAULT_GROUP.toLowerCase())).toBeDefined()
    const definition = { name: name("vol"), group: name("none"), properties: {} }
    expect(await reasonOf(store.createDefinition(definition))).toBe("NotFound")
    expect(await store.getDefinition(definition.name)).toBeUndefined()
  })

  it("creates a group once, and deletes it only when it is empty and the one that was read", async () => {
    const { store, name, define, layers } = current()
    const wanted = { name: name("group"), layers, properties: { "Aux/tier": "gold" } }
    await store.createGroup(wanted)
    expect(await reasonOf(store.createGroup({ name: wanted.name.toUpperCase(), properties: {} }))).toBe("AlreadyExists")
    const group = await store.getGroup(wanted.name.toUpperCase())
    expect(group).toMatchObject(wanted)
    expect(namesOf(await store.listGroups({}))).toContain(wanted.name)

    const member = await define({}, wanted.name.toUpperCase())
    expect(member.properties).not.toHaveProperty(["Aux/tier"])
    expect(await reasonOf(store.deleteGroup(wanted.name, group?.id ?? ""))).toBe("Conflict")
    await store.deleteDefinition(definitionRef(member))
    await gone(() => store.getDefinition(member.name))
    expect(await reasonOf(store.deleteGroup(wanted.name, member.id))).toBe("Conflict")
    await store.deleteGroup(wanted.name, group?.id ?? "")
    await gone(() => store.getGroup(wanted.name))
  })
}

export function storeObjectCases(current: () => Workbench): void {
  describe("definitions", () => definitionCases(current))
  describe("volumes", () => volumeCases(current))
  describe("snapshots", () => snapshotCases(current))
  describe("groups", () => groupCases(current))
}
