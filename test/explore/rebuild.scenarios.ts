import { kinds, type RebuildRequest } from "@volguard/core"
import { cloneClaim, rebuildReplica, restoreClaim, run } from "@volguard/runtime"
import { cleanupRebuild } from "@volguard/runtime/internal"
import { clusterPort, CONTENT_ANNOTATION, defineScenario, manifests, type Rival } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import type { KnownBad } from "./catalog.js"
import { deletesPodFirst, looksForRival, recordsAfterDeleting } from "./rebuild/variants.js"
import {
  BACKUP,
  backupOrOldDataExists,
  contentOf,
  isOld,
  isReady,
  isRebuilt,
  nightly,
  noFreshClaimDeleted,
  peersUntouched,
  rebuildWorld,
  remainsOf,
  restorePod,
  type RebuildWorld,
  type WorldShape
} from "./rebuild/world.js"

const target = { namespace: "default", name: "db-1", id: "r1" }
const ports = ({ k8s }: RebuildWorld) => ({ cluster: clusterPort(k8s) })
const rebuild = (request: Partial<RebuildRequest> = {}) => rebuildReplica({ ...target, ...request })

const setup =
  (shape: WorldShape = {}) =>
  ({ now }: { now: () => number }): RebuildWorld =>
    rebuildWorld({ ...shape, now })

const standing = (world: RebuildWorld, object: ReturnType<RebuildWorld["admin"]["get"]>): boolean =>
  isOld(world, object) && !object?.metadata.deletionTimestamp

const rivals = {
  "someone deletes the old pod": {
    when: (world) => standing(world, world.admin.pod("db-1")),
    act: ({ admin }) => admin.delete(admin.pod("db-1"))
  },
  "someone deletes the old claim": {
    when: (world) => standing(world, world.admin.claim("data-db-1")) && world.admin.list(kinds.ConfigMap).length > 0,
    act: ({ admin }) => admin.delete(admin.claim("data-db-1"))
  }
} satisfies Record<string, Rival<RebuildWorld>>

const fresh = defineScenario({
  name: "rebuild on a fresh claim",
  setup: setup(),
  ports,
  run: () => rebuild(),
  invariants: { "no fresh claim is deleted": noFreshClaimDeleted, "the peers are untouched": peersUntouched },
  onAnswer: (world, { outcome }) => outcome?.outcome !== "done" || isRebuilt(world, undefined),
  strays: remainsOf,
  rivals
})

const freshLateBinding = fresh.with({
  name: "rebuild on two fresh claims that bind on first use",
  setup: setup({ binding: "WaitForFirstConsumer", set: { claims: { data: "1Gi", log: "1Gi" } } })
})

const afterAnother = fresh.with({
  name: "two rebuilds of one set",
  setup: setup({ spec: { podManagementPolicy: "Parallel" } }),
  invariants: {
    "one replica is rebuilt at a time": (world) => {
      const isMidway = (pod: string): boolean => {
        const claim = world.admin.claim(`data-${pod}`)
        return isOld(world, claim) ? !standing(world, claim) : !isReady(world.admin.pod(pod))
      }
      return !(isMidway("db-1") && isMidway("db-2")) || "Both db-1 and db-2 are without their data."
    },
    "no fresh claim is deleted": noFreshClaimDeleted
  },
  onAnswer: (world, { runner, outcome }) =>
    outcome?.outcome !== "done" || isRebuilt(world, undefined, runner === "runner" ? "db-1" : "db-2"),
  // Only this scenario's own request is repeated, so a lock create of the other's that lands after its end stays.
  strays: (world) => {
    const stored = world.admin.list(kinds.ConfigMap).map(({ data }) => (data as { value: string }).value)
    const ofOther = stored.filter((value) => value.includes('"id":"r2"'))
    const orphaned = ofOther.length === 2 && ofOther.some((value) => value.includes('"phase":"finished"'))
    return remainsOf(world).filter((left) => !(orphaned && left.startsWith("ConfigMap")))
  },
  rivals: {},
  others: { "rebuild of db-2": { run: () => rebuild({ name: "db-2", id: "r2" }) } }
})

/** A helper whose create lands after the rebuild has finished is a leftover, for `cleanup` to take away. */
const thenCleanUp =
  (request: Partial<RebuildRequest>) =>
  ({ world }: { world: RebuildWorld }) =>
    Effect.tap(run(rebuild(request)), ({ outcome }) => {
      const lateHelper = remainsOf(world).some((left) => /^(Pod|PersistentVolumeClaim) /.test(left))
      return outcome === "done" && lateHelper ? run(cleanupRebuild(target)) : Effect.void
    })

const fromBackup = (name: string, shape: WorldShape, request: Partial<RebuildRequest>) =>
  fresh.with({
    name,
    setup: setup(shape),
    run: thenCleanUp(request),
    invariants: {
      "the old data or the backup is safe": backupOrOldDataExists,
      "the peers are untouched": peersUntouched
    },
    onAnswer: (world, { outcome }) => outcome?.outcome !== "done" || isRebuilt(world, BACKUP),
    rivals: { "someone deletes the old pod": rivals["someone deletes the old pod"] }
  })

const snapshots = { fromSnapshots: { data: "nightly" } }
const fromSnapshot = fromBackup("rebuild from a snapshot", {}, snapshots)

const racingWorkload = fromSnapshot.with({
  name: "rebuild from a snapshot while the workload makes an empty claim",
  invariants: { "the peers are untouched": peersUntouched },
  rivals: {
    "someone deletes the old claim and pod": {
      when: (world) => standing(world, world.admin.claim("data-db-1")) && standing(world, world.admin.pod("db-1")),
      act: ({ admin }) => {
        admin.delete(admin.claim("data-db-1"))
        admin.delete(admin.pod("db-1"))
      }
    }
  }
})

const abandoned = fromSnapshot.with({
  name: "cleanup during a rebuild from a snapshot",
  others: { cleanup: { run: () => cleanupRebuild(target), justifies: ["RebuildAbandoned"] } },
  onAnswer: (world, { outcome }) => outcome?.code !== "Rebuilt" || isRebuilt(world, BACKUP),
  strays: (world, { outcome }) =>
    remainsOf(world).filter((left) => outcome?.outcome === "done" || left.startsWith("ConfigMap")),
  rivals: {}
})

const fill = { namespace: "default", target: "copy" }

const filled = defineScenario({
  name: "restore a snapshot into a claim",
  setup: setup({ set: { replicas: 1 } }),
  ports,
  run: () => restoreClaim({ ...fill, source: "nightly", storageClass: "standard" }),
  invariants: {
    "another's claim is untouched": ({ admin, start }) =>
      !admin.history.slice(start).some(({ by, object }) => by === "client" && object.metadata.labels?.owner)
  },
  onAnswer: (world, { outcome }) => outcome?.outcome !== "done" || contentOf(world, "copy") === BACKUP,
  state: ({ admin }) => admin.claims().map(({ metadata, spec }) => [metadata.name, metadata.labels, spec.resources]),
  rivals: {
    "someone takes the name": {
      when: ({ admin }) => !admin.claim("copy"),
      act: ({ admin }) => admin.create(manifests.claim("copy", { metadata: { labels: { owner: "someone" } } })),
      justifies: ["ClaimExists"]
    },
    "the snapshot is taken again": {
      when: ({ admin }) => admin.claim("copy") !== undefined,
      act: ({ admin }) => {
        admin.erase(admin.get(kinds.VolumeSnapshot, "nightly"))
        admin.create(nightly("nightly", { metadata: { annotations: { [CONTENT_ANNOTATION]: "a later backup" } } }))
      },
      justifies: ["SourceReplaced"]
    }
  }
})

const cloned = filled.with({
  name: "clone a claim",
  setup: (clock) => {
    const world = setup({ set: { replicas: 1 } })(clock)
    const volume = world.admin.volume(world.admin.claim("data-db-0")?.spec.volumeName)
    world.admin.patch(volume, { metadata: { annotations: { [CONTENT_ANNOTATION]: BACKUP } } })
    return world
  },
  run: () => cloneClaim({ ...fill, source: "data-db-0", size: "2Gi" })
})

export const scenarios = [
  fresh,
  freshLateBinding,
  afterAnother,
  fromSnapshot,
  fromBackup(
    "rebuild from a snapshot on a class that binds on first use",
    { binding: "WaitForFirstConsumer" },
    snapshots
  ),
  fromBackup("rebuild through a restore pod", { binding: "WaitForFirstConsumer" }, { restorePod: restorePod() }),
  racingWorkload,
  abandoned,
  filled,
  cloned
]

export const allPairs = [fresh, afterAnother, filled, cloned]
export const budget = 300

const alone = fresh.with({ rivals: {}, strays: undefined })

export const knownBad: KnownBad[] = [
  {
    item: 9,
    slug: "rebuild-records-after-deleting",
    bad: alone.with({ name: "a rebuild that records its progress after deleting", run: recordsAfterDeleting }),
    twin: fresh,
    rule: "no fresh claim is deleted"
  },
  {
    item: 10,
    slug: "rebuild-deletes-pod-first",
    bad: alone.with({ name: "a rebuild that deletes the pod first", run: deletesPodFirst }),
    twin: fresh,
    rule: "its answer is true"
  },
  {
    item: 12,
    slug: "rebuilds-look-for-a-rival",
    bad: afterAnother.with({
      name: "two rebuilds that each look for a rival and then go ahead",
      run: looksForRival("db-1"),
      others: { "rebuild of db-2": { run: looksForRival("db-2") } },
      strays: undefined
    }),
    twin: afterAnother,
    rule: "one replica is rebuilt at a time"
  }
]
