import { promised } from "@volguard/runtime/promise"
import { describe, expect, it, vi } from "vitest"
import { RD, simulatedServer, type Rest } from "./rest.js"

const GROUPS = "/v1/resource-groups"
const LUKS = ["LUKS", "STORAGE"]

describe("definitions and volumes", () => {
  it("are created once, found in any case, and deleted with a warning the second time", async () => {
    const { call, get, create } = simulatedServer()
    await create("Db", ["drbd"], { props: { "Aux/team": "a" } })
    expect(await get(`${RD}/DB`)).toMatchObject({
      name: "Db",
      resource_group_name: "DfltRscGrp",
      props: { "Aux/team": "a" },
      layer_data: [{ type: "DRBD" }, { type: "STORAGE" }]
    })
    expect(await call("POST", RD, { resource_definition: { name: "db" } })).toMatchObject({ status: 409, number: 501 })
    expect(await call("DELETE", `${RD}/db`)).toMatchObject({ status: 200, severity: "success", number: 2 })
    expect(await call("DELETE", `${RD}/db`)).toMatchObject({ status: 200, severity: "warning", number: 3000 })
    expect(await call("GET", `${RD}/db`)).toMatchObject({ status: 404, number: 301 })
  })

  it("take the lowest free number, keep their properties, and refuse a number that is taken", async () => {
    const { call, must, get, define, addVolume } = simulatedServer()
    const path = `${RD}/db/volume-definitions`
    await define("db")
    const second = { volume_definition: { volume_number: 1, size_kib: 8, props: { "Aux/a": "1" } } }
    await must("POST", path, second)
    await addVolume("db", 4)
    await addVolume("db", 12)
    expect(await call("POST", path, second)).toMatchObject({ status: 409, number: 503 })
    await must("PUT", `${path}/1`, { override_props: { "Aux/b": "2" }, delete_props: ["Aux/a"] })
    await must("DELETE", `${path}/2`)
    expect(await get(path)).toEqual([
      { volume_number: 0, size_kib: 4, props: {}, flags: [] },
      { volume_number: 1, size_kib: 8, props: { "Aux/b": "2" }, flags: [] }
    ])
    expect(await call("GET", `${path}/2`)).toMatchObject({ status: 404, number: 303 })
  })

  it("grow, warn at the same size, and refuse a smaller one without applying the rest", async () => {
    const { call, get, create } = simulatedServer()
    const path = `${RD}/db/volume-definitions/0`
    await create("db")
    expect(await call("PUT", path, { size_kib: 2048 })).toMatchObject({ status: 200, severity: "success" })
    expect(await call("PUT", path, { size_kib: 2048 })).toMatchObject({
      status: 200,
      severity: "warning",
      number: 1023
    })
    const shrink = { size_kib: 2047, override_props: { "Aux/a": "1" } }
    expect(await call("PUT", path, shrink)).toMatchObject({ status: 409, code: "SmallerSize", number: 206 })
    expect(await call("PUT", path, { size_kib: 4096, override_props: { "": "1" } })).toMatchObject({ status: 400 })
    expect(await get(path)).toEqual({ volume_number: 0, size_kib: 2048, props: {}, flags: [] })
  })

  it("lose nothing while they are in use", async () => {
    const { call, must, scene } = simulatedServer()
    scene.create("db")
    const parts = ["db/resources/node-1", "db/volume-definitions/0", "db"]
    scene.edit("db", { replicas: [{ node: "node-1", usable: true, inUse: true }] })
    for (const part of parts) expect(await call("DELETE", `${RD}/${part}`)).toMatchObject({ status: 409, number: 997 })
    expect(scene.read("db")).toEqual(["data of db/0"])
    scene.edit("db", { replicas: [{ node: "node-1", usable: true, inUse: false }] })
    for (const part of parts) expect(await must("DELETE", `${RD}/${part}`)).toMatchObject({ severity: "success" })
  })

  it("keep every write of 32 clients at once", async () => {
    const { must, get, define, addVolume } = simulatedServer()
    await define("db")
    const keys = Array.from({ length: 32 }, (_, index) => `Aux/${index}`)
    await Promise.all(
      keys.flatMap((key) => [
        must("PUT", `${RD}/db`, { override_props: { [key]: "1" }, delete_namespaces: ["Aux/none"] }),
        must("PUT", `${GROUPS}/DfltRscGrp`, { override_props: { [key]: "1" } }),
        addVolume("db")
      ])
    )
    for (const path of [`${RD}/db`, `${GROUPS}/DfltRscGrp`]) {
      expect(Object.keys((await get<{ props: object }>(path)).props).sort()).toEqual(keys.toSorted())
    }
    expect(await get(`${RD}/db/volume-definitions`)).toHaveLength(32)
  })
})

describe("listings", () => {
  function server() {
    const served = simulatedServer()
    for (const name of ["cc", "aa", "bb"]) {
      served.scene.create(name, { properties: { "Aux/name": `${name}=` } })
      served.scene.takeSnapshot(name, `of-${name}`)
    }
    return served
  }

  it.each([
    [`${RD}?limit=0&offset=2`, ["aa", "bb", "cc"]],
    [`${RD}?limit=1&offset=1`, ["bb"]],
    [
      `${RD}?resource_definitions=CC&resource_definitions=aa&resource_definitions=cc&resource_definitions=zz`,
      ["aa", "cc"]
    ],
    [`${RD}?props=Aux/name=bb=`, ["bb"]],
    [`${RD}?props=Aux/name&limit=1&offset=2`, ["cc"]],
    ["/v1/view/resources?cached=true&nodes=NODE-1&storage_pools=DfltStorPool&limit=2", ["aa", "bb"]],
    ["/v1/view/resources?nodes=other", []],
    ["/v1/view/snapshots?resources=BB", ["of-bb"]],
    ["/v1/nodes?props=Aux/zone=a", []],
    ["/v1/nodes", ["node-1"]]
  ])("%s gives %j", async (path, names) => expect(await server().names(path)).toEqual(names))

  it("read only the definition that is named", async () => {
    const { get, simulated } = server()
    const before = simulated.reads.length
    expect(await get(`${RD}?resource_definitions=aa&with_volume_definitions=true`)).toMatchObject([
      { name: "aa", volume_definitions: [{ size_kib: 2 ** 20 }] }
    ])
    await get("/v1/view/resources?resources=aa")
    expect(simulated.reads.slice(before)).toEqual(["getDefinition", "getDefinition"])
  })
})

describe("every route that writes a layer stack", () => {
  const withLayers = (layers: readonly string[]) => ({ select_filter: { layer_stack: layers } })
  const writes: [string, (rest: Rest, layers: readonly string[]) => ReturnType<Rest["call"]>][] = [
    ["modify", ({ call }, layers) => call("PUT", `${RD}/db`, { layer_stack: layers })],
    ["autoplace", ({ call }, layers) => call("POST", `${RD}/db/autoplace`, { layer_list: layers })],
    ["autoplace's filter", ({ call }, layers) => call("POST", `${RD}/db/autoplace`, withLayers(layers))],
    [
      "make-available",
      ({ call }, layers) => call("POST", `${RD}/db/resources/node-1/make-available`, { layer_list: layers })
    ],
    ["the group's stack", ({ call }, layers) => call("PUT", `${GROUPS}/DfltRscGrp`, withLayers(layers))]
  ]
  const creations: typeof writes = [
    [
      "create",
      ({ call }, layers) =>
        call("POST", RD, { resource_definition: { name: "new", layer_data: layers.map((type) => ({ type })) } })
    ],
    [
      "replica create",
      ({ call }, layers) => call("POST", `${RD}/db/resources/node-1`, { resource: {}, layer_list: layers })
    ],
    ["group create", ({ call }, layers) => call("POST", GROUPS, { name: "new", ...withLayers(layers) })],
    ["clone", ({ call }, layers) => call("POST", `${RD}/bare/clone`, { name: "new", layer_list: layers })]
  ]

  it.each([...writes, ...creations])("needs the layers and the LUKS key: %s", async (_route, write) => {
    const rest = simulatedServer({ hasKey: false })
    rest.scene.create("db", { layers: null, replicas: 0 })
    rest.scene.create("bare", { sizes: [] })
    expect(await write(rest, LUKS)).toMatchObject({ status: 409, code: "KeyUnavailable", number: 312 })
    expect(await write(rest, ["NVME", "STORAGE"])).toMatchObject({ status: 400, code: "LayerUnsupported" })
    expect(rest.simulated.writes).toEqual([])
    await rest.must("POST", "/v1/encryption/passphrase", { new_passphrase: "open sesame" })
    expect(await write(rest, LUKS)).toMatchObject({ severity: "success" })
  })

  it.each(writes)("spares bytes that were written under another: %s", async (_route, write) => {
    const rest = simulatedServer()
    rest.scene.create("db", { layers: null })
    expect(await write(rest, LUKS)).toMatchObject({ status: 409, code: "LayerMismatch" })
    expect((await write(rest, ["DRBD", "STORAGE"])).status).toBeLessThan(300)
    expect(rest.scene.read("db")).toEqual(["data of db/0"])
  })

  it("counts a move to a group with another stack", async () => {
    const { call, scene } = simulatedServer()
    scene.createGroup("plain", ["STORAGE"])
    scene.create("inherits", { layers: null })
    scene.create("records", { layers: LUKS })
    expect(await call("PUT", `${RD}/inherits`, { resource_group: "plain" })).toMatchObject({ code: "LayerMismatch" })
    expect(await call("PUT", `${RD}/records`, { resource_group: "plain" })).toMatchObject({ status: 200 })
    expect(scene.definitions().map(({ group }) => group)).toEqual(["DfltRscGrp", "plain"])
  })
})

describe("placement", () => {
  const AUTOPLACE = `${RD}/db/autoplace`
  function server() {
    const served = simulatedServer()
    served.scene.create("db", { replicas: 0 })
    return served
  }

  it.each([
    { place_count: 2 },
    { additional_place_count: 2 },
    { node_name_list: ["elsewhere"] },
    { storage_pool_list: ["other"] },
    { storage_pool: "other" },
    { provider_list: ["ZFS"] }
  ])("says that it is one node when asked for %j", async (select_filter) => {
    const { call, simulated } = server()
    const answer = await call("POST", AUTOPLACE, { select_filter })
    expect(answer).toMatchObject({ status: 409, number: 996, message: expect.stringContaining("is one node") })
    expect(simulated.writes).toEqual([])
  })

  it("places one replica, warns on a repeat, and has no room for one more", async () => {
    const { call, get } = server()
    const select_filter = {
      node_name_list: ["a1", "NODE-1"],
      storage_pool_list: ["DfltStorPool"],
      provider_list: ["FILE_THIN"]
    }
    const oneMore = { select_filter: { ...select_filter, place_count: 1, additional_place_count: 1 } }
    expect(await call("POST", AUTOPLACE, oneMore)).toMatchObject({ status: 201, severity: "success" })
    expect(await call("POST", AUTOPLACE, { select_filter })).toMatchObject({ status: 201, number: 1006 })
    expect(await call("POST", AUTOPLACE, oneMore)).toMatchObject({ number: 996 })
    expect(await call("POST", `${RD}/db/resources`, [{ resource: { node_name: "node-1" } }])).toMatchObject({
      number: 502
    })
    expect(await call("POST", `${RD}/db/resources/other/make-available`)).toMatchObject({ status: 404, number: 300 })
    expect(await get(`${RD}/db/resources/node-1/volumes/0`)).toMatchObject({ state: { disk_state: "UpToDate" } })
  })

  it("takes its count from the group, unless the request has one", async () => {
    const { call, must } = server()
    await must("PUT", `${GROUPS}/DfltRscGrp`, { select_filter: { place_count: 3 } })
    expect(await call("POST", AUTOPLACE)).toMatchObject({ number: 996 })
    expect(await call("POST", AUTOPLACE, { select_filter: { place_count: 1 } })).toMatchObject({ status: 201 })
  })

  it("looks the filesystem up on the definition, then its group, then the controller", async () => {
    const { call, must, store } = server()
    const place = vi.spyOn(store, "placeReplicas")
    const scopes = [
      ["POST", "/v1/controller/properties", "ext4"],
      ["PUT", `${GROUPS}/DfltRscGrp`, "xfs"],
      ["PUT", `${RD}/db`, "btrfs"]
    ] as const
    for (const [method, path, type] of scopes) {
      await must(method, path, { override_props: { "FileSystem/Type": type, "FileSystem/MkfsParams": "" } })
      await must("POST", AUTOPLACE)
      await must("DELETE", `${RD}/db/resources/node-1`)
    }
    expect(place.mock.calls.map(([, { filesystem }]) => filesystem)).toEqual(["ext4", "xfs", "btrfs"])
    await must("PUT", `${RD}/db`, { override_props: { "FileSystem/MkfsParams": "-m 0" } })
    expect(await call("POST", AUTOPLACE)).toMatchObject({ status: 400, code: "FilesystemOptionUnsupported" })
  })
})

describe("snapshots", () => {
  it("are taken once, by either route, and hold their definition", async () => {
    const { call, must, get, scene } = simulatedServer()
    scene.create("db")
    const multi = (...names: string[]) =>
      call("POST", "/v1/actions/snapshot/multi", {
        snapshots: names.map((resource_name) => ({ name: "snap", resource_name }))
      })
    expect(await multi("db", "other")).toMatchObject({ status: 501 })
    expect(await multi("db")).toMatchObject({ status: 201 })
    expect(await call("POST", `${RD}/db/snapshots`, { name: "SNAP" })).toMatchObject({ status: 409, number: 514 })
    expect(await get(`${RD}/db/snapshots/snap`)).toMatchObject({
      flags: ["SUCCESSFUL"],
      volume_definitions: [{ size_kib: 2 ** 20 }],
      snapshots: [{ node_name: "node-1", create_timestamp: expect.any(Number) }]
    })
    expect(await call("DELETE", `${RD}/db`)).toMatchObject({ status: 409, number: 514 })
    expect(await call("DELETE", `${RD}/db/snapshots/snap?nodes=other`)).toMatchObject({ status: 404, number: 300 })
    await must("DELETE", `${RD}/db/snapshots/snap`)
    await must("DELETE", `${RD}/db`)
  })
})

describe("groups", () => {
  it("keep what a change leaves out, clear on an empty list, and outlive their definitions", async () => {
    const { call, must, get, define } = simulatedServer()
    const select_filter = { place_count: 1, storage_pool_list: ["pool"], layer_stack: ["STORAGE"] }
    await must("POST", GROUPS, { name: "fast", description: "SSD", props: { "Aux/a": "1" }, select_filter })
    expect(await call("POST", GROUPS, { name: "FAST" })).toMatchObject({ status: 409, number: 522 })
    for (const body of [{}, { volume_number: 2 }, {}]) await must("POST", `${GROUPS}/fast/volume-groups`, body)
    await must("DELETE", `${GROUPS}/fast/volume-groups/1`)
    await must("PUT", `${GROUPS}/fast`, { delete_namespaces: ["Aux"], select_filter: { storage_pool_list: [] } })
    expect(await get(`${GROUPS}/fast`)).toEqual({
      name: "fast",
      uuid: expect.any(String),
      description: "SSD",
      props: {},
      select_filter: { ...select_filter, storage_pool_list: [] }
    })
    expect(await get(`${GROUPS}/fast/volume-groups`)).toMatchObject([{ volume_number: 0 }, { volume_number: 2 }])
    await define("db", undefined, { resource_group_name: "fast" })
    expect(await call("DELETE", `${GROUPS}/fast`)).toMatchObject({ status: 409, number: 501 })
    await must("DELETE", `${RD}/db`)
    await must("DELETE", `${GROUPS}/fast`)
    expect(await call("GET", `${GROUPS}/fast`)).toMatchObject({ status: 404, number: 317 })
  })

  it.each(['{"format":2}', '{"format":1,"pools":"pool"}', "{"])(
    "are left untouched if their settings are %s",
    async (text) => {
      const { call, simulated } = simulatedServer()
      const properties = { "Aux/volguard/group-settings": text }
      await promised(simulated.store).createGroup({ name: "odd", properties })
      expect(await call("PUT", `${GROUPS}/odd`, { description: "x" })).toMatchObject({
        code: "UnreadableGroupSettings"
      })
      expect((await promised(simulated.store).getGroup("odd"))?.properties).toEqual(properties)
    }
  )
})

describe("the controller", () => {
  it("keeps key-values and properties, and has no remotes", async () => {
    const { must, get } = simulatedServer()
    const edits = { override_props: { "a/b": "1", c: "2" }, delete_namespaces: ["a"] }
    await must("PUT", "/v1/key-value-store/notes", edits)
    expect(await get("/v1/key-value-store")).toEqual([{ name: "notes", props: { c: "2" } }])
    await must("DELETE", "/v1/key-value-store/notes")
    expect(await get("/v1/key-value-store/notes")).toEqual([{ name: "notes", props: {} }])
    await must("POST", "/v1/controller/properties", { override_props: { "Aux/a": "1", "Aux/b": "2" } })
    await must("DELETE", "/v1/controller/properties/Aux/a")
    expect(await get("/v1/controller/properties")).toEqual({ "Aux/b": "2" })
    expect(await get("/v1/remotes")).toEqual({ s3_remotes: [], linstor_remotes: [], ebs_remotes: [] })
    expect(await get("/v1/view/storage-pools")).toMatchObject([{ provider_kind: "FILE_THIN", free_capacity: 2 ** 30 }])
  })

  it("takes one passphrase, and never changes it", async () => {
    const { call, get } = simulatedServer({ hasKey: false })
    const path = "/v1/encryption/passphrase"
    expect(await get(path)).toEqual({ status: "unset" })
    expect(await call("PATCH", path, "first")).toMatchObject({ status: 409, number: 312 })
    expect(await call("POST", path, { new_passphrase: "" })).toMatchObject({ status: 400, number: 216 })
    expect(await call("POST", path, { new_passphrase: "first" })).toMatchObject({ status: 201 })
    expect(await call("POST", path, { new_passphrase: "second" })).toMatchObject({ status: 409, number: 512 })
    expect(await call("PUT", path, { old_passphrase: "first", new_passphrase: "second" })).toMatchObject({
      status: 501
    })
    expect(await call("PATCH", path, "second")).toMatchObject({ status: 403, number: 216 })
    expect(await call("PATCH", path, "first")).toMatchObject({ status: 200 })
    expect(await get(path)).toEqual({ status: "unlocked" })
  })

  it("does not let a route that it lacks read as an absent object", async () => {
    const { call } = simulatedServer()
    expect(await call("POST", `${RD}/db/snapshot-rollback/snap`)).toMatchObject({ status: 501, code: "NotImplemented" })
    expect(await call("GET", "/favicon.ico")).toMatchObject({ status: 404, code: "UnknownRoute" })
  })
})
