import { act, type Act } from "../outcome/decision.js"
import type { DeviceRecord } from "./record.js"
import type { LayerAction } from "./view.js"

/** Saves a record, or mutates one layer and then saves `after`, if there is one. */
export type DeviceStep =
  { readonly _tag: "Record"; readonly record: DeviceRecord } | (LayerAction & { readonly after?: DeviceRecord })

export const layerName = (record: DeviceRecord, index: number): string =>
  `the ${record.layers[index]?.kind ?? "missing"} layer of device ${record.id}`

export const save = (record: DeviceRecord, what: string): Act<DeviceStep> =>
  act({ _tag: "Record", record }, `Record that ${what}`)

export const perform = (record: DeviceRecord, action: LayerAction, after?: DeviceRecord): Act<DeviceStep> =>
  act({ ...action, ...(after && { after }) }, `${action._tag} ${layerName(record, action.index)}`)
