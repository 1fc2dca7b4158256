import { describe, expect, it } from "vitest"
import { eventually, handlerFor, RD, simulatedServer } from "./rest.js"

const CLONE = `${RD}/db/clone`
const STATUS = `${CLONE}/copy`
const properties = { "Aux/keep": "1", "Aux/drop": "2", "Aux/ns/a": "3", "Aux/change": "4" }

describe.each([
  ["with volumes", ["1Gi"]],
  ["without volumes", []]
])("a clone of a source %s", (_kind, sizes) => {
  function server() {
    const served = simulatedServer()
    served.scene.create("db", { sizes, properties })
    served.scene.createGroup("fast")
    return served
  }

  it("honours every field that golinstor sends", async () => {
    const { call, get, scene } = server()
    const answer = await call("POST", CLONE, {
      name: "copy",
      use_zfs_clone: true,
      layer_list: ["storage"],
      resource_group: "FAST",
      override_props: { "Aux/change": "new", "Aux/ns/b": "deletion wins" },
      delete_props: ["Aux/drop"],
      delete_namespaces: ["Aux/ns"],
      ...{ external_name: "", volume_passphrases: [], src_snap_name: null }
    })
    expect(answer).toMatchObject({ status: 201, body: { location: STATUS, source_name: "db", clone_name: "copy" } })
    await eventually(async () => expect(await get(STATUS)).toEqual({ status: "COMPLETE" }))
    const { props, ...copy } = await get<{ props: object }>(`${RD}/copy`)
    expect(copy).toMatchObject({ resource_group_name: "fast", layer_data: [{ type: "STORAGE" }], flags: [] })
    expect(Object.entries(props).filter(([key]) => !key.startsWith("Aux/volguard/"))).toEqual([
      ["Aux/keep", "1"],
      ["Aux/change", "new"]
    ])
    expect(scene.read("copy")).toEqual(scene.read("db"))
  })

  it.each([
    [{ external_name: "x" }, 501, "external_name"],
    [{ volume_passphrases: ["hunter2"] }, 501, "volume_passphrases"],
    [{ src_snap_name: "snap" }, 501, "src_snap_name"],
    [{ colour: "red" }, 400, '"colour" is unknown'],
    [{ volume_passphrases: "hunter2" }, 400, "volume_passphrases"],
    [{ name: undefined }, 400, "name"],
    [{ name: "DB" }, 400, "both"],
    [{ layer_list: ["STORAGE", "DRBD"] }, 400, "on top of"],
    [{ layer_list: ["ZFS"] }, 400, "ZFS"],
    [{ resource_group: "absent" }, 404, "absent"],
    [{ override_props: { "Aux/volguard/unfinished": "no" } }, 400, "markers"],
    [{ delete_namespaces: ["Aux/volguard"] }, 400, "markers"]
  ])("refuses %j, and writes nothing", async (fields, status, text) => {
    const { call, simulated } = server()
    const answer = await call("POST", CLONE, { name: "copy", ...fields })
    expect(answer).toMatchObject({ status, severity: "error", message: expect.stringContaining(text) })
    expect(answer.message).not.toContain("hunter2")
    expect(simulated.writes).toEqual([])
  })

  it("takes another stack only where there are no bytes", async () => {
    const answer = await server().call("POST", CLONE, { name: "copy", layer_list: ["LUKS", "STORAGE"] })
    expect(answer).toMatchObject(
      sizes.length === 0 ? { status: 201 } : { status: 409, code: "LayerMismatch", number: 225 }
    )
  })
})

describe("a refused clone", () => {
  it("is an object for python-linstor, and an envelope for everyone else", async () => {
    const { call } = simulatedServer()
    const ask = async (agent: string) =>
      (await call("POST", CLONE, { name: "copy" }, { headers: { "user-agent": agent } })).body
    const envelope = [{ message: 'There is no volume "db".' }]
    expect(await ask("PythonLinstor/1.29.1 (API1.0.4)")).toMatchObject({ messages: envelope })
    expect(await ask("linstor-csi/1.11.2")).toMatchObject(envelope)
  })
})

describe("a clone's status", () => {
  it("is CLONING until the data is whole, though the client has long had its answer", async () => {
    const { call, get, scene, hold } = simulatedServer()
    scene.create("db")
    const { release } = hold("fillVolumes")
    expect(await call("POST", CLONE, { name: "copy" })).toMatchObject({ status: 201, code: "CopyUnderWay" })
    expect(await get(STATUS)).toEqual({ status: "CLONING" })
    release()
    await eventually(async () => expect(await get(STATUS)).toEqual({ status: "COMPLETE" }))
    expect(scene.read("copy")).toEqual(["data of db/0"])
  })

  it("is not found for another source's clone, or for what is no clone", async () => {
    const { call, must, scene } = simulatedServer()
    for (const name of ["db", "other"]) scene.create(name)
    await must("POST", `${RD}/other/clone`, { name: "copy" })
    for (const path of [STATUS, `${CLONE}/other`, `${CLONE}/absent`]) {
      expect(await call("GET", path)).toMatchObject({ status: 404, code: "CloneNotFound" })
    }
    expect(await call("GET", `${RD}/OTHER/clone/COPY`)).toMatchObject({ status: 200 })
  })

  it("is never COMPLETE again once the bytes were deleted, even if an empty replica takes their place", async () => {
    const { call, must, get, scene } = simulatedServer()
    scene.create("db")
    await must("POST", CLONE, { name: "copy" })
    await eventually(async () => expect(await get(STATUS)).toEqual({ status: "COMPLETE" }))
    await must("DELETE", `${RD}/copy/resources/node-1`)
    await must("POST", `${RD}/copy/autoplace`)
    expect(await call("GET", STATUS)).toMatchObject({ status: 404 })
    expect(await call("POST", CLONE, { name: "copy" })).toMatchObject({ status: 409, code: "TargetExists" })
  })

  it.each([
    { reason: "Failed", code: "NoSpace" },
    { reason: "Refused", code: "ToolMissing" }
  ] as const)(
    "is FAILED on $code, which keeps the target, and a poll resumes it once that is mended",
    async (error) => {
      const { call, get, scene, failWith, logged } = simulatedServer()
      scene.create("db")
      const mend = failWith("fillVolumes", { ...error, message: "It cannot be done now." })
      await call("POST", CLONE, { name: "copy" })
      await eventually(async () => expect(await get(STATUS)).toEqual({ status: "FAILED" }))
      const { id } = scene.definition("copy") ?? expect.fail("The target is gone.")
      mend()
      await eventually(async () => expect(await get(STATUS)).toEqual({ status: "COMPLETE" }))
      expect(scene.definition("copy")).toMatchObject({ id })
      expect(logged).toEqual(['The copy to "copy" will be tried again: It cannot be done now.'])
    }
  )
})

describe("a source that an unfinished clone needs", () => {
  it("keeps its replica and volumes until the clone is done, which a restart sees to", async () => {
    const { call, scene, hold, handler, simulated } = simulatedServer()
    scene.create("db")
    const { reached } = hold("createSnapshot")
    void call("POST", CLONE, { name: "copy" })
    await reached
    const parts = ["db/resources/node-1", "db/volume-definitions/0", "db"]
    for (const part of parts)
      expect(await call("DELETE", `${RD}/${part}`)).toMatchObject({ status: 409, code: "NeededByCopy" })
    await handler.close()
    expect(await call("GET", RD)).toMatchObject({ status: 503, code: "ServerStopping" })

    const restarted = handlerFor(simulated)
    await eventually(() => expect(scene.definition("copy")?.properties).not.toHaveProperty(["Aux/volguard/unfinished"]))
    for (const part of parts) await restarted.must("DELETE", `${RD}/${part}`)
    expect(scene.read("copy")).toEqual(["data of db/0"])
  })
})
