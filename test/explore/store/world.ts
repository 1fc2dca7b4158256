import { internalSnapshotName, type Definition } from "@volguard/core"
import { cloneVolume, deleteVolume, restoreVolume, type Operation, type Store } from "@volguard/runtime"
import {
  defineScenario,
  journalPort,
  simulateJournal,
  simulateStore,
  storePort,
  type Rival,
  type SimulatedJournal,
  type SimulatedStore,
  type SimulatedVolume,
  type StoreFlavour
} from "@volguard/testkit"

export const GI = 1024n ** 3n
export const INTERNAL = internalSnapshotName("copy")

export interface World extends SimulatedStore {
  readonly journal: SimulatedJournal
  /** What the source has held at one moment or another. A copy must equal one of these. */
  readonly moments: string[]
  /** What others have made, by name, and must keep. */
  readonly theirs: Map<string, string>
  /** The size below which a finished copy would pass old data off as new. */
  leastBytes: bigint
}

export interface CopyScene {
  readonly name: string
  readonly flavour: StoreFlavour
  readonly source?: SimulatedVolume
  readonly operation: Operation<Store>
  readonly leastBytes?: bigint
  readonly replicas?: number
  /** Adds to the world before the operation starts. */
  readonly prepare?: (world: SimulatedStore) => void
  readonly rivals: Readonly<Record<string, Rival<World>>>
}

const target = (world: World): Definition | undefined => world.admin.definition("copy")

/** Read from the raw property, so that no check leans on the code under test. */
const stageOf = (definition: Definition | undefined): string | undefined =>
  /"stage":"(\w+)"/.exec(Object.values(definition?.properties ?? {}).join())?.[1]

const internalSnapshot = (world: World) => world.admin.snapshots().find(({ name }) => name === INTERNAL)

export const takesTheName: Rival<World> = {
  when: (world) => !target(world),
  act(world) {
    world.admin.create("COPY", { contents: ["a stranger's"] })
    world.theirs.set("COPY", "a stranger's")
  },
  justifies: ["TargetExists"]
}

export const writesToTheSource: Rival<World> = {
  act(world) {
    world.admin.write("db", "written later")
    world.moments.push(world.admin.read("db").join())
  }
}

export const growsTheSource: Rival<World> = {
  when: (world) => internalSnapshot(world) !== undefined && target(world)?.data === "none",
  act(world) {
    world.admin.edit("db", { volumes: [{ number: 0, sizeBytes: 2n * GI }] })
    world.leastBytes = 2n * GI
  },
  justifies: ["StaleSnapshot"]
}

export const flagsTheTarget: Rival<World> = {
  when: (world) => target(world)?.data === "present" && stageOf(target(world)) !== "finished",
  act: (world) => world.admin.edit("copy", { deleting: true }),
  justifies: ["VolumeDeleting"]
}

export const takesTheSnapshotName: Rival<World> = {
  when: (world) => !internalSnapshot(world),
  act: (world) => world.theirs.set(INTERNAL, world.admin.takeSnapshot("db", INTERNAL).id),
  justifies: ["SnapshotNameTaken"]
}

export const remakesTheSource: Rival<World> = {
  when: (world) => stageOf(target(world)) === "started",
  act(world) {
    world.admin.erase("db")
    world.theirs.delete(INTERNAL)
    world.admin.create("db", { contents: ["another volume's"] })
    world.admin.takeSnapshot("db", "snap")
  },
  justifies: ["SourceReplaced"]
}

function judgeWhole(world: World, replicas: number): string | true {
  const found = target(world)
  if (found === undefined) return "there is no target"
  if (found.deleting) return "the target is flagged DELETE"
  const content = world.admin.read("copy").join()
  if (!world.moments.includes(content)) return `the target reads as ${JSON.stringify(content)}`
  if (found.volumes.some(({ sizeBytes }) => sizeBytes < world.leastBytes)) return "the target is too small"
  return found.replicas.length >= replicas || "the target lacks a replica"
}

export function copyScenario(scene: CopyScene) {
  const { name, flavour, source, operation, leastBytes = GI, replicas = 1, rivals } = scene
  return defineScenario({
    name,
    setup(): World {
      const simulated = simulateStore({ flavour })
      simulated.admin.create("db", source)
      simulated.admin.takeSnapshot("db", "snap")
      const moments = [simulated.admin.read("db").join()]
      scene.prepare?.(simulated)
      return { ...simulated, journal: simulateJournal(), moments, theirs: new Map(), leastBytes }
    },
    ports: (world) => ({ store: storePort(world.store), journal: journalPort(world.journal) }),
    run: () => operation,
    invariants: {
      "copied bytes are never formatted": (world) =>
        !target(world) || !world.admin.read("copy").includes("(formatted over)"),
      "a stranger's volume or snapshot is left alone": (world) =>
        [...world.theirs].every(([theirs, mark]) =>
          theirs === INTERNAL
            ? internalSnapshot(world)?.id === mark
            : target(world) && world.admin.read(theirs).join() === mark
        ),
      "the user's snapshot stays": (world) => world.admin.snapshots().some((snapshot) => snapshot.name === "snap")
    },
    onAnswer: (world, { outcome }) => outcome?.outcome !== "done" || judgeWhole(world, replicas),
    strays: (world, { outcome }) =>
      outcome?.outcome === "done" && flavour !== "blockstor" && internalSnapshot(world) && !world.theirs.has(INTERNAL)
        ? ["the internal snapshot"]
        : [],
    state: (world) => ({
      volumes: target(world)?.volumes,
      replicas: target(world)?.replicas.length,
      stage: stageOf(target(world)),
      properties: Object.keys(target(world)?.properties ?? {}).length,
      snapshots: world.admin.snapshots().length
    }),
    rivals,
    // With no conditional write, a write that lands long after it was sent is a race that the docs state.
    without: flavour === "local" ? [] : ["laterWrite"]
  })
}

export const clone = (more: object = {}): Operation<Store> => cloneVolume({ source: "db", target: "copy", ...more })

export const restore = (more: object = {}): Operation<Store> =>
  restoreVolume({ source: "db", snapshot: "snap", target: "copy", ...more })

export const giveUp = (): Operation<Store> => deleteVolume({ name: "copy" })
