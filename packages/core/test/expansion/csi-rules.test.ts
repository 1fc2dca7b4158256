import { readFileSync } from "node:fs"
import {
  advanceCsiProgress,
  classifyCsiError,
  csiExpansionRules,
  decideCsiExpansion,
  type CsiCapabilities,
  type CsiProgress,
  type CsiVolumeState
} from "@volguard/core"
import fc from "fast-check"
import { describe, expect, it } from "vitest"

/** A model-labelled reading of the CSI specification. `null` marks what the specification leaves open. */
interface Row {
  readonly plugin: "none" | "ONLINE" | "OFFLINE"
  readonly controllerExpand: boolean
  readonly nodeExpand: boolean
  readonly stageUnstage: boolean
  readonly state: CsiVolumeState
  readonly validDeclaration: boolean | null
  readonly mayCallControllerExpand: boolean | null
  readonly mayCallNodeExpand: boolean | null
}

const table = JSON.parse(readFileSync(new URL("fixtures/model-labelled-table.json", import.meta.url), "utf8")) as Row[]
const GI = 2n ** 30n
const wanted = { volumeId: "disk", range: { requiredBytes: 2n * GI } }

const capabilitiesOf = ({ plugin, controllerExpand, nodeExpand, stageUnstage }: Row): CsiCapabilities => ({
  driver: "test",
  ...(plugin !== "none" && { mode: plugin }),
  ...{ controllerExpand, nodeExpand, stageUnstage, controllerPublish: true }
})

const decide = (capabilities: CsiCapabilities, state: CsiVolumeState, progress: CsiProgress = {}) =>
  decideCsiExpansion(wanted, { capabilities, volume: { state, path: "/mnt/disk" }, progress })

const moveOf = (decision: ReturnType<typeof decide>): string =>
  decision._tag === "Act" ? decision.step._tag : decision.code

describe("the table", () => {
  it("has every combination once", () => {
    expect(new Set(table.map((row) => JSON.stringify([capabilitiesOf(row), row.state]))).size).toBe(3 * 2 * 2 * 2 * 4)
  })

  it.each(table)("$plugin, controller $controllerExpand, node $nodeExpand, staging $stageUnstage, $state", (row) => {
    const capabilities = capabilitiesOf(row)
    const rules = csiExpansionRules(capabilities, row.state)
    const first = moveOf(decide(capabilities, row.state))
    expect(rules.invalid === undefined).toBe(row.validDeclaration ?? true)
    if (row.validDeclaration === false) expect(first).toBe("InvalidDriverDeclaration")
    else if (row.state === "staged" && !row.stageUnstage) return expect(first).toBe("UnreachableVolumeState")

    // Where the specification is silent, the driver is tried.
    const controller = row.mayCallControllerExpand ?? row.validDeclaration !== false
    const node = row.mayCallNodeExpand ?? false
    expect([rules.mayCallController, rules.mayCallNode]).toEqual([controller, node])
    expect(first === "ControllerExpandVolume").toBe(controller)
    expect(
      moveOf(decide(capabilities, row.state, { grownBytes: 2n * GI, nodeOwed: true })) === "NodeExpandVolume"
    ).toBe(node)
  })
})

const full: CsiCapabilities = {
  driver: "test",
  mode: "OFFLINE",
  ...{ controllerExpand: true, nodeExpand: true, controllerPublish: true, stageUnstage: true }
}

it.each([
  [{}, "ControllerUnpublishVolume"],
  [{ controllerPublish: false }, "NodeUnstageVolume"],
  [{ controllerPublish: false, stageUnstage: false }, "NodeUnpublishVolume"]
])("names the call that releases an OFFLINE volume: %o", (less, awaits) => {
  expect(decide({ ...full, ...less }, "node-published")).toMatchObject({ code: "VolumeInUse", details: { awaits } })
})

it("never asks for less than the volume has, when a smaller request follows a lost reply", () => {
  expect(decide(full, "created", { grownBytes: 3n * GI, unansweredBytes: 5n * GI })).toMatchObject({
    step: { _tag: "ControllerExpandVolume", call: { range: { requiredBytes: 3n * GI } } }
  })
})

it("classes each error by its call", () => {
  const codesOf = (call: Parameters<typeof classifyCsiError>[0]) =>
    Object.fromEntries(
      ["Retry", "Wait", "MayBeRunning", "Final"].map((kind) => [
        kind,
        Array.from({ length: 16 }, (_, index) => index + 1).filter((code) => classifyCsiError(call, code) === kind)
      ])
    )
  const shared = { Retry: [2, 6, 13, 15], MayBeRunning: [1, 4, 8, 10, 14] }
  expect(codesOf("ControllerExpandVolume")).toEqual({ ...shared, Wait: [9], Final: [3, 5, 7, 11, 12, 16] })
  expect(codesOf("NodeExpandVolume")).toEqual({ ...shared, Wait: [], Final: [3, 5, 7, 9, 11, 12, 16] })
  expect(classifyCsiError("NodeExpandVolume", undefined)).toBe("MayBeRunning")
})

describe("over every capability set and order of publishing", () => {
  const valid = table.filter((row) => row.validDeclaration !== false && (row.controllerExpand || row.nodeExpand))
  const rowFor = (driver: Row, state: CsiVolumeState): Row | undefined =>
    valid.find(
      (row) => row.state === state && JSON.stringify(capabilitiesOf(row)) === JSON.stringify(capabilitiesOf(driver))
    )

  it("makes no call that the table forbids, and finishes once the volume has been released and published", () => {
    const event = fc.constantFrom("publish", "unpublish", "decide", "decide and lose the reply")
    fc.assert(
      fc.property(fc.constantFrom(...valid), fc.array(event, { maxLength: 30 }), (driver, events) => {
        const states: CsiVolumeState[] = ["created", "controller-published", "node-published"]
        if (driver.stageUnstage) states.splice(2, 0, "staged")
        let at = Math.max(states.indexOf(driver.state), 0)
        let progress: CsiProgress = {}
        const grown = { disk: false, filesystem: false }
        const turn = (state: CsiVolumeState, loseReply: boolean): string => {
          const decision = decide(capabilitiesOf(driver), state, progress)
          if (decision._tag === "Done") expect(grown).toEqual({ disk: true, filesystem: true })
          if (decision._tag !== "Act") return decision.code
          const { step } = decision
          const onNode = step._tag === "NodeExpandVolume"
          const row = rowFor(driver, state)
          expect(
            onNode ? row?.mayCallNodeExpand && (grown.disk || !driver.controllerExpand) : row?.mayCallControllerExpand
          ).not.toBe(false)
          // Only the call that grows the disk asks for the node's part: a replay does not.
          const reply = { nodeExpansionRequired: driver.nodeExpand && !grown.disk }
          Object.assign(grown, { disk: true, filesystem: grown.filesystem || onNode || !driver.nodeExpand })
          progress = advanceCsiProgress(progress, { type: "Calling", step })
          if (!loseReply) progress = advanceCsiProgress(progress, { type: "Answered", step, reply })
          return step._tag
        }
        for (const next of events) {
          if (next.startsWith("decide")) turn(states[at] ?? "created", next !== "decide")
          else at = Math.min(Math.max(at + (next === "publish" ? 1 : -1), 0), states.length - 1)
        }
        const calm = (["created", "node-published", "node-published"] as const).map((state) => turn(state, false))
        expect(calm.at(-1)).toBe("Expanded")
      }),
      { numRuns: 2000 }
    )
  })
})
