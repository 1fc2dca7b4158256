import type { DeviceRecord, DeviceView, LayerProbe, LayerState } from "@volguard/core"

export const GIB = 1024n ** 3n

/** Layers are given from the bottom up, as `KIND:state`. */
export const recordOf = (layers: readonly string[], change: Partial<DeviceRecord> = {}): DeviceRecord => ({
  id: "d",
  pool: "files",
  phase: "ready",
  sizeBytes: GIB,
  layers: layers.map((text) => {
    const [kind = "", state = "initialised"] = text.split(":")
    return { kind, state: state as LayerState, settings: {}, fittedBytes: GIB }
  }),
  ...change
})

export const viewOf = (probes: readonly Partial<LayerProbe>[], change: Partial<DeviceView> = {}): DeviceView => ({
  layers: probes.map((probe) => ({ found: "present", open: false, sizeBytes: GIB, capacityBytes: GIB, ...probe })),
  neededBackingBytes: GIB,
  mountPoints: [],
  ...change
})
