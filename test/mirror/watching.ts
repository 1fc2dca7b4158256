// What only the controller does. It runs on simulated clusters and on real ones.
import * as Effect from "effect/Effect"
import { describe, expect } from "vitest"
import { eventually, MARKER, stagedTest, type Pair } from "./stage.js"

export function describeWatching(pair: () => Pair): void {
  const it = stagedTest(pair)

  describe.concurrent("the controller, as things change", () => {
    it("follows a class from its adoption to its deletion", async ({ stage }) => {
      const { host, guest } = stage
      await guest.add("fast")
      const { outcome } = stage.watch({ allowAdopt: true })
      await eventually(() => expect(outcome()?.outcome).toBe("done"))

      await host.add("fast")
      await eventually(async () => expect((await guest.get("fast"))?.metadata.annotations?.[MARKER]).toBe(stage.owner))
      await host.patch("fast", { mountOptions: ["noatime"] })
      await eventually(async () => expect((await guest.get("fast"))?.mountOptions).toEqual(["noatime"]))
      await host.remove("fast")
      await eventually(async () => expect(await guest.names()).toEqual([]))
    })

    it("creates the copy as soon as a hand-made twin is deleted", async ({ stage }) => {
      const { host, guest } = stage
      await Promise.all([host.add("shared", { mountOptions: ["two"] }), guest.add("shared", { mountOptions: ["one"] })])
      const { outcome } = stage.watch()
      await eventually(() => expect(outcome()?.code).toBe("Unmarked"))

      await guest.remove("shared")
      await eventually(async () => expect((await guest.get("shared"))?.mountOptions).toEqual(["two"]))
    })

    it("does not delete on a stale cache's word", async ({ stage }) => {
      const { host, guest } = stage
      await Promise.all([host.add("unmarked-since"), host.add("control")])
      await stage.pass()
      guest.intercept("watch", Effect.never)
      const { outcome } = stage.watch()
      await eventually(() => expect(outcome()?.outcome).toBe("done"))

      await guest.annotate("unmarked-since", { [MARKER]: null })
      await Promise.all([host.remove("unmarked-since"), host.remove("control")])
      await eventually(() => expect(outcome()).toMatchObject({ outcome: "done", details: { inSync: 0 } }))
      expect(await guest.names()).toEqual(["unmarked-since"])
      expect(guest.writes).not.toContain("delete unmarked-since")
    })

    it("stops repairing a field that another writer keeps reverting, until the host changes", async ({ stage }) => {
      const { host, guest } = stage
      await host.add("fast", { mountOptions: ["host"] })
      const { outcome } = stage.watch()
      const holds = (option: string) =>
        eventually(async () => expect((await guest.get("fast"))?.mountOptions).toEqual([option]))
      for (let round = 0; round < 4; round++) {
        await holds("host")
        await guest.patch("fast", { mountOptions: ["rival"] })
      }

      await eventually(() =>
        expect(outcome()).toMatchObject({ outcome: "refused", code: "FieldContested", canClear: true })
      )
      expect(guest.writes.filter((write) => write.startsWith("patch"))).toHaveLength(3)
      await host.patch("fast", { mountOptions: ["newer"] })
      await holds("newer")
    })

    it("counts deletes over a window", async ({ stage }) => {
      const { host, guest } = stage
      await Promise.all(["a", "b", "c"].map((name) => host.add(name)))
      const { outcome } = stage.watch({ maxDeletes: 2, deleteWindowMs: 3_600_000 })
      for (const [name, before] of [
        ["a", 3],
        ["b", 2],
        ["c", 1]
      ] as const) {
        await eventually(async () => expect(await guest.names()).toHaveLength(before))
        await host.remove(name)
      }

      await eventually(() => expect(outcome()?.code).toBe("TooManyDeletes"))
      expect(await guest.names()).toEqual(["c"])
    })
  })
}
