// The replies here follow those of blockstor at c7c0569. The contract suite is what runs on the real one.
import { DEFAULT_GROUP } from "@volguard/core/internal"
import { restoreVolume } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { describe, expect, it } from "vitest"
import { connectTo, DROP, Reply, VERSIONS, type Script } from "./scripted-controller.js"

const VOLUME = { volume_number: 0, size_kib: 8192 }
const SNAPSHOT = {
  name: "snap",
  resource_name: "src",
  uuid: "s1",
  flags: ["SUCCESSFUL"],
  nodes: ["node-a"],
  volume_definitions: [VOLUME],
  props: { "Aux/era": "then" },
  resource_definition_props: { "Aux/era": "now" }
}
const RESTORED = { BlockstorRestoreFromSnapshot: "src:snap" }

const blockstor = (answers: Record<string, unknown>, script: Script = () => undefined) =>
  connectTo((request) => script(request) ?? { "GET controller/version": VERSIONS.blockstor, ...answers }[request.route])

describe("blockstor", () => {
  it("is known by its health route when its version looks like LINSTOR's", async () => {
    const { port } = await connectTo(({ route }) => (route === "GET healthz" ? new Reply(204, "") : undefined))
    expect([port.server.kind, port.capabilities.copyOrder]).toEqual(["blockstor", "fillCreatesTarget"])
  })

  it("shows a definition's own properties, without redacted ones or the server's marker", async () => {
    const props = { ...RESTORED, "Aux/own": "1", "Aux/groups": "1", "Aux/secret": "<redacted>" }
    const effective_props = { "Aux/own": { scope: "RD" }, "Aux/groups": { scope: "RG" } }
    const { store } = await blockstor({
      "GET resource-definitions": [{ name: "db", uuid: "u1", props, effective_props }]
    })
    const found = await store.getDefinition("db")
    expect([found?.properties, found?.origin]).toEqual([{ "Aux/own": "1" }, { source: "src", name: "snap" }])
  })

  it("is refused where it gives no uuid", async () => {
    const { store } = await blockstor({ "GET resource-definitions": [{ name: "db" }] })
    await expect(store.getDefinition("db")).rejects.toMatchObject({ code: "ControllerGivesNoIdentity" })
  })

  it("gets names in lower case, and none that it would reject", async () => {
    const { store, writes } = await blockstor({})
    const create = (name: string) => store.createDefinition({ name, group: DEFAULT_GROUP, properties: {} })
    await expect(create("my_db")).rejects.toMatchObject({ reason: "Refused", code: "ControllerRejectsName" })
    const { obstacle } = await store.getReadiness({ name: "my_db", layers: ["STORAGE"] })
    expect(obstacle?.code).toBe("ControllerRejectsName")
    await create("My-DB")
    expect(writes().map(({ body }) => body)).toEqual([{ resource_definition: { name: "my-db", props: {} } }])
  })

  it("keeps a snapshot that a definition was restored from", async () => {
    const definitions = [{ name: "db", uuid: "u1", props: RESTORED }]
    const { store, writes } = await blockstor({
      "GET view/snapshots": [SNAPSHOT],
      "GET resource-definitions": definitions
    })
    const ref = { source: "src", name: "snap", id: "s1" }
    expect(await store.getSnapshot("src", "snap")).toMatchObject({
      dependents: ["db"],
      sourceProperties: { "Aux/era": "then" }
    })
    await expect(store.deleteSnapshot(ref)).rejects.toThrow(/needed by db/)
    definitions.pop()
    await store.deleteSnapshot(ref)
    expect(writes()).toHaveLength(1)
  })

  it.each([
    ["ours", true, undefined],
    ["a rival's", false, "AlreadyExists"]
  ])("is asked whether the snapshot that it says it took is %s", async (_whose, isOurs, reason) => {
    const snapshots: object[] = []
    const { store } = await blockstor(
      { "GET view/snapshots": snapshots, "GET resource-definitions": [{ name: "src", uuid: "u0" }] },
      ({ route, body }) => void (route.startsWith("POST") && snapshots.push({ ...SNAPSHOT, ...(isOurs && body) }))
    )
    const failure = await store.createSnapshot({ name: "src", id: "u0" }, "snap", { "Aux/a": "1" }).catch((e) => e)
    expect(failure?.reason).toBe(reason)
  })

  it("has a restore that it stopped halfway stamped and finished", async () => {
    const definitions: object[] = [{ name: "src", uuid: "u0" }]
    const target = { name: "db", uuid: "u1", props: { ...RESTORED }, volume_definitions: [] as unknown[] }
    const replicas: object[] = []
    const { port, writes } = await blockstor(
      {
        "GET view/snapshots": [SNAPSHOT],
        "GET resource-definitions": definitions,
        "GET view/resources": replicas,
        "GET nodes": [{ name: "node-a", connection_status: "ONLINE" }],
        "GET view/storage-pools": [{ node_name: "node-a", storage_pool_name: "thin", provider_kind: "ZFS" }]
      },
      ({ route, body }) => {
        if (route.startsWith("PUT")) Object.assign(target.props, body.override_props)
        if (route.endsWith("/volume-definitions")) target.volume_definitions.push(body.volume_definition)
        const volumes = [{ volume_number: 0, state: { disk_state: "UpToDate" } }]
        if (route.endsWith("/autoplace")) replicas.push({ name: "db", node_name: "node-a", volumes })
        return route.includes("snapshot-restore") && definitions.push(target) ? DROP : undefined
      }
    )
    const outcome = await run(restoreVolume({ source: "src", snapshot: "snap", target: "db" }), { store: port })
    expect(outcome).toMatchObject({ outcome: "done", code: "Restored" })
    expect(writes().flatMap(({ route }) => (route.startsWith("POST") ? [route.split("/")[2]] : []))).toEqual([
      "snapshot-restore-resource",
      "volume-definitions",
      "autoplace"
    ])
    expect(target).toMatchObject({ props: RESTORED, volume_definitions: [VOLUME] })
  })
})
