import { definitionRef, readMarker } from "@volguard/core/internal"
import { localContextOf } from "@volguard/local/internal"
import { createSnapshot, createVolume, PortError, restoreVolume } from "@volguard/runtime"
import { promised, run } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { openTestStore } from "../../../../test/support/linstor-server.js"

import { eventually, handlerFor, holdable, RD, readText, writeText, type Rest } from "./rest.js"

type Operation = "clone" | "restore"

const COPY = {
  clone: (rest: Rest, source = "db", target = "copy") => rest.call("POST", `${RD}/${source}/clone`, { name: target }),
  restore: (rest: Rest, source = "db", target = "copy") =>
    rest.call("POST", `${RD}/${source}/snapshot-restore-resource/snap`, { to_resource: target })
}
const SUCCESS = { clone: 201, restore: 200 }

/** A server on the embedded store, with the volume `db`, which holds "first", and its snapshot `snap`. */
async function scene(layers: readonly string[]) {
  const opened = openTestStore()
  onTestFinished(opened.close)
  const local = opened.store
  const serve = () => {
    const held = holdable(local)
    return { ...handlerFor({ store: held.store, storeAdmin: local.admin }), ...held }
  }
  const server = serve()
  const store = promised(local)
  async function source(name: string, text: string): Promise<void> {
    await server.create(name, layers)
    await writeText(local, name, text)
    await server.must("POST", `${RD}/${name}/snapshots`, { name: "snap" })
  }
  await source("db", "first")
  const target = async () => (await store.getDefinition("copy")) ?? expect.fail("There is no target.")

  /** Ends the server just before a write of the copy, as a kill would. */
  async function stopBefore(operation: Operation, write: Parameters<typeof server.hold>[0]): Promise<void> {
    const { reached } = server.hold(write)
    const answer = COPY[operation](server)
    await reached
    await server.handler.close()
    await answer
    expect(readMarker(await target())?.stage).not.toBe("finished")
  }

  async function expectWhole(text = "first"): Promise<void> {
    await eventually(async () => expect(readMarker(await target())?.stage).toBe("finished"))
    expect(await readText(local, "copy")).toBe(text)
    expect((await target()).layers).toEqual(layers)
    expect((await store.listSnapshots({})).filter(({ name }) => name !== "snap")).toEqual([])
  }

  /** Leaves a definition as a delete does that is killed after its first write. */
  async function flagDeleted(name: string): Promise<void> {
    const { manager } = localContextOf(local) ?? expect.fail("The store is not the embedded one.")
    const { remove } = manager
    const cutShort = (): Effect.Effect<void, PortError> => new PortError({ reason: "Failed", message: "Cut short." })
    manager.remove = cutShort
    expect(await server.call("DELETE", `${RD}/${name}`)).toMatchObject({ status: 500 })
    manager.remove = remove
    expect(await server.get(`${RD}/${name}`)).toMatchObject({ flags: ["DELETE"] })
  }

  return { local, store, server, serve, source, target, stopBefore, expectWhole, flagDeleted }
}

function sharedRows(operation: Operation, layers: readonly string[]): void {
  const copy = COPY[operation]
  const status = SUCCESS[operation]

  it("starts when nothing is there", async () => {
    const { server, expectWhole } = await scene(layers)
    expect(await copy(server)).toMatchObject({ status, severity: "success" })
    await expectWhole()
  })

  const points = ["addVolumes", "fillVolumes", "updateDefinition"] as const
  it.each(operation === "clone" ? [...points, "createSnapshot" as const, "deleteSnapshot" as const] : points)(
    "finishes by itself after a restart, when stopped before %s",
    async (write) => {
      const { serve, stopBefore, expectWhole, target } = await scene(layers)
      await stopBefore(operation, write)
      const { id } = await target()
      const restarted = serve()
      await expectWhole()
      expect(await copy(restarted)).toMatchObject({ status })
      expect((await target()).id).toBe(id)
    }
  )

  it("joins its own unfinished copy, in any case", async () => {
    const { server, expectWhole } = await scene(layers)
    const { reached, release } = server.hold("fillVolumes")
    const first = copy(server)
    await reached
    const second = copy(server, "DB", "COPY")
    release()
    expect(await Promise.all([first, second])).toMatchObject([{ status }, { status }])
    await expectWhole()
  })

  it("answers a finished copy with no write, though the source has changed, grown and gone", async () => {
    const { local, server, expectWhole, target } = await scene(layers)
    await copy(server)
    await expectWhole()
    const finished = await target()
    await writeText(local, "db", "second")
    await server.must("PUT", `${RD}/db/volume-definitions/0`, { size_kib: 2048 })
    await server.addVolume("db")
    expect(await copy(server)).toMatchObject({ status })
    await server.must("DELETE", `${RD}/db/snapshots/snap`)
    await server.must("DELETE", `${RD}/db`)
    expect(await copy(server)).toMatchObject({ status })
    expect(await target()).toEqual(finished)
    await expectWhole()
  })

  it("refuses a target with no marker, and leaves its bytes", async () => {
    const { local, server } = await scene(layers)
    await server.create("copy", layers)
    await writeText(local, "copy", "someone else's")
    expect(await copy(server)).toMatchObject({ status: 409, code: "TargetExists", number: 501 })
    expect(await readText(local, "copy")).toBe("someone else's")
  })

  it("refuses another operation's target, finished or not, and lets that one finish", async () => {
    const { server, source, expectWhole } = await scene(layers)
    await source("other", "other")
    const { reached, release } = server.hold("fillVolumes")
    const theirs = copy(server, "other")
    await reached
    const refusal = { status: 409, code: "TargetExists" }
    expect(await copy(server)).toMatchObject(refusal)
    expect(await COPY[operation === "clone" ? "restore" : "clone"](server, "other")).toMatchObject(refusal)
    release()
    await theirs
    await expectWhole("other")
    expect(await copy(server)).toMatchObject(refusal)
  })

  it("refuses its own target once that is flagged DELETE, and starts afresh when it is gone", async () => {
    const { server, expectWhole, flagDeleted } = await scene(layers)
    await copy(server)
    await expectWhole()
    await flagDeleted("copy")
    expect(await copy(server)).toMatchObject({ status: 409, code: "VolumeDeleting" })
    await server.must("DELETE", `${RD}/copy`)
    expect(await copy(server)).toMatchObject({ status })
    await expectWhole()
  })

  it("refuses a finished target whose source was deleted and made again", async () => {
    const { server, source, expectWhole } = await scene(layers)
    await copy(server)
    await expectWhole()
    await server.must("DELETE", `${RD}/db/snapshots/snap`)
    await server.must("DELETE", `${RD}/db`)
    await source("db", "second")
    expect(await copy(server)).toMatchObject({ status: 409, code: "SourceReplaced" })
    expect(await server.call("GET", `${RD}/db/clone/copy`)).toMatchObject({ status: 404 })
    await expectWhole()
  })

  it("removes an unfinished target whose source was made again, so that the next try copies the new one", async () => {
    const { local, store, serve, stopBefore, expectWhole } = await scene(layers)
    await stopBefore(operation, operation === "clone" ? "createSnapshot" : "fillVolumes")
    // Through the port, because the routes refuse to delete what an unfinished copy needs.
    await store.deleteSnapshot((await store.getSnapshot("db", "snap")) ?? expect.fail("There is no snapshot."))
    await store.deleteDefinition(definitionRef((await store.getDefinition("db")) ?? expect.fail("There is no source.")))
    await run(createVolume({ name: "db", size: "1Mi", layers }), { store: local })
    await writeText(local, "db", "second")
    await run(createSnapshot({ source: "db", name: "snap" }), { store: local })
    const server = serve()
    await eventually(() => expect(server.logged).toEqual([expect.stringMatching(/is removed: .* since been replaced/)]))
    expect(await server.names()).toEqual(["db"])
    expect(await copy(server)).toMatchObject({ status })
    await expectWhole("second")
  })

  it("shows no replica while unfinished, and refuses to place, resize, snapshot or cut it", async () => {
    const { server, expectWhole } = await scene(layers)
    // By the second write of the marker the bytes and the replica are there, and only the marker says otherwise.
    const { reached, release } = server.hold("updateDefinition")
    const answer = copy(server)
    await reached
    expect(await server.get<{ flags: string[] }>(`${RD}/copy`)).toMatchObject({
      flags: expect.arrayContaining(["CLONING"])
    })
    expect(await server.get(`${RD}/copy/resources`)).toEqual([])
    expect(await server.names("/v1/view/resources")).toEqual(["db"])
    expect(await server.names("/v1/view/snapshots")).toEqual(["snap"])
    const writes = [
      ["POST", "autoplace", {}],
      ["POST", "resources/node-1/make-available", {}],
      ["PUT", "volume-definitions/0", { size_kib: 2048 }],
      ["POST", "snapshots", { name: "early" }],
      ["POST", "volume-definitions", { volume_definition: { size_kib: 1024 } }],
      ["DELETE", "volume-definitions/0", undefined]
    ] as const
    for (const [method, path, body] of writes) {
      expect(await server.call(method, `${RD}/copy/${path}`, body), path).toMatchObject({
        status: 409,
        code: "VolumeUnfinished"
      })
    }
    release()
    await answer
    await expectWhole()
    for (const [method, path, body] of writes) await server.must(method, `${RD}/copy/${path}`, body)
  })

  it("makes no empty replica of a target that is still waiting for its bytes", async () => {
    const { server, expectWhole } = await scene(layers)
    const { reached, release } = server.hold("fillVolumes")
    const answer = copy(server)
    await reached
    expect(await server.call("POST", `${RD}/copy/autoplace`, {})).toMatchObject({
      status: 409,
      code: "VolumeUnfinished"
    })
    release()
    await answer
    await expectWhole()
  })

  it("does not bring back a target that is deleted midway", async () => {
    const { store, server } = await scene(layers)
    const { reached, release } = server.hold("fillVolumes")
    const answer = copy(server)
    await reached
    await server.must("DELETE", `${RD}/copy`)
    release()
    await answer
    expect(await server.names()).toEqual(["db"])
    expect((await store.listSnapshots({})).map(({ name }) => name)).toEqual(["snap"])
  })
}

function cloneRows(layers: readonly string[]): void {
  it("refuses a repeat with another group, stack or properties, naming the difference", async () => {
    const { server, expectWhole } = await scene(layers)
    await server.must("POST", "/v1/resource-groups", { name: "fast" })
    await COPY.clone(server)
    const differences = {
      group: { resource_group: "fast" },
      layers: { layer_list: ["LUKS", "STORAGE"] },
      properties: { override_props: { "Aux/a": "1" } }
    }
    for (const [field, fields] of Object.entries(differences)) {
      const answer = await server.call("POST", `${RD}/db/clone`, { name: "copy", ...fields })
      expect(answer).toMatchObject({ status: 409, code: "ShapeDiffers", message: expect.stringContaining(field) })
    }
    await server.must("POST", `${RD}/db/clone`, { name: "copy", resource_group: "dfltrscgrp", layer_list: layers })
    await expectWhole()
  })

  it("never takes a target that the caller prepared", async () => {
    const { server } = await scene(layers)
    await server.define("copy", layers)
    expect(await COPY.clone(server)).toMatchObject({ status: 409, code: "TargetExists" })
  })

  it("removes its target and snapshot when the source has grown under it, and then starts afresh", async () => {
    const { local, store, serve, stopBefore, expectWhole, target } = await scene(layers)
    await stopBefore("clone", "fillVolumes")
    const source = (await store.getDefinition("db")) ?? expect.fail("There is no source.")
    await store.resizeVolume(definitionRef(source), { number: 0, sizeBytes: 2n ** 21n })
    await writeText(local, "db", "second")
    const server = serve()
    await eventually(async () => expect(await server.call("GET", `${RD}/db/clone/copy`)).toMatchObject({ status: 404 }))
    expect((await store.listSnapshots({})).map(({ name }) => name)).toEqual(["snap"])
    expect(await COPY.clone(server)).toMatchObject({ status: 201 })
    await expectWhole("second")
    expect((await target()).volumes).toMatchObject([{ sizeBytes: 2n ** 21n }])
  })
}

function restoreRows(layers: readonly string[]): void {
  const declare = (rest: Rest) =>
    rest.call("POST", `${RD}/db/snapshot-restore-volume-definition/snap`, { to_resource: "copy" })

  it.each([
    ["with no volumes", async (rest: Rest) => rest.define("copy", layers)],
    [
      "with the snapshot's volumes",
      async (rest: Rest) => rest.define("copy", layers).then(() => rest.addVolume("copy"))
    ],
    ["in LINSTOR's order", async (rest: Rest) => rest.define("copy", layers).then(() => declare(rest))],
    ["by the volume route alone", declare],
    [
      "in a group that has the stack",
      async (rest: Rest) => {
        await rest.must("POST", "/v1/resource-groups", { name: "same", select_filter: { layer_stack: layers } })
        return rest.define("copy", undefined, { resource_group_name: "same" })
      }
    ]
  ])("takes a target that was prepared %s, and both routes can be repeated", async (_how, prepare) => {
    const { server, expectWhole, target } = await scene(layers)
    expect(await prepare(server)).toMatchObject({ severity: "success" })
    const { id, group } = await target()
    expect(await COPY.restore(server)).toMatchObject({ status: 200 })
    await expectWhole()
    const finished = await target()
    expect(finished).toMatchObject({ id, group })
    expect([await declare(server), await COPY.restore(server)]).toMatchObject([{ status: 200 }, { status: 200 }])
    expect(await target()).toEqual(finished)
  })

  it("refuses a prepared target with other volumes or another effective stack, on both routes", async () => {
    const { server, target } = await scene(layers)
    const otherStack = layers.length === 1 ? ["DRBD", "STORAGE"] : ["STORAGE"]
    await server.must("POST", "/v1/resource-groups", { name: "other", select_filter: { layer_stack: otherStack } })
    const cases = [
      ["VolumesDiffer", () => server.define("copy", layers).then(() => server.addVolume("copy", 2048))],
      ["LayerMismatch", () => server.define("copy", otherStack)],
      ["LayerMismatch", () => server.define("copy", undefined, { resource_group_name: "other" })]
    ] as const
    for (const [code, prepare] of cases) {
      await prepare()
      const before = await target()
      expect([await declare(server), await COPY.restore(server)]).toMatchObject([
        { status: 409, code },
        { status: 409, code }
      ])
      expect(await target()).toEqual(before)
      await server.must("DELETE", `${RD}/copy`)
    }
  })

  it("takes a stack that was never recorded as DRBD,STORAGE", async () => {
    const { server } = await scene(layers)
    await server.define("copy")
    expect(await COPY.restore(server)).toMatchObject(
      layers.includes("DRBD") ? { status: 200 } : { code: "LayerMismatch" }
    )
  })

  it("refuses a target flagged DELETE on both routes", async () => {
    const { server, flagDeleted } = await scene(layers)
    await server.create("copy", layers)
    await flagDeleted("copy")
    const refusal = { status: 409, code: "VolumeDeleting" }
    expect([await declare(server), await COPY.restore(server)]).toMatchObject([refusal, refusal])
  })

  it("refuses a target that a restore with another shape began", async () => {
    const { local, server } = await scene(layers)
    const request = { source: "db", snapshot: "snap", target: "copy", size: "2Mi" }
    expect(await run(restoreVolume(request), { store: local })).toMatchObject({ outcome: "done" })
    expect(await COPY.restore(server)).toMatchObject({
      status: 409,
      code: "ShapeDiffers",
      message: expect.stringContaining("size")
    })
  })

  it("restores a snapshot whose volume has lost its replica and volumes, as linstor-csi leaves it", async () => {
    const { server, expectWhole } = await scene(layers)
    await server.must("DELETE", `${RD}/db/resources/node-1`)
    await server.must("DELETE", `${RD}/db/volume-definitions/0`)
    expect(await COPY.restore(server)).toMatchObject({ status: 200 })
    await expectWhole()
  })
}

/** Every row of the resume table, through the REST routes and on real bytes. */
export function resumeTable(layers: readonly string[]): void {
  describe(`a clone of ${layers.join()}`, () => {
    sharedRows("clone", layers)
    cloneRows(layers)
  })
  describe(`a restore of ${layers.join()}`, () => {
    sharedRows("restore", layers)
    restoreRows(layers)
  })
}
