import type { BlockLayer, LayerSite } from "@volguard/block"
import type { DeviceRecord } from "@volguard/core"

const nothing = (): Promise<void> => Promise.resolve()

/** A layer whose opening does what a test says. */
export const scriptedLayer = (open: (site: LayerSite) => Promise<unknown>): BlockLayer => ({
  kind: "CACHE",
  check: nothing,
  overhead: () => 0n,
  probe: () => Promise.resolve({ found: "present" }),
  initialise: nothing,
  open: async (site) => void (await open(site)),
  grow: nothing,
  close: nothing
})

export const deviceOf = (id: string): DeviceRecord => ({
  id,
  pool: "files",
  phase: "ready",
  sizeBytes: 4096n,
  layers: ["STORAGE", "CACHE"].map((kind) => ({ kind, state: "initialised", settings: {} }))
})
