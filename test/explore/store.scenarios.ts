import { createVolume, Store, run } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import {
  clone,
  copyScenario,
  flagsTheTarget,
  GI,
  giveUp,
  growsTheSource,
  remakesTheSource,
  restore,
  takesTheName,
  takesTheSnapshotName,
  writesToTheSource
} from "./store/world.js"

export { knownBad } from "./store/known-bad.js"

const edits = { properties: { set: { "Aux/team": "shop" } } }
const common = { "takes the target's name": takesTheName, "writes to the source": writesToTheSource }
const withVersions = { ...common, "flags the target DELETE": flagsTheTarget, "remakes the source": remakesTheSource }

const embeddedClone = copyScenario({
  name: "a larger clone",
  flavour: "local",
  operation: clone({ size: "3Gi", ...edits }),
  leastBytes: 3n * GI,
  rivals: { ...withVersions, "takes the snapshot's name": takesTheSnapshotName }
})

const replacing = copyScenario({
  name: "a restore that replaces last night's",
  flavour: "local",
  operation: restore({ allowReplace: true }),
  prepare({ admin, store }) {
    admin.write("db", "last night's")
    admin.takeSnapshot("db", "older")
    Effect.runSync(Effect.provideService(run(restore({ snapshot: "older" })), Store, store))
  },
  rivals: { "takes the target's name": takesTheName }
})

export const scenarios = [
  embeddedClone,
  copyScenario({
    name: "a clone of a growing source",
    flavour: "local",
    operation: clone(),
    rivals: { "grows the source": growsTheSource }
  }).with({
    // A clone that is given up just after it answers is no fault of that answer.
    onAnswer: undefined,
    settled: (world, { outcome }) => outcome?.outcome !== "done" || world.admin.read("copy").join() === "data of db/0",
    others: {
      "second runner": {},
      "a delete of the target": { run: giveUp, justifies: ["VolumeDeleting"] },
      "a create of the same name": {
        run: () => createVolume({ name: "copy", size: "1Gi" }),
        justifies: ["TargetExists"]
      }
    }
  }),
  copyScenario({
    name: "a restore of two volumes to two replicas",
    flavour: "local",
    source: { sizes: ["1Gi", "2Gi"] },
    operation: restore({ replicas: 2, ...edits }),
    replicas: 2,
    rivals: withVersions
  }),
  replacing,
  copyScenario({
    name: "a clone on LINSTOR, with a journal",
    flavour: "linstor",
    operation: clone(edits),
    rivals: common
  }),
  copyScenario({
    name: "a clone on blockstor, with a journal",
    flavour: "blockstor",
    operation: clone(edits),
    rivals: common
  })
]

export const allPairs = scenarios.slice(0, 4)
export const budget = 1500
