import type { ClassTransform } from "@volguard/core"
import { makeMirrorController, mirrorStorageClasses } from "@volguard/runtime"
import { defineScenario, type Rival, type Scenario } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import type { KnownBad } from "./catalog.js"
import * as bad from "./mirror/known-bad.js"
import {
  classIn,
  copyOf,
  invariants,
  isMarked,
  MARKER,
  noWrite,
  OWNER,
  portsOf,
  state,
  storageClass,
  worldOf,
  type World
} from "./mirror/world.js"

const remarks = (name: string, owner: string | null, justifies: string[] = []): Rival<World> => ({
  when: ({ guest }) => isMarked(classIn(guest, name)),
  act: ({ guest }) => guest.admin.patch(classIn(guest, name), { metadata: { annotations: { [MARKER]: owner } } }),
  justifies
})

const replacesByHand = (name: string, justifies: string[] = []): Rival<World> => ({
  act({ guest }) {
    if (classIn(guest, name)) guest.admin.erase(classIn(guest, name))
    guest.admin.create(storageClass(name, { metadata: { labels: { made: "by-hand" } } }))
  },
  justifies
})

const changesOnlyItsOwn = (world: World): true | string =>
  noWrite(world, ({ type, previous }) => type === "Modified" && !isMarked(previous))

const deletion = defineScenario({
  name: "mirror: a class leaves the host",
  setup: ({ now }) => worldOf(now, [], (hostId) => [copyOf(hostId, "gone"), storageClass("local")]),
  ports: portsOf,
  run: ({ ports }) => mirrorStorageClasses({ host: ports.host, owner: OWNER }),
  invariants,
  onAnswer: ({ guest }, { outcome }) =>
    outcome?.outcome !== "done" || !isMarked(classIn(guest, "gone")) || "done, and its copy is still there",
  state,
  rivals: {
    "an admin removes the marker": remarks("gone", null),
    "another mirror takes the class": remarks("gone", "other"),
    "an admin makes a new class of the same name": replacesByHand("gone")
  }
})

/** With no class that was never ours, so that only a race can expose a variant. */
const racedDeletion = deletion.with({
  name: "mirror: a delete races an admin",
  setup: ({ now }) => worldOf(now, [], (hostId) => [copyOf(hostId, "gone")])
})

const everyRow = defineScenario({
  name: "mirror: create, update, replace and delete in one pass",
  setup: ({ now }) =>
    worldOf(
      now,
      ["new", "drifted", "steady", "reborn"].map((name) => storageClass(name)),
      (hostId) => [
        copyOf(hostId, "drifted", { allowVolumeExpansion: false }),
        copyOf(hostId, "steady"),
        copyOf(hostId, "reborn", { reclaimPolicy: "Retain" }),
        copyOf(hostId, "gone"),
        storageClass("theirs", { metadata: { annotations: { [MARKER]: "other" } } })
      ]
    ),
  ports: portsOf,
  run: ({ ports }) => mirrorStorageClasses({ host: ports.host, owner: OWNER, allowReplace: true }),
  invariants: {
    ...invariants,
    "changes only what carries its marker": changesOnlyItsOwn,
    "leaves a class that is in sync alone": (world) => noWrite(world, ({ object }) => object.metadata.name === "steady")
  },
  settled: ({ guest }, _answer, intruders) =>
    intruders.length > 0 || (classIn(guest, "reborn")?.reclaimPolicy === "Delete" && !classIn(guest, "gone")),
  state,
  rivals: {
    "an admin unmarks the class to be updated": remarks("drifted", null, ["Unmarked"]),
    "an admin unmarks the class to be replaced": remarks("reborn", null, ["Unmarked"]),
    "an admin unmarks the class to be deleted": remarks("gone", null),
    "an admin takes the name to be created": replacesByHand("new", ["Unmarked"]),
    "an admin takes the name to be replaced": replacesByHand("reborn", ["Unmarked"])
  }
})

const adoption = defineScenario({
  name: "mirror: adoption",
  setup: ({ now }) =>
    worldOf(now, [storageClass("twin", { mountOptions: ["noatime"] }), storageClass("unlike")], () => [
      storageClass("twin"),
      storageClass("unlike", { reclaimPolicy: "Retain" })
    ]),
  ports: portsOf,
  run: ({ ports }) => mirrorStorageClasses({ host: ports.host, owner: OWNER, allowAdopt: true, allowReplace: true }),
  invariants: {
    ...invariants,
    "never replaces what it had to adopt": (world) => noWrite(world, ({ type }) => type === "Deleted")
  },
  state,
  rivals: {
    "another mirror gets there first": {
      when: ({ guest }) => !isMarked(classIn(guest, "twin")),
      act: ({ guest }) =>
        guest.admin.patch(classIn(guest, "twin"), { metadata: { annotations: { [MARKER]: "other" } } }),
      justifies: ["SeveralConflicts"]
    }
  }
})

const erasesAnnotations: ClassTransform = (draft) => void (draft.metadata.annotations = {})

const failsHalfWay: ClassTransform = (draft) => {
  draft.parameters.encrypted = "false"
  throw new Error("no key for this class")
}

const transforming = (name: string, transform: ClassTransform) =>
  defineScenario({
    name,
    setup: ({ now }) => worldOf(now, [storageClass("fast")], () => []),
    ports: portsOf,
    run: ({ ports }) => mirrorStorageClasses({ host: ports.host, owner: OWNER, transforms: [transform] }),
    invariants: {
      ...invariants,
      "saves nothing of a failed transform": (world) => noWrite(world, ({ object }) => object.parameters !== undefined)
    },
    state
  })

const erasingTransform = transforming("mirror: a transform erases the annotations", erasesAnnotations)
const failingTransform = transforming("mirror: a transform fails half way", failsHalfWay)

const controller = defineScenario({
  name: "mirror: the controller",
  setup: ({ now }) => worldOf(now, [storageClass("fast")], (hostId) => [copyOf(hostId, "gone"), storageClass("local")]),
  ports: portsOf,
  run: ({ ports }) =>
    Effect.scoped(
      Effect.gen(function* () {
        const mirror = yield* makeMirrorController({ host: ports.host, owner: OWNER })
        yield* mirror.addGuest({ name: "guest", cluster: ports.cluster })
        return yield* Effect.never
      })
    ),
  endless: true,
  invariants: { ...invariants, "changes only what carries its marker": changesOnlyItsOwn },
  settled: ({ host, guest }) =>
    ["fast", "gone"].every((name) => {
      const [original, copy] = [classIn(host, name), classIn(guest, name)]
      if (copy && !isMarked(copy)) return true
      return original?.allowVolumeExpansion === copy?.allowVolumeExpansion
    }),
  state,
  rivals: {
    "an admin removes the marker": remarks("gone", null),
    "the host's class changes": {
      when: ({ host }) => classIn(host, "fast") !== undefined,
      act: ({ host }) => host.admin.patch(classIn(host, "fast"), { allowVolumeExpansion: false })
    },
    "the host's class goes": { act: ({ host }) => host.admin.delete(classIn(host, "fast")) },
    "the host gets its old class back": { act: ({ host }) => host.admin.create(storageClass("gone")) }
  }
})

export const scenarios: readonly Scenario[] = [everyRow, deletion, adoption, erasingTransform, controller]

export const allPairs = scenarios
export const budget = 500

const variant = (
  item: number,
  slug: string,
  twin: typeof deletion,
  run: typeof bad.sendsOnlyTheUid,
  rule: string
): KnownBad => ({
  item,
  slug,
  bad: twin.with({ name: `a mirror that ${slug.replaceAll("-", " ")}`, run }),
  twin,
  rule
})

const ONLY_MARKED = "deletes only what carries its marker"

export const knownBad: readonly KnownBad[] = [
  variant(6, "deletes-every-orphan", deletion, bad.deletesEveryOrphan, ONLY_MARKED),
  variant(
    7,
    "marks-before-the-transform",
    erasingTransform,
    bad.marksBeforeTransform(erasesAnnotations),
    "marks every class that it saves"
  ),
  variant(
    7,
    "saves-after-a-failed-transform",
    failingTransform,
    bad.savesAfterFailedTransform(failsHalfWay),
    "saves nothing of a failed transform"
  ),
  variant(8, "deletes-on-a-cached-read", racedDeletion, bad.deletesOnCachedRead, ONLY_MARKED),
  variant(8, "sends-only-the-uid", racedDeletion, bad.sendsOnlyTheUid, ONLY_MARKED)
]
