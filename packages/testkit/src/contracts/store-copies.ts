// The operations, through the store.
import { volumeStatus, type Definition, type Properties } from "@volguard/core"
import { snapshotRef } from "@volguard/core/internal"
import { cloneVolume, createVolume, deleteVolume, restoreVolume } from "@volguard/runtime"
import { describe, expect, it } from "vitest"
import { eventually, MIB, type Workbench } from "./store-workbench.js"

const pick = ({ properties }: Definition, prefix: string): Properties =>
  Object.fromEntries(Object.entries(properties).filter(([key]) => key.startsWith(prefix)))

const INHERITED = { "Aux/t/kept": "1", "Aux/t/changed": "1", "Aux/t/dropped": "1", "Aux/t/below/a": "1" }
const EDITS = {
  set: { "Aux/t/changed": "2", "Aux/t/added": "2" },
  delete: ["Aux/t/dropped"],
  deleteNamespaces: ["Aux/t/below"]
}
const EDITED = { "Aux/t/kept": "1", "Aux/t/changed": "2", "Aux/t/added": "2" }

export function storeCopyCases(current: () => Workbench): void {
  describe("operations", () => {
    it("creates a volume, repeats that with no write, and deletes it", async () => {
      const { finish, name, layers, read, store } = current()
      const request = { name: name("vol"), size: 8n * MIB + 1n, layers }
      await finish(createVolume(request))
      const made = await read(request.name)
      expect(volumeStatus(made)).toBe("ready")
      expect(made.volumes[0]?.sizeBytes).toBeGreaterThanOrEqual(request.size)
      expect((await finish(createVolume(request))).steps).toEqual([])
      await finish(deleteVolume({ name: request.name }))
      expect(await store.getDefinition(request.name)).toBeUndefined()
    })

    it("clones every volume, with the caller's edits, into the caller's group", async () => {
      const { source, finish, name, store, expectCopy, scribble, port } = current()
      const made = await source({ sizes: [8n * MIB, 12n * MIB], properties: INHERITED })
      const request = { source: made.name, target: name("copy"), group: name("group"), properties: EDITS }
      await store.createGroup({ name: request.group, properties: {} })
      await finish(cloneVolume(request))
      await scribble(made)
      const copy = await expectCopy(request.target, made)
      expect([volumeStatus(copy), copy.group, pick(copy, "Aux/t/")]).toEqual(["ready", request.group, EDITED])
      const kept = port.capabilities.copiesNeedSnapshot ? 1 : 0
      expect(await store.listSnapshots({ source: made.name })).toHaveLength(kept)

      const shouted = { ...request, source: made.name.toUpperCase(), target: request.target.toUpperCase() }
      expect((await finish(cloneVolume(shouted))).steps).toEqual([])
      await finish(deleteVolume({ name: request.target }))
      expect(await store.listSnapshots({ source: made.name })).toEqual([])
    })

    it("clones a clone, which inherits no marker", async () => {
      const { source, finish, name, expectCopy, read } = current()
      const made = await source()
      const [child, grandchild] = [name("copy"), name("copy")]
      await finish(cloneVolume({ source: made.name, target: child }))
      await finish(cloneVolume({ source: child, target: grandchild }))
      const copy = await expectCopy(grandchild, made)
      const markers = Object.keys(pick(await read(child), "Aux/volguard/"))
      expect(markers).not.toEqual([])
      expect(markers.filter((key) => key in copy.properties)).toEqual([])
      expect((await finish(cloneVolume({ source: child, target: grandchild }))).steps).toEqual([])
    })

    it("clones a definition that has no volumes", async () => {
      const { define, finish, name, read } = current()
      const target = name("copy")
      await finish(cloneVolume({ source: (await define(INHERITED)).name, target, properties: EDITS }))
      const copy = await read(target)
      expect([copy.volumes, pick(copy, "Aux/t/")]).toEqual([[], EDITED])
    })

    it("restores a snapshot into a larger volume, with the caller's edits", async () => {
      const { source, snapshot, scribble, finish, name, expectCopy } = current()
      const made = await source({ properties: INHERITED })
      const taken = await snapshot(made)
      await scribble(made)
      const target = name("copy")
      const request = { source: made.name, snapshot: taken.name, target, size: 16n * MIB, properties: EDITS }
      await finish(restoreVolume(request))
      expect(pick(await expectCopy(target, made, [16n * MIB]), "Aux/t/")).toEqual(EDITED)
      expect((await finish(restoreVolume(request))).steps).toEqual([])
    })

    it("replaces an earlier restore only when allowed to", async () => {
      const { source, snapshot, finish, run, name, expectCopy } = current()
      const [monday, tuesday] = [await source(), await source()]
      const target = name("copy")
      await finish(restoreVolume({ source: monday.name, snapshot: (await snapshot(monday)).name, target }))
      const request = { source: tuesday.name, snapshot: (await snapshot(tuesday)).name, target }
      expect(await run(restoreVolume(request))).toMatchObject({ code: "TargetExists", steps: [] })
      await expectCopy(target, monday)
      await finish(restoreVolume({ ...request, allowReplace: true }))
      await expectCopy(target, tuesday)
      expect((await finish(restoreVolume({ ...request, allowReplace: true }))).steps).toEqual([])
    })

    it("refuses a foreign target, other layers, a smaller size and an unknown group, with no write", async () => {
      const { source, run, name, expectCopy, store, layers } = current()
      const [made, foreign] = [await source(), await source()]
      const request = { source: made.name, target: name("copy") }
      const otherLayers = layers.includes("DRBD") ? ["STORAGE"] : ["DRBD", "STORAGE"]
      const refusals = [
        [{ target: foreign.name }, "TargetExists"],
        [{ layers: otherLayers }, "LayerMismatch"],
        [{ size: 4n * MIB }, "SizeTooSmall"],
        [{ group: name("none") }, "GroupNotFound"]
      ] as const
      for (const [change, code] of refusals) {
        expect(await run(cloneVolume({ ...request, ...change }))).toMatchObject({ outcome: "refused", code, steps: [] })
      }
      expect(await store.getDefinition(request.target)).toBeUndefined()
      await expectCopy(foreign.name, foreign)
    })

    it("does not pass a restore off as one of a later snapshot of the same name", async () => {
      const { source, snapshot, finish, run, name, store, port } = current()
      const made = await source()
      const taken = await snapshot(made)
      const request = { source: made.name, snapshot: taken.name, target: name("copy") }
      await finish(restoreVolume(request))
      const removal = store.deleteSnapshot(snapshotRef(taken))
      if (port.capabilities.copiesNeedSnapshot) return expect(removal).rejects.toMatchObject({ reason: "Conflict" })
      await removal
      await eventually("the snapshot to go", async () => !(await store.getSnapshot(made.name, taken.name)))
      expect((await finish(restoreVolume(request))).steps).toEqual([])
      await store.createSnapshot({ name: made.name, id: made.id }, taken.name, {})
      expect(await run(restoreVolume(request))).toMatchObject({ code: "SourceReplaced", steps: [] })
    })
  })
}
