import type { Act } from "../outcome/decision.js"
import { blockDepth, isFilesystem, withLayer, type DeviceRecord } from "./record.js"
import { layerName, perform, save, type DeviceStep } from "./step.js"
import type { DeviceView } from "./view.js"

/** Whether the device beneath a layer has changed size since the layer last filled it. */
export function isUnfitted(record: DeviceRecord, view: DeviceView, index: number): boolean {
  const layer = record.layers[index]
  const lower = view.layers[index - 1]
  return layer !== undefined && lower !== undefined && (layer.growing === true || layer.fittedBytes !== lower.sizeBytes)
}

/** Whether the kernel holds a layer that we never opened, such as a loop device that someone set up by hand. */
export const isOpenedByOthers = (record: DeviceRecord, view: DeviceView): boolean =>
  record.opened !== true && view.layers.some((probe) => (probe.open && !probe.staysOpen) || probe.halfOpen === true)

/** Whether anyone but us may be reading or writing the device. */
export const isInUse = (record: DeviceRecord, view: DeviceView): boolean =>
  record.attachment?.ready === true || view.mountPoints.length > 0 || isOpenedByOthers(record, view)

/** The next step in making one layer fill the device beneath it, if one is due and can be taken now. */
export function fitLayer(record: DeviceRecord, view: DeviceView, index: number): Act<DeviceStep> | undefined {
  const layer = record.layers[index]
  const probe = view.layers[index]
  if (!layer || !probe) return undefined
  const short = probe.sizeBytes < probe.capacityBytes
  const grow = { _tag: "Grow", index } as const
  // An open layer is grown by the kernel and judged by its size alone, since the tools exit 0 having done nothing.
  if (short && probe.open && !isFilesystem(layer)) return perform(record, grow)
  if (!isUnfitted(record, view, index)) return undefined

  const fitted = withLayer(record, index, { growing: false, fittedBytes: view.layers[index - 1]?.sizeBytes })
  const byHand = isFilesystem(layer) || (!probe.open && (short || layer.growing === true))
  if (!byHand) return save(fitted, `${layerName(record, index)} has grown`)
  if (isFilesystem(layer) && (probe.cannotGrow || (!probe.open && isInUse(record, view)))) return undefined
  // The flag tells a move of ours, whose old place is still to be cleared, from the kernel's, where data may lie now.
  return layer.growing
    ? perform(record, grow, fitted)
    : save(withLayer(record, index, { growing: true }), `${layerName(record, index)} is growing`)
}

/** The usable size, as read back from the top block layer. */
export const usableBytesOf = (record: DeviceRecord, view: DeviceView): bigint =>
  view.layers[blockDepth(record) - 1]?.sizeBytes ?? 0n

/** Extends the backing if the device is too small. One that is at or above its target is left alone. */
export const extendBacking = (record: DeviceRecord, view: DeviceView): Act<DeviceStep> | undefined =>
  usableBytesOf(record, view) < record.sizeBytes
    ? perform(record, { _tag: "Extend", index: 0, backingBytes: view.neededBackingBytes })
    : undefined
