// What a mirror does, as a single pass and as a controller. It runs on simulated clusters and on real ones.
import { vclusterPreset, type ClassDraft, type ClassTransform } from "@volguard/core"
import { PortError } from "@volguard/runtime"
import { describe, expect } from "vitest"
import { DEFAULT_CLASS, MARKER, stagedTest, type Pair } from "./stage.js"

const outage = new PortError({ reason: "Unavailable", message: "The connection was reset." })
const BETA_DEFAULT_CLASS = "storageclass.beta.kubernetes.io/is-default-class"

export function describeRules(pair: () => Pair, mode: "pass" | "watchOnce"): void {
  const it = stagedTest(pair)

  describe.concurrent(mode === "pass" ? "a single pass" : "the controller, started afresh", () => {
    it("creates a marked copy, and then writes nothing", async ({ stage: { host, guest, owner, [mode]: sync } }) => {
      const fields = {
        parameters: { type: "ssd", empty: "" },
        reclaimPolicy: "Retain",
        volumeBindingMode: "WaitForFirstConsumer",
        mountOptions: ["noatime"],
        allowedTopologies: [{ matchLabelExpressions: [{ key: "zone", values: ["a", "b"] }] }]
      }
      await host.add("fast", { ...fields, metadata: { annotations: { note: "kept" } } })

      expect(await sync()).toMatchObject({ outcome: "done", code: "Mirrored", steps: [{ action: "Create" }] })
      expect(await guest.get("fast")).toMatchObject({
        ...fields,
        metadata: { annotations: { note: "kept", [MARKER]: owner } }
      })
      expect(await sync()).toMatchObject({ outcome: "done", details: { inSync: 1 }, steps: [] })
      expect(guest.writes).toEqual(["create fast"])
      expect([...host.calls, ...guest.calls].filter((call) => call.startsWith("get"))).toEqual([])
    })

    it("updates and removes what it wrote, and keeps what the guest added", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast", { mountOptions: ["a"], metadata: { labels: { old: "1" }, annotations: { old: "1" } } })
      await sync()
      await guest.patch("fast", { metadata: { labels: { mine: "1" }, annotations: { mine: "1" } } })
      expect((await sync()).steps).toEqual([])

      const metadata = { labels: { old: null, new: "1" }, annotations: { old: null } }
      await host.patch("fast", { mountOptions: null, allowVolumeExpansion: false, metadata })
      expect(await sync()).toMatchObject({ outcome: "done", steps: [{ action: "Update" }] })
      const copy = await guest.get("fast")
      expect(copy).toMatchObject({ allowVolumeExpansion: false, metadata: { annotations: { mine: "1" } } })
      expect(copy?.metadata.labels).toEqual({ test: expect.any(String), new: "1", mine: "1" })
      expect([copy?.mountOptions, copy?.metadata.annotations?.old]).toEqual([undefined, undefined])
    })

    it("reports an unmarked twin, goes on with the others, and creates it once the twin is gone", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await Promise.all([host.add("shared", { mountOptions: ["two"] }), host.add("other")])
      const handMade = await guest.add("shared", { mountOptions: ["one"] })

      expect(await sync()).toMatchObject({
        outcome: "refused",
        code: "Unmarked",
        details: { inSync: 1, problems: [{ name: handMade.metadata.name, fields: ["mountOptions"] }] }
      })
      expect(guest.writes).toEqual(["create other"])
      await guest.remove("shared")
      expect(await sync()).toMatchObject({ outcome: "done", details: { inSync: 2 } })
    })

    it("adopts a twin, shows the difference, and deletes it when the host does", async ({
      stage: { host, guest, owner, [mode]: sync }
    }) => {
      await host.add("shared", { mountOptions: ["two"] })
      const { metadata } = await guest.add("shared", { mountOptions: ["one"] })

      const { steps } = await sync({ allowAdopt: true })
      expect(steps).toEqual([
        { action: "Adopt", description: expect.stringContaining('mountOptions (["one"] to ["two"])') }
      ])
      expect(await guest.get("shared")).toMatchObject({
        metadata: { uid: metadata.uid, annotations: { [MARKER]: owner } }
      })
      await host.remove("shared")
      await sync()
      expect(await guest.names()).toEqual([])
    })

    it("never adopts another owner's class", async ({ stage: { host, guest, [mode]: sync } }) => {
      await Promise.all([host.add("fast"), guest.add("fast", { metadata: { annotations: { [MARKER]: "rival" } } })])
      expect(await sync({ allowAdopt: true, allowReplace: true })).toMatchObject({
        outcome: "refused",
        code: "OtherOwner"
      })
      expect(guest.writes).toEqual([])
    })

    it("deletes its own copies that are gone or deselected, and no look-alike", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await Promise.all(["gone", "deselected", "stays"].map((name) => host.add(name)))
      await sync()
      await Promise.all([
        guest.add("hand-made"),
        guest.add("theirs", { metadata: { annotations: { [MARKER]: "rival" } } })
      ])
      await Promise.all([host.remove("gone"), host.patch("deselected", { metadata: { labels: { test: "no" } } })])

      const outcome = await sync({ allowAdopt: true })
      expect(outcome).toMatchObject({
        outcome: "done",
        details: { unowned: expect.arrayContaining([guest.nameOf("hand-made")]) }
      })
      expect(await guest.names()).toEqual(["hand-made", "stays", "theirs"])
    })

    it.for(["list", "get"] as const)(
      "deletes nothing while the host's %s fails",
      async (verb, { stage: { host, guest, [mode]: sync } }) => {
        await host.add("fast")
        await sync()
        await host.remove("fast")

        host.intercept(verb, outage)
        expect(await sync()).toMatchObject({ outcome: "failed", message: expect.stringMatching(/^In the host/) })
        expect(await guest.names()).toEqual(["fast"])
        host.intercept(verb)
        await sync()
        expect(await guest.names()).toEqual([])
      }
    )

    it("spares a class whose marker is removed between the live read and the delete", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast")
      await sync()
      await host.remove("fast")
      guest.justBefore("delete", () => guest.annotate("fast", { [MARKER]: null }))

      expect(await sync()).toMatchObject({ outcome: "done", steps: [] })
      expect(guest.writes).toEqual(["create fast", "delete fast"])
      expect(await guest.names()).toEqual(["fast"])
    })

    it("spares a new class of the same name", async ({ stage: { host, guest, [mode]: sync } }) => {
      await host.add("fast")
      await sync()
      await host.remove("fast")
      guest.justBefore("delete", () => guest.remove("fast").then(() => guest.add("fast", { mountOptions: ["mine"] })))

      await sync()
      expect(await guest.get("fast")).toMatchObject({ mountOptions: ["mine"] })
    })

    it("spares a class that is back in the host by the time of the delete", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast")
      await sync()
      await host.remove("fast")
      guest.justBefore("get", () => host.add("fast"))

      expect(await sync()).toMatchObject({ outcome: "done", details: { inSync: 1 } })
      expect(guest.writes).toEqual(["create fast"])
    })

    it("does not update a class whose marker is removed just before", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast")
      await sync()
      await host.patch("fast", { mountOptions: ["new"] })
      guest.justBefore("patch", () => guest.annotate("fast", { [MARKER]: null }))

      expect(await sync()).toMatchObject({ outcome: "refused", code: "Unmarked" })
      expect((await guest.get("fast"))?.mountOptions).toBeUndefined()
    })

    it("deletes nothing of another host's, even with adoption, until a twin is adopted", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await Promise.all([host.add("twin"), host.add("only-there")])
      await sync()
      await host.remove("only-there")
      for (const name of ["twin", "only-there"]) await guest.annotate(name, { "volguard/source": "another-cluster" })

      expect(await sync()).toMatchObject({ outcome: "refused", code: "OtherSource", steps: [], details: { inSync: 0 } })
      expect(await sync({ allowAdopt: true })).toMatchObject({ outcome: "done", steps: [{ action: "Adopt" }] })
      expect(await guest.names()).toEqual(["only-there", "twin"])
    })

    it("refuses a host that is the guest", async ({ stage: { guest, [mode]: sync } }) => {
      await guest.add("fast")
      expect(await sync({ host: guest.port, allowAdopt: true })).toMatchObject({
        outcome: "refused",
        code: "HostIsGuest"
      })
      expect(guest.writes).toEqual([])
    })

    it("saves nothing, and changes neither side, when a transform throws half way", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast", {
        parameters: { a: "1" },
        allowedTopologies: [{ matchLabelExpressions: [{ key: "zone", values: ["a"] }] }]
      })
      await sync()
      await host.add("other")
      const before = await Promise.all([host.get("fast"), guest.get("fast")])
      const vandal: ClassTransform = (draft) => {
        if (draft.metadata.name.endsWith("other")) return
        draft.metadata.annotations = {}
        draft.parameters.a = "2"
        draft.allowedTopologies?.[0]?.matchLabelExpressions?.[0]?.values.push("b")
        throw new Error("half way")
      }

      expect(await sync({ transforms: [vandal], allowReplace: true })).toMatchObject({
        outcome: "refused",
        code: "TransformFailed"
      })
      expect(await Promise.all([host.get("fast"), guest.get("fast")])).toEqual(before)
      expect(guest.writes).toEqual(["create fast", "create other"])
    })

    it("marks the class whatever the transforms do to the marker", async ({
      stage: { host, guest, owner, [mode]: sync }
    }) => {
      await Promise.all([
        host.add("erased"),
        host.add("forged", { metadata: { annotations: { [MARKER]: "upstream" } } })
      ])
      const meddle = async (draft: ClassDraft): Promise<ClassDraft> => {
        const forged = { [MARKER]: "rival", "volguard/source": "elsewhere", "volguard/fields": '{"v":9}' }
        const annotations = draft.metadata.name.endsWith("forged") ? forged : {}
        return { ...draft, metadata: { ...draft.metadata, annotations } }
      }
      const transforms = [meddle, (draft: ClassDraft) => void (draft.parameters.tier = "guest")]

      await sync({ transforms })
      for (const name of ["erased", "forged"]) {
        expect(await guest.get(name)).toMatchObject({
          parameters: { tier: "guest" },
          metadata: { annotations: { [MARKER]: owner } }
        })
      }
      expect(await sync({ transforms })).toMatchObject({ outcome: "done", steps: [] })
    })

    it("names the immutable fields that changed, and replaces only when allowed", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast", { parameters: { type: "hdd" } })
      await sync()
      const old = await guest.annotate("fast", { mine: "1" })
      await host.remove("fast").then(() => host.add("fast", { parameters: { type: "ssd" }, reclaimPolicy: "Retain" }))

      expect(await sync()).toMatchObject({
        code: "NeedsReplacement",
        details: { problems: [{ fields: ["parameters.type", "reclaimPolicy"] }] }
      })
      expect(await sync({ allowReplace: true })).toMatchObject({
        outcome: "done",
        steps: [{ action: "Delete" }, { action: "Create" }]
      })
      expect(guest.calls.filter((call) => /^(vet|delete|create)/.test(call)).slice(1)).toEqual([
        "vet fast",
        "delete fast",
        "create fast"
      ])
      const copy = await guest.get("fast")
      expect(copy).toMatchObject({ parameters: { type: "ssd" }, metadata: { annotations: { mine: "1" } } })
      expect(copy?.metadata.uid).not.toBe(old.metadata.uid)
    })

    it("keeps the old class if its replacement fails the dry run", async ({ stage: { host, guest, [mode]: sync } }) => {
      await host.add("fast")
      await sync()
      const transforms = [(draft: ClassDraft) => void (draft.reclaimPolicy = "Shred")]

      expect(await sync({ transforms, allowReplace: true })).toMatchObject({
        outcome: "refused",
        code: "ReplacementRejected"
      })
      expect(guest.writes).toEqual(["create fast"])
    })

    it("finishes a replacement that was cut off after the delete", async ({ stage: { host, guest, [mode]: sync } }) => {
      await host.add("fast")
      await sync()
      await host.remove("fast").then(() => host.add("fast", { reclaimPolicy: "Retain" }))

      guest.intercept("create", outage)
      expect(await sync({ allowReplace: true })).toMatchObject({ outcome: "failed" })
      expect(await guest.names()).toEqual([])
      guest.intercept("create")
      await sync({ allowReplace: true })
      expect(await guest.get("fast")).toMatchObject({ reclaimPolicy: "Retain" })
    })

    it("neither adopts nor replaces a hand-made class that differs in an immutable field", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await Promise.all([host.add("fast"), guest.add("fast", { parameters: { encrypted: "true" } })])
      expect(await sync({ allowAdopt: true, allowReplace: true })).toMatchObject({
        outcome: "refused",
        code: "NeedsReplacement"
      })
      expect(guest.writes).toEqual([])
    })

    it("deletes nothing past maxDeletes, yet still creates", async ({ stage: { host, guest, [mode]: sync } }) => {
      const names = ["a", "b", "c"]
      await Promise.all(names.map((name) => host.add(name)))
      await sync()
      await Promise.all([...names.map((name) => host.remove(name)), host.add("d")])

      expect(await sync({ maxDeletes: 2 })).toMatchObject({ outcome: "refused", code: "TooManyDeletes" })
      expect(await guest.names()).toEqual(["a", "b", "c", "d"])
      expect(await sync({ maxDeletes: 3 })).toMatchObject({ outcome: "done" })
      expect(await guest.names()).toEqual(["d"])
    })

    it("waits for a finalizer and does not strip it", async ({ stage: { host, guest, [mode]: sync } }) => {
      await host.add("fast")
      await sync()
      await Promise.all([host.remove("fast"), guest.patch("fast", { metadata: { finalizers: ["example.com/hold"] } })])

      expect(await sync()).toMatchObject({ outcome: "waiting", code: "Terminating" })
      await guest.patch("fast", { metadata: { finalizers: null } })
      expect(await sync()).toMatchObject({ outcome: "done" })
      expect(guest.writes).toEqual(["create fast", "delete fast"])
    })

    it("lets the others through when the guest rejects one class", async ({ stage: { host, guest, [mode]: sync } }) => {
      await Promise.all([host.add("bad"), host.add("good")])
      const spoil = (draft: ClassDraft): void =>
        void (draft.metadata.name.endsWith("bad") && (draft.reclaimPolicy = "Shred"))
      expect(await sync({ transforms: [spoil] })).toMatchObject({ outcome: "refused", code: "Invalid" })
      expect(await guest.names()).toEqual(["good"])
    })
  })

  // These use a marker or a default that is the whole cluster's, so they take turns and clear up.
  describe.sequential(`${mode === "pass" ? "a single pass" : "the controller"}, on cluster-wide settings`, () => {
    it("drops the default-class annotations, and carries them only when asked and free to", async ({
      stage: { host, guest, [mode]: sync }
    }) => {
      await host.add("fast", { metadata: { annotations: { [DEFAULT_CLASS]: "true", [BETA_DEFAULT_CLASS]: "true" } } })
      const standard = await guest.add("standard", { metadata: { annotations: { [DEFAULT_CLASS]: "true" } } })
      const defaultMarks = async (): Promise<string[]> =>
        Object.keys((await guest.get("fast"))?.metadata.annotations ?? {}).filter((key) =>
          key.endsWith("is-default-class")
        )

      await sync()
      await host.patch("fast", { mountOptions: ["a"] })
      await sync()
      expect((await sync()).steps).toEqual([])
      expect(await sync({ allowDefault: true })).toMatchObject({
        outcome: "refused",
        code: "DefaultClassTaken",
        steps: []
      })
      expect([await defaultMarks(), await guest.get("standard")]).toEqual([[], standard])

      await guest.remove("standard")
      expect(await sync({ allowDefault: true })).toMatchObject({ outcome: "done" })
      expect(await defaultMarks()).toHaveLength(2)
      await sync()
      expect(await defaultMarks()).toEqual([])
    })

    it("takes over from vcluster's syncer", async ({ stage: { host, guest, [mode]: sync } }) => {
      const { markerKey, owner } = vclusterPreset
      await Promise.all([
        ...["unmarked", "marked", "labelled"].map((name) => host.add(name)),
        guest.add("unmarked"),
        guest.add("marked", { metadata: { annotations: { [markerKey]: owner } } }),
        guest.add("labelled", { metadata: { labels: { [markerKey]: "a-plugin" } } }),
        guest.add("local")
      ])

      expect(await sync(vclusterPreset)).toMatchObject({ code: "OtherOwner", details: { inSync: 2 } })
      expect((await guest.get("unmarked"))?.metadata.annotations).toMatchObject({ [markerKey]: owner })
      await Promise.all(["unmarked", "marked", "labelled"].map((name) => host.remove(name)))
      await sync(vclusterPreset)
      expect(await guest.names()).toEqual(["labelled", "local"])
    })
  })
}
