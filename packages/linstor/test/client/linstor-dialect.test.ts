// The replies here follow those of LINSTOR 1.33.3. The contract suite is what runs on the real one.
import { definitionRef, markerProperties, snapshotRef } from "@volguard/core/internal"
import { describe, expect, it } from "vitest"
import { connectTo, DROP, entry, Reply, VERSIONS, type Script } from "./scripted-controller.js"

const MIB = 1024n * 1024n
const RESTORE = "POST resource-definitions/src/snapshot-restore-resource/snap"

const replica = (fields: object = {}, volume: object = {}) => ({
  name: "db",
  node_name: "node-a",
  uuid: "r1",
  layer_object: { type: "STORAGE" },
  volumes: [{ volume_number: 0, storage_pool_name: "thin", device_path: "/dev/vg/db_00000", ...volume }],
  ...fields
})
const drbd = (disk_state?: string, fields: object = {}) =>
  replica({ layer_object: { type: "DRBD", children: [{ type: "STORAGE" }] }, ...fields }, { state: { disk_state } })

/** A controller with one definition, `db`, whose properties and replicas follow the writes. */
async function withDefinition(replicas: object[] = [], script: Script = () => undefined) {
  const volume = { volume_number: 0, size_kib: 8192, flags: [] as string[] }
  const props: Record<string, string> = {}
  const db = { name: "db", uuid: "u1", props, flags: [] as string[], volume_definitions: [volume] }
  const snapshot = { name: "snap", resource_name: "src", uuid: "s1", flags: ["SUCCESSFUL"], nodes: ["node-a"] }
  const connected = await connectTo((request) => {
    const { route, body } = request
    const scripted = script(request)
    if (route === "GET resource-definitions") return [db]
    if (route === "GET view/resources") return replicas
    if (route === "GET view/snapshots") return [snapshot]
    if (route === RESTORE) replicas.push(replica())
    if (route === "DELETE resource-definitions/db/resources/node-a") replicas.length = 0
    if (route === "PUT resource-definitions/db") {
      Object.assign(props, body.override_props)
      for (const key of (body.delete_props ?? []) as string[]) Reflect.deleteProperty(props, key)
    }
    return scripted
  })
  const read = async () => (await connected.store.getDefinition("db")) ?? expect.fail("db is gone")
  const fill = async () => {
    const from = (await connected.store.getSnapshot("src", "snap")) ?? expect.fail("snap is gone")
    const target = definitionRef(await read())
    return connected.store.fillVolumes({ snapshot: snapshotRef(from), target, nodes: ["NODE-A"], consume: false })
  }
  return { ...connected, db, volume, replicas, read, fill }
}

describe("connecting", () => {
  const versioned = (version: string): Script => {
    return ({ route }) => (route === "GET controller/version" ? { ...VERSIONS.linstor, version } : undefined)
  }

  it.each(["1.31.3", "1.9.0"])("refuses %s, which drops a snapshot's marker", async (version) => {
    await expect(connectTo(versioned(version))).rejects.toMatchObject({ reason: "Refused", code: "ControllerTooOld" })
  })

  it.each(["1.32.0", "1.100.0", "2.0.0"])("accepts %s", async (version) => {
    expect((await connectTo(versioned(version))).port.server).toMatchObject({ kind: "linstor", version })
  })
})

describe("a restore", () => {
  it("is present once it has been answered cleanly, and a slower runner's note does not undo that", async () => {
    const { fill, read, writes, db } = await withDefinition()
    await fill()
    expect(writes()[1]).toMatchObject({ route: RESTORE, body: { to_resource: "db", nodes: ["node-a"] } })
    Object.assign(db.props, writes()[0]?.body.override_props)
    expect(await read()).toMatchObject({ data: "present", replicas: [{ usable: true }] })
    expect((await read()).properties).toEqual({})
  })

  it.each([
    ["failed on the satellite", new Reply(500, [entry("success", 1), entry("error", 998)])],
    ["found the satellite offline", [entry("success", 1), entry("warning", 1002)]],
    ["lost its reply", DROP]
  ] as const)("that %s is done again, though its replica looks healthy", async (_how, answer) => {
    const answers: unknown[] = [answer]
    const { fill, read, writes, store } = await withDefinition([], ({ route }) =>
      route === RESTORE ? answers.pop() : undefined
    )
    await expect(fill()).rejects.toMatchObject({ _tag: "PortError" })
    const unproven = await read()
    expect(unproven).toMatchObject({ data: "none", replicas: [{ usable: false }] })
    const placing = store.placeReplicas(definitionRef(unproven), { count: 1, nodes: [] })
    await expect(placing).rejects.toMatchObject({ reason: "Conflict" })
    await fill()
    const lastWrites = writes().slice(-3)
    expect(lastWrites.map(({ route }) => route.split(" ")[0])).toEqual(["DELETE", "POST", "PUT"])
    expect((await read()).data).toBe("present")
  })

  it("is not done again if the runner that sent it records its success meanwhile", async () => {
    let reads = 0
    const { fill, db, writes } = await withDefinition([replica()], ({ route, query }) => {
      // The snapshot and the target are each read by the test and then by the fill, which then waits.
      if (route === "GET view/resources" && query.get("resources") === "db" && ++reads === 4) {
        db.props["Aux/volguard-note/restore-proven/u1"] = "1"
      }
    })
    db.props["Aux/volguard-note/restore-sent/u1"] = "1"
    await expect(fill()).rejects.toThrow(/has changed since it was read/)
    expect(writes()).toEqual([])
  })

  it("is not what a replica is taken for, if someone else placed that on an unfinished copy", async () => {
    const { fill, db, read, writes } = await withDefinition([replica()])
    const shape = { group: "g1", layers: ["STORAGE"], replicas: 1, nodes: [], properties: "" } as const
    const source = { name: "src", id: "u0" }
    const marker = { id: "m1", operation: "clone", target: "db", source, shape, defaults: shape, startedAt: 0 } as const
    Object.assign(db.props, markerProperties({ ...marker, stage: "started" }))
    await expect(fill()).rejects.toMatchObject({ reason: "Refused", code: "TargetPlacedByAnother" })
    expect([(await read()).data, writes()]).toEqual(["none", []])
    db.props["Aux/volguard-note/restore-proven/u1"] = "1"
    expect((await read()).data).toBe("present")
  })

  it("never discards a replica that is in use", async () => {
    const { fill, db, writes } = await withDefinition([replica({ state: { in_use: true } })])
    db.props["Aux/volguard-note/restore-sent/u1"] = "1"
    await expect(fill()).rejects.toMatchObject({ reason: "Conflict" })
    expect(writes()).toEqual([])
  })

  const AWAITED = { flags: ["RESTORE_FROM_SNAPSHOT"] }
  const KNOWN = { props: { RestoreFromSnapshot: "snap" } }
  it.each([
    ["under way", replica(AWAITED, KNOWN), "filling", "filling"],
    ["done, and not yet answered", replica({}, KNOWN), "present", "present"],
    ["failed, and not yet retried", replica(AWAITED), "none", "failed"],
    ["over, one way or the other", replica(), "none", "present"]
  ])("that is %s reads as such", async (_state, seen, ours, anothers) => {
    const { read, db } = await withDefinition([seen])
    db.props["Aux/volguard-note/restore-proven/inherited"] = "1"
    expect((await read()).data).toBe(anothers)
    db.props["Aux/volguard-note/restore-sent/u1"] = "1"
    expect((await read()).data).toBe(ours)
  })

  it("keeps LINSTOR's passing evidence of success with the next write, and drops inherited notes", async () => {
    const { read, db, store, replicas } = await withDefinition([replica({}, KNOWN)])
    Object.assign(db.props, { "Aux/volguard-note/restore-sent/u1": "1", "Aux/volguard-note/restore-proven/u0": "1" })
    await store.updateDefinition(definitionRef(await read()), { set: { "Aux/a": "1" } })
    replicas[0] = replica()
    expect((await read()).data).toBe("present")
    expect(Object.keys(db.props).filter((key) => key.endsWith("/u0"))).toEqual([])
  })
})

describe("reads", () => {
  it.each([
    [drbd("UpToDate"), true],
    [drbd("Inconsistent"), false],
    [drbd(undefined), false],
    [drbd("UpToDate", { flags: ["INACTIVE"] }), false],
    [drbd("UpToDate", { volumes: [] }), false],
    [replica(), true],
    [replica({}, { device_path: undefined }), false]
  ])("judge whether a replica is usable, case %#", async (seen, usable) => {
    expect((await (await withDefinition([seen])).read()).replicas).toMatchObject([{ usable }])
  })

  it("do not count a tiebreaker as data", async () => {
    const { read } = await withDefinition([drbd("Diskless", { flags: ["DRBD_DISKLESS", "TIE_BREAKER"] })])
    expect(await read()).toMatchObject({ data: "none", replicas: [{ diskless: true, usable: false }] })
  })

  it("take the stack from the replica, and show a resize under way", async () => {
    const { read, volume } = await withDefinition([drbd("UpToDate")])
    volume.flags.push("RESIZE")
    expect(await read()).toMatchObject({ layers: ["DRBD", "STORAGE"], volumes: [{ pendingGrowth: "running" }] })
  })

  it("leave out the properties that LINSTOR would not let a copy be given", async () => {
    const { read, db } = await withDefinition()
    Object.assign(db.props, { "cloned-from": "x", DrbdPrimarySetOn: "NODE-A", StorPoolName: "thin", "Aux/a": "1" })
    expect((await read()).properties).toEqual({ StorPoolName: "thin", "Aux/a": "1" })
  })

  it("find usable nodes, a locked key and a pool that cannot snapshot", async () => {
    const node = (name: string, fields = {}) => ({ name, connection_status: "ONLINE", ...fields })
    const pool = (node_name: string, provider_kind = "LVM") => ({
      node_name,
      provider_kind,
      storage_pool_name: "thin",
      supports_snapshots: false,
      free_capacity: 2n ** 63n - 1n
    })
    const answers: Record<string, unknown> = {
      "GET nodes": [
        node("node-a"),
        node("down", { connection_status: "OFFLINE" }),
        node("plain", { resource_layers: ["STORAGE"] }),
        node("diskless")
      ],
      "GET view/storage-pools": [pool("node-a"), pool("down"), pool("plain"), pool("diskless", "DISKLESS")],
      "GET encryption/passphrase": { status: "locked" }
    }
    const { store } = await withDefinition([replica()], ({ route }) => answers[route])
    expect(await store.getReadiness({ layers: ["LUKS", "STORAGE"], source: "db" })).toMatchObject({
      nodes: ["node-a"],
      key: "missing",
      obstacle: { code: "ControllerUnsupported", message: expect.stringContaining("cannot take snapshots") }
    })
    expect(await store.getReadiness({ layers: ["STORAGE"] })).toEqual({ nodes: ["node-a", "plain"], key: "available" })
  })
})

describe("writes", () => {
  const ref = { name: "db", id: "u1" }

  it("never send a size below the one just read, and round up to whole KiB", async () => {
    const { store, volume, writes } = await withDefinition([replica()])
    volume.size_kib = 32 * 1024
    await expect(store.resizeVolume(ref, { number: 0, sizeBytes: 16n * MIB })).rejects.toThrow(/already larger/)
    await store.resizeVolume(ref, { number: 0, sizeBytes: 32n * MIB + 1n })
    expect(writes().map(({ body }) => body)).toEqual([{ size_kib: 32 * 1024 + 1 }])
  })

  it("send no delete for a volume that is in use", async () => {
    const { store, writes, replicas } = await withDefinition([drbd("UpToDate", { state: { in_use: true } })])
    await expect(store.deleteDefinition(ref)).rejects.toThrow(/in use/)
    replicas[0] = drbd("UpToDate")
    await store.deleteDefinition(ref)
    expect(writes().map(({ route }) => route)).toEqual(["DELETE resource-definitions/db"])
  })

  it("add a replica only under DRBD, and by the total count", async () => {
    const { store, writes, replicas } = await withDefinition([replica()])
    const placement = { count: 3, nodes: ["node-c"] }
    await expect(store.placeReplicas(ref, placement)).rejects.toThrow(/separate volume/)
    expect((await store.getReadiness({ layers: ["STORAGE"], replicas: 2 })).obstacle?.message).toMatch(/separate/)
    replicas[0] = drbd("UpToDate")
    await store.placeReplicas(ref, placement)
    expect(writes().map(({ body }) => body.select_filter)).toEqual([
      { place_count: 2, node_name_list: ["node-a", "node-c"] },
      { place_count: 3 }
    ])
  })

  it.each([
    [undefined, ["POST", "PUT"]],
    [new Reply(500, [entry("error", 213)]), ["POST", "PUT", "DELETE"]]
  ])("give a group its properties in a second write, or leave no group, case %#", async (answer, methods) => {
    const { store, writes } = await connectTo(({ route }) => (route.startsWith("PUT") ? answer : undefined))
    const failure = await store.createGroup({ name: "gold", properties: { "Aux/a": "1" } }).catch((error) => error)
    expect(failure?.reason).toBe(answer && "Invalid")
    expect(writes().map(({ route }) => route.split(" ")[0])).toEqual(methods)
    expect(writes()[1]?.body).toEqual({ override_props: { "Aux/a": "1" } })
  })

  it("leave formatting alone", async () => {
    const { store, writes } = await withDefinition()
    const placing = store.placeReplicas(ref, { count: 1, nodes: [], filesystem: "ext4" })
    await expect(placing).rejects.toMatchObject({ reason: "Refused", code: "ControllerUnsupported" })
    expect(writes()).toEqual([])
  })
})
