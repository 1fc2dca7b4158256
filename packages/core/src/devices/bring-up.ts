import { done, refuse, wait, type Decision, type Refuse, type Wait } from "../outcome/decision.js"
import { withLayer, type DeviceRecord, type LayerRecord } from "./record.js"
import { layerName, perform, save, type DeviceStep } from "./step.js"
import type { DeviceView, LayerProbe } from "./view.js"

export const awaitsFormat = ({ state }: LayerRecord): boolean => state === "new" || state === "initialising"

export const inconclusive = (record: DeviceRecord, index: number, probe: LayerProbe | undefined): Wait =>
  wait("ProbeInconclusive", `Could not tell what ${layerName(record, index)} holds: ${probe?.detail ?? "no probe"}.`)

const mismatch = (record: DeviceRecord, index: number, conflict: string): Refuse =>
  refuse(
    "DeviceMismatch",
    `The record of ${layerName(record, index)} says ${record.layers[index]?.state}, but ${conflict}.`,
    "Nothing was formatted. Find out what else wrote to the device. Restore a snapshot, or export a damaged filesystem to repair it."
  )

function describe({ found, detail }: LayerProbe): string {
  if (found === "nothing") return "no such layer is there"
  return found === "present" ? "the layer is already there" : `the device holds ${detail ?? "something else"}`
}

/** Every fact here is durable and only ever turns against formatting, so no probe can bring a format about. */
const provenEmpty = (record: DeviceRecord, index: number): boolean =>
  record.phase === "preparing" &&
  record.copyOf === undefined &&
  record.used !== true &&
  record.layers.every(({ state }, at) => (at > index ? state === "new" : state !== "copied"))

/**
 * Decides whether one layer of one device is to be initialised, is ready to be opened, or must be left alone.
 *
 * Only the record can permit a format, and only for a device that was made empty and has never been filled or
 * attached. The probe can veto one. This holds whatever the caller has or has not checked about layer stacks.
 *
 * @param index - counts from the bottom, where `STORAGE` is.
 */
export function decideBringUp(record: DeviceRecord, view: DeviceView, index: number): Decision<DeviceStep> {
  const layer = record.layers[index]
  const probe = view.layers[index]
  if (!layer || !probe || probe.found === "unknown" || probe.found === "unreachable") {
    return inconclusive(record, index, probe)
  }
  if (!awaitsFormat(layer)) {
    return probe.found === "present"
      ? done("LayerReady", `Found ${layerName(record, index)} as recorded.`)
      : mismatch(record, index, describe(probe))
  }
  if (!provenEmpty(record, index)) return mismatch(record, index, "the device may hold data")
  if (probe.found === "foreign" || (probe.found === "present" && layer.state === "new")) {
    return mismatch(record, index, describe(probe))
  }
  if (layer.state === "new") {
    return save(withLayer(record, index, { state: "initialising" }), `${layerName(record, index)} is initialising`)
  }
  // A signature does not show that the formatter finished, so an interrupted one runs again.
  const lower = view.layers[index - 1]
  return perform(
    record,
    { _tag: "Initialise", index, backingBytes: view.neededBackingBytes },
    withLayer(record, index, { state: "initialised", ...(lower && { fittedBytes: lower.sizeBytes }) })
  )
}
