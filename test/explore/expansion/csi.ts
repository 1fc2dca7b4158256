import { expandCsiVolume } from "@volguard/runtime"
import {
  csiPort,
  defineScenario,
  journalPort,
  simulateCsiDriver,
  simulateJournal,
  type CsiDriverOptions,
  type SimulatedCsiDriver,
  type SimulatedJournal
} from "@volguard/testkit"
import type { CsiVolumeState } from "@volguard/core"
import type { KnownBad } from "../catalog.js"

interface World {
  readonly driver: SimulatedCsiDriver
  readonly journal: SimulatedJournal
}

const WANTED = 2n ** 31n
const NO_FORBIDDEN_CALL = "no forbidden call is made"

const worldOf = (options: CsiDriverOptions, state: CsiVolumeState) => (): World => {
  const driver = simulateCsiDriver(options)
  driver.addVolume("disk", "1Gi", state)
  return { driver, journal: simulateJournal() }
}

const online = defineScenario({
  name: "expand a CSI volume online",
  setup: worldOf({}, "node-published"),
  ports: ({ driver, journal }) => ({ csi: csiPort(driver), journal: journalPort(journal) }),
  run: ({ world: { driver } }) =>
    expandCsiVolume({
      id: "disk",
      size: WANTED,
      // The disk's size, as a caller's own inventory would show it: it says nothing of the filesystem.
      volume: () => ({ state: driver.volume("disk").state, size: driver.volume("disk").diskBytes, path: "/mnt/disk" })
    }),
  invariants: { [NO_FORBIDDEN_CALL]: ({ driver }) => driver.violations[0] ?? true },
  onAnswer: ({ driver }, { outcome }) => outcome?.outcome !== "done" || driver.volume("disk").usableBytes >= WANTED,
  strays: ({ journal }) => [...journal.records.keys()],
  state: ({ driver }) => String(driver.volume("disk").usableBytes)
})

/** Detaches the volume while it is too small, and attaches it again once the disk has grown. */
function attacher(driver: SimulatedCsiDriver): string | undefined {
  const volume = driver.volume("disk")
  const wanted = volume.diskBytes < WANTED ? "created" : "node-published"
  if (volume.state === wanted) return undefined
  volume.state = wanted
  return wanted === "created" ? "detaches the volume" : "attaches the volume"
}

const offline = online.with({
  name: "expand a CSI volume offline",
  setup: worldOf({ mode: "OFFLINE" }, "node-published"),
  ports: ({ driver, journal }) => ({
    csi: { ...csiPort(driver), actors: { names: ["attacher"], step: () => attacher(driver) } },
    journal: journalPort(journal)
  }),
  // A CSI call has no precondition, so one that is held up until after an attach is for the driver to turn down.
  others: {},
  without: ["lateWrite", "laterWrite"]
})

export const csiScenarios = [
  online,
  online.with({ name: "expand a CSI volume on the node alone", setup: worldOf({ controllerExpand: false }, "staged") }),
  offline
]

const CALL = { volumeId: "disk", range: { requiredBytes: WANTED } }

const ignoresTheMode = offline.with({
  name: "a controller expansion that does not ask whether an OFFLINE volume is published",
  async run({ promised: { csi }, world, sleep }) {
    const volume = world.driver.volume("disk")
    if (volume.usableBytes >= WANTED) return
    await csi.controllerExpand(CALL)
    while (volume.state === "created") await sleep(1000)
    await csi.nodeExpand({ ...CALL, volumePath: "/mnt/disk" })
  }
})

const skipsTheStaging = offline.with({
  name: "a node expansion that follows the controller's at once",
  async run({ promised: { csi }, world, sleep }) {
    const volume = world.driver.volume("disk")
    if (volume.diskBytes < WANTED) {
      while (volume.state !== "created") await sleep(1000)
      await csi.controllerExpand(CALL)
    }
    if (volume.usableBytes < WANTED) await csi.nodeExpand({ ...CALL, volumePath: "/mnt/disk" })
  }
})

export const csiKnownBad: KnownBad[] = [
  {
    item: 11,
    slug: "controller-expansion-while-published",
    bad: ignoresTheMode,
    twin: offline,
    rule: NO_FORBIDDEN_CALL
  },
  { item: 11, slug: "node-expansion-before-staging", bad: skipsTheStaging, twin: offline, rule: NO_FORBIDDEN_CALL }
]
