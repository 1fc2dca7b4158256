import type { Definition, Group } from "@volguard/core"
import { DEFAULT_GROUP, definitionRef } from "@volguard/core/internal"
import type { Store, StoreAdmin } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import { describe, expect, it } from "vitest"

/** An empty store with no passphrase, for one test of {@link storeAdminContract}. */
export interface StoreAdminUnderTest {
  readonly store: Store
  readonly storeAdmin: StoreAdmin
  close?(): Promise<void>
}

const MIB = 2n ** 20n

function rig(ports: StoreAdminUnderTest) {
  const store = promised(ports.store)
  const present = <Found>(found: Found | undefined): Found => found ?? expect.fail("It is not there.")
  const get = async (name: string): Promise<Definition> => present(await store.getDefinition(name))
  const getGroup = async (name: string): Promise<Group> => present(await store.getGroup(name))
  async function placed(name: string): Promise<Definition> {
    await store.createDefinition({ name, group: DEFAULT_GROUP, layers: ["STORAGE"], properties: {} })
    const volumes = [0, 1].map((number) => ({ number, sizeBytes: MIB }))
    await store.addVolumes(definitionRef(await get(name)), volumes)
    await store.placeReplicas(definitionRef(await get(name)), { count: 1, nodes: [] })
    return get(name)
  }
  return { store, admin: promised(ports.storeAdmin), get, getGroup, placed }
}

const failsWith = (call: Promise<unknown>, reason: string): Promise<void> =>
  expect(call).rejects.toMatchObject({ reason })

/**
 * Declares the tests that every implementation of the store admin port must pass.
 *
 * @param name - Names the store in the test report.
 * @param open - Called before each test.
 */
export function storeAdminContract(name: string, open: () => StoreAdminUnderTest | Promise<StoreAdminUnderTest>): void {
  const test = (title: string, body: (tools: ReturnType<typeof rig>) => Promise<void>): void =>
    it(title, async () => {
      const ports = await open()
      await body(rig(ports)).finally(() => ports.close?.())
    })

  describe(`the store admin contract on ${name}`, () => {
    test("names the node that holds the replicas, and a pool with room", async ({ admin, placed }) => {
      const node = await admin.getNode()
      expect((await placed("db")).replicas).toMatchObject([{ node: node.name }])
      expect(node.pools[0]?.freeBytes).toBeGreaterThan(0n)
      expect(node.pools[0]?.freeBytes).toBeLessThanOrEqual(node.pools[0]?.totalBytes ?? 0n)
    })

    test("applies edits to the controller's properties so that a deletion wins", async ({ admin }) => {
      await admin.editControllerProperties({ set: { "Aux/a": "1", "Aux/n/b": "2", "Aux/c": "\0'\ud800é" } })
      await admin.editControllerProperties({ set: { "Aux/a": "9" }, delete: ["Aux/a"], deleteNamespaces: ["Aux/n"] })
      expect(await admin.getControllerProperties()).toEqual({ "Aux/c": "\0'\ud800é" })
    })

    test("keeps every one of many edits made side by side", async ({ admin, placed, get }) => {
      const { id } = await placed("db")
      const all = Object.fromEntries(Array.from({ length: 16 }, (_, index) => [`Aux/${index}`, "set"]))
      await Promise.all(
        Object.keys(all).flatMap((key) => [
          admin.editControllerProperties({ set: { [key]: "set" } }),
          admin.editKeyValues("notes", { set: { [key]: "set" } }),
          admin.editVolumeProperties({ name: "db", id }, 1, { set: { [key]: "set" } })
        ])
      )
      expect(await admin.getControllerProperties()).toEqual(all)
      expect((await admin.getKeyValues("notes"))?.properties).toEqual(all)
      expect((await get("db")).volumes.map(({ properties = {} }) => properties)).toEqual([{}, all])
    })

    test("finds key-values in any case, lists them in order, and drops empty ones", async ({ admin }) => {
      for (const each of ["Notes", "backups", "gone", "emptied"]) await admin.editKeyValues(each, { set: { a: "1" } })
      await admin.editKeyValues("NOTES", { set: { b: "2" } })
      await admin.editKeyValues("emptied", { delete: ["a"] })
      await admin.removeKeyValues("GONE")
      await admin.removeKeyValues("never")
      expect(await admin.getKeyValues("emptied")).toBeUndefined()
      expect(await admin.listKeyValues()).toEqual([
        { name: "backups", properties: { a: "1" } },
        { name: "Notes", properties: { a: "1", b: "2" } }
      ])
    })

    test("replaces a group only while it is as it was read", async ({ store, admin, getGroup }) => {
      await store.createGroup({ name: "fast", layers: ["STORAGE"], properties: {} })
      const first = await getGroup("fast")
      await admin.replaceGroup(first, { properties: { "Aux/a": "1" } })
      await failsWith(admin.replaceGroup(first, { properties: {} }), "Conflict")
      expect(await getGroup("fast")).toEqual({ name: "fast", id: first.id, properties: { "Aux/a": "1" } })

      await store.deleteGroup("fast", first.id)
      await failsWith(admin.replaceGroup(first, { properties: {} }), "NotFound")
      await store.createGroup({ name: "fast", layers: ["STORAGE"], properties: {} })
      await failsWith(admin.replaceGroup(first, { properties: {} }), "Conflict")
    })

    test("removes one volume, and no other", async ({ admin, placed, get }) => {
      await admin.removeVolume(definitionRef(await placed("db")), 0)
      const left = await get("db")
      expect(left).toMatchObject({ data: "present", volumes: [{ number: 1, sizeBytes: MIB }] })
      await failsWith(admin.removeVolume(definitionRef(left), 0), "NotFound")
      await failsWith(admin.editVolumeProperties(definitionRef(left), 0, { set: { a: "1" } }), "NotFound")
    })

    test("removes the replica, and keeps the volumes and the snapshots", async ({ store, admin, placed, get }) => {
      await store.createSnapshot(definitionRef(await placed("db")), "nightly", {})
      await admin.removeReplica(definitionRef(await get("db")))
      expect(await get("db")).toMatchObject({ data: "none", replicas: [], volumes: [{ number: 0 }, { number: 1 }] })
      expect(await store.getSnapshot("db", "nightly")).toMatchObject({ state: "ready" })
    })

    test("removes nothing on a read that is out of date", async ({ store, admin, placed, get }) => {
      const stale = definitionRef(await placed("db"))
      await store.updateDefinition(stale, { set: { "Aux/a": "1" } })
      for (const ref of [stale, { name: "db", id: "00000000-0000-4000-8000-00000000dead" }]) {
        await failsWith(admin.removeReplica(ref), "Conflict")
        await failsWith(admin.removeVolume(ref, 0), "Conflict")
      }
      expect(await get("db")).toMatchObject({ data: "present", volumes: [{ number: 0 }, { number: 1 }] })
    })

    test("takes one passphrase, which becomes the key, and then no other", async ({ store, admin }) => {
      const keyState = async (): Promise<string> => (await store.getReadiness({ layers: ["STORAGE"] })).key
      expect([await admin.getPassphraseState(), await keyState()]).toEqual(["unset", "missing"])
      await failsWith(admin.enterPassphrase("first"), "NotFound")
      await admin.createPassphrase("first")
      expect([await admin.getPassphraseState(), await keyState()]).toEqual(["unlocked", "available"])
      await failsWith(admin.createPassphrase("second"), "AlreadyExists")
      await failsWith(admin.enterPassphrase("second"), "Forbidden")
      await admin.enterPassphrase("first")
    })
  })
}
