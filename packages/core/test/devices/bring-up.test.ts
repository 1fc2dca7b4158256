import { decideBringUp, type Decision, type DeviceRecord, type DeviceStep, type LayerFinding } from "@volguard/core"
import { decideDevice, recordOfCopy } from "@volguard/core/internal"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { recordOf, viewOf } from "./fixture.js"

const FINDINGS = ["nothing", "present", "foreign", "unknown", "unreachable"] as const
const STATES = ["new", "initialising", "initialised", "copied"] as const

const gist = (decision: Decision<DeviceStep>): string => (decision._tag === "Act" ? decision.step._tag : decision.code)

const bringUp = (record: DeviceRecord, found: LayerFinding): string =>
  gist(decideBringUp(record, viewOf([{}, { found }]), 1))

describe("bringing a layer up", () => {
  const WAIT = "ProbeInconclusive"
  const NO = "DeviceMismatch"

  it.each([
    ["new", ["Record", NO, NO, WAIT, WAIT]],
    ["initialising", ["Initialise", "Initialise", NO, WAIT, WAIT]],
    ["initialised", [NO, "LayerReady", NO, WAIT, WAIT]],
    ["copied", [NO, "LayerReady", NO, WAIT, WAIT]]
  ])("answers each finding for a layer that is %s", (state, answers) => {
    const record = recordOf(["STORAGE", `LUKS:${state}`], { phase: "preparing" })
    expect(FINDINGS.map((found) => bringUp(record, found))).toEqual(answers)
  })

  it.each<[string, Partial<DeviceRecord>]>([
    ["is being filled", { phase: "filling" }],
    ["is ready", { phase: "ready" }],
    ["is a copy", { copyOf: "source" }],
    ["has been attached", { used: true }],
    ["has copied bytes beneath", recordOf(["STORAGE:copied", "LUKS:initialising"], { phase: "preparing" })],
    ["has a filesystem above", recordOf(["STORAGE", "LUKS:initialising", "ext4"], { phase: "preparing" })]
  ])("does not format a device that %s, though it looks blank", (_, change) => {
    const fresh = recordOf(["STORAGE", "LUKS:initialising"], { phase: "preparing" })
    expect(bringUp(fresh, "nothing")).toBe("Initialise")
    expect(bringUp({ ...fresh, ...change }, "nothing")).toBe(NO)
  })

  it("never formats a copy, whatever layers it is given and whatever the probes say", () => {
    const layer = fc.record({
      state: fc.constantFrom(...STATES),
      found: fc.constantFrom(...FINDINGS),
      open: fc.boolean()
    })
    const goals = fc.constantFrom("settled", "readable", "attached", "closed")
    fc.assert(
      fc.property(fc.array(layer, { minLength: 1, maxLength: 4 }), goals, (layers, goal) => {
        const claimed = recordOf(layers.map(({ state }, at) => `${["STORAGE", "LUKS", "DRBD", "ext4"][at]}:${state}`))
        const copy = { ...recordOfCopy(recordOf(["STORAGE"]), "copy"), layers: claimed.layers }
        expect(gist(decideDevice(copy, viewOf(layers), goal))).not.toBe("Initialise")
      }),
      { numRuns: 2000 }
    )
  })

  it("refuses a plain copy under LUKS, and opens an encrypted one", () => {
    const copy = { ...recordOfCopy(recordOf(["STORAGE", "LUKS"]), "copy"), opened: true, renewed: ["LUKS"] }
    const attach = (found: LayerFinding): Decision<DeviceStep> =>
      decideDevice(copy, viewOf([{ open: true }, { found, detail: "ext4" }]), "attached")
    expect(attach("foreign")).toMatchObject({ code: NO, message: expect.stringContaining("holds ext4") })
    expect(attach("present")).toMatchObject({ step: { _tag: "Open", index: 1 } })
  })

  it("replays unclean DRBD metadata before it opens it", () => {
    const record = recordOf(["STORAGE", "DRBD"], { opened: true })
    const next = (unclean: boolean): string =>
      gist(decideDevice(record, viewOf([{ open: true }, { unclean }]), "attached"))
    expect([next(true), next(false)]).toEqual(["Replay", "Open"])
  })

  it("leaves alone a layer that someone else opened", () => {
    const view = viewOf([{ open: true }])
    expect(gist(decideDevice(recordOf(["STORAGE"]), view, "closed"))).toBe("DeviceInUse")
    expect(gist(decideDevice(recordOf(["STORAGE"], { opened: true }), view, "closed"))).toBe("Close")
  })
})
