import { done, refuse, type Act, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { awaitsFormat, decideBringUp, inconclusive } from "./bring-up.js"
import { extendBacking, fitLayer, isInUse, isOpenedByOthers, isUnfitted } from "./growth.js"
import { blockDepth, isFilesystem, type DeviceRecord } from "./record.js"
import { perform, save, type DeviceStep } from "./step.js"
import type { DeviceView } from "./view.js"

/**
 * - `settled`: every layer is initialised and grown. What was opened on the way is closed again, unless it is attached.
 * - `readable`: the usable bytes can be read and written. It asks nothing of a filesystem, so that a damaged one can
 *   be exported for repair.
 * - `attached`: settled, and opened as the record's attachment says.
 * - `repairable`: every block layer is open. It asks nothing of a filesystem either.
 * - `closed`: nothing is open. It asks nothing else of the device, so that a damaged one can be detached and removed.
 */
export type DeviceGoal = "settled" | "readable" | "attached" | "repairable" | "closed"

type Next = Decision<DeviceStep> | undefined

export const deviceInUse = (record: DeviceRecord, view: DeviceView): Refuse => {
  const [mountPoint] = view.mountPoints.filter((path) => path !== record.attachment?.mountPoint)
  const how = mountPoint !== undefined ? `mounted at ${quoted(mountPoint)}` : record.attachment ? "attached" : "open"
  return refuse("DeviceInUse", `Device ${record.id} is ${how}.`, "Stop using it, unmount and detach it, then repeat.", {
    canClear: true
  })
}

/** Gives a closed layer of a copy an identity of its own, so that it can be used beside its source. */
function renew(record: DeviceRecord, view: DeviceView, index: number): Act<DeviceStep> | undefined {
  const kind = record.layers[index]?.kind
  const renewed = record.renewed ?? []
  if (kind === undefined || index === 0 || record.copyOf === undefined || renewed.includes(kind)) return undefined
  if (view.layers[index]?.open || isInUse(record, view)) return undefined
  return perform(record, { _tag: "Renew", index }, { ...record, renewed: [...renewed, kind] })
}

/** The next step in opening the lowest `depth` layers. */
function openUpTo(record: DeviceRecord, view: DeviceView, depth: number): Next {
  const index = view.layers.findIndex((probe) => !probe.open)
  if (index < 0 || index >= depth) return undefined
  if (!record.opened) return save({ ...record, opened: true }, `device ${record.id} is being opened`)
  if (view.layers[index]?.unclean) return perform(record, { _tag: "Replay", index })
  return renew(record, view, index) ?? perform(record, { _tag: "Open", index })
}

function settleLayer(record: DeviceRecord, view: DeviceView, index: number): Next {
  const layer = record.layers[index]
  const probe = view.layers[index]
  if (layer && probe?.found === "unreachable") {
    const due = awaitsFormat(layer) || (!isFilesystem(layer) && isUnfitted(record, view, index))
    return due ? (openUpTo(record, view, index) ?? inconclusive(record, index, probe)) : undefined
  }
  if (probe?.halfOpen) return perform(record, { _tag: "Close", index })
  const bringUp = decideBringUp(record, view, index)
  return bringUp._tag === "Done" ? fitLayer(record, view, index) : bringUp
}

function closeAll(record: DeviceRecord, view: DeviceView): Next {
  const ownMount = record.attachment?.mountPoint
  if (view.mountPoints.some((path) => path !== ownMount)) return deviceInUse(record, view)
  if (!record.opened) return undefined
  const index = view.layers.findLastIndex((probe) => (probe.open && !probe.staysOpen) || probe.halfOpen === true)
  if (index >= 0) return perform(record, { _tag: "Close", index })
  const unknown = view.layers.findIndex((probe) => probe.found === "unknown")
  if (unknown >= 0) return inconclusive(record, unknown, view.layers[unknown])
  return save({ ...record, opened: false }, `device ${record.id} is closed`)
}

function reach(record: DeviceRecord, view: DeviceView, goal: Exclude<DeviceGoal, "closed">): Next {
  const depth = blockDepth(record)
  switch (goal) {
    case "settled":
      return record.attachment || !record.opened ? undefined : closeAll(record, view)
    case "readable":
      return view.layers[depth - 1]?.path === undefined ? openUpTo(record, view, depth) : undefined
    case "repairable":
      return openUpTo(record, view, depth)
    case "attached": {
      const mountPoint = record.attachment?.mountPoint
      if (mountPoint === undefined) return openUpTo(record, view, depth) ?? renew(record, view, depth)
      const elsewhere = view.mountPoints.length > 0 && !view.mountPoints.includes(mountPoint)
      return elsewhere ? deviceInUse(record, view) : openUpTo(record, view, record.layers.length)
    }
  }
}

/**
 * Picks the next step that brings a device in line with its record and with `goal`.
 *
 * It works from the bottom up, and sees any earlier growth through before it extends the backing again, so that
 * metadata kept at the end of a device is always at the recorded old size or at the present one.
 */
export function decideDevice(record: DeviceRecord, view: DeviceView, goal: DeviceGoal): Decision<DeviceStep> {
  const finished = done("DeviceReady", `Device ${record.id} is ${goal}.`)
  if (isOpenedByOthers(record, view)) return deviceInUse(record, view)
  if (goal === "closed") return closeAll(record, view) ?? finished
  const count = goal === "readable" || goal === "repairable" ? blockDepth(record) : record.layers.length
  for (let index = 0; index < count; index++) {
    const next = settleLayer(record, view, index)
    if (next) return next
  }
  return extendBacking(record, view) ?? reach(record, view, goal) ?? finished
}
