import type { DeviceRecord, DeviceView, LayerProbe, LayerRecord } from "@volguard/core"
import { awaitsFormat, backingBytesFor, blockDepth, isFilesystem, type LayerCost } from "@volguard/core/internal"
import type { DeviceKey } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import { mountPointsOf } from "../host/kernel.js"
import type { BlockExtent, BlockLayer, BlockTools, LayerSighting, LayerSite } from "../layers/layer.js"
import { signaturesOn } from "../layers/signatures.js"
import { sizeless, type Pool } from "../pools/pool.js"

/** One device, with what implements each of its layers. */
export interface Stack extends BlockTools {
  readonly device: DeviceRecord
  readonly pool: Pool
  /** The layers above STORAGE, from the bottom up. */
  readonly layers: readonly { readonly layer: BlockLayer; readonly record: LayerRecord }[]
  readonly scratchFile: string
  readonly key?: DeviceKey
}

/** A layer as it was found, and the bytes that it offers if they can be reached. */
export interface Level {
  readonly probe: LayerProbe
  readonly extent?: BlockExtent
}

export const siteOf = (stack: Stack, record: LayerRecord, lower: BlockExtent): LayerSite => ({
  run: stack.run,
  require: stack.require,
  signal: stack.signal,
  name: `volguard-${stack.device.id}`,
  record,
  lower,
  key: stack.key,
  opened: stack.device.opened === true,
  mountPoint: stack.device.attachment?.mountPoint,
  scratchFile: stack.scratchFile
})

/** A layer knows only its own signature. Before a format, and to explain its absence, all others are looked for. */
async function sight(layer: BlockLayer, site: LayerSite): Promise<LayerSighting> {
  const own = await layer.probe(site)
  if (own.found !== "nothing" && !(own.found === "present" && awaitsFormat(site.record))) return own
  const all = await signaturesOn(site.run, site.lower)
  const others = all.filter((type) => type !== layer.signature)
  if (others.length > 0) return { found: "foreign", detail: others.join(" and ") }
  if (own.found === "present" || all.length === 0) return own
  return site.record.state === "initialising" ? { found: "present" } : { found: "foreign", detail: "a damaged one" }
}

async function probeLayer(stack: Stack, layer: BlockLayer, record: LayerRecord, below: Level): Promise<Level> {
  const lowerBytes = below.probe.sizeBytes
  const offeredBy = (bytes: bigint): bigint => {
    const left = bytes - layer.overhead(bytes, record.settings)
    return bytes > 0n && left > 0n ? left : 0n
  }
  if (below.extent === undefined) {
    const sizes = { sizeBytes: offeredBy(record.fittedBytes ?? lowerBytes), capacityBytes: offeredBy(lowerBytes) }
    return { probe: { found: "unreachable", open: false, ...sizes } }
  }
  const seen = await sight(layer, siteOf(stack, record, below.extent)).catch((cause: unknown): LayerSighting => {
    stack.signal.throwIfAborted()
    return { found: "unknown", detail: messageOf(cause) }
  })
  const capacityBytes = seen.capacityBytes ?? offeredBy(lowerBytes)
  const probe = { ...seen, open: seen.open ?? false, capacityBytes, sizeBytes: seen.sizeBytes ?? capacityBytes }
  const { path, sizeBytes } = probe
  if (probe.open && path !== undefined) return { probe, extent: { path, sizeBytes, form: "device" } }
  if (probe.found !== "present" || !layer.trailing || below.extent.form === "device") return { probe }
  return { probe: { ...probe, path: below.extent.path }, extent: { path: below.extent.path, sizeBytes, form: "part" } }
}

/** Probes the lowest `count` layers, STORAGE among them. */
export async function probeLevels(stack: Stack, count: number): Promise<readonly Level[]> {
  let below: Level = await stack.pool.probe(stack).catch((cause: unknown) => {
    stack.signal.throwIfAborted()
    return { probe: sizeless("unknown", messageOf(cause)) }
  })
  const levels = [below]
  for (const { layer, record } of stack.layers.slice(0, count - 1)) {
    below = await probeLayer(stack, layer, record, below)
    levels.push(below)
  }
  return levels
}

function costsOf({ layers }: Stack, levels: readonly Level[]): LayerCost[] {
  return layers.flatMap(({ layer, record }, at): LayerCost[] => {
    if (isFilesystem(record)) return []
    const lowerBytes = levels[at]?.probe.sizeBytes ?? 0n
    const probe = levels[at + 1]?.probe
    const nominal = (bytes: bigint): bigint => layer.overhead(bytes, record.settings)
    // A layer that is there is believed over the arithmetic: a LUKS header has the size that it has.
    const extra = probe?.found === "present" ? lowerBytes - probe.capacityBytes - nominal(lowerBytes) : 0n
    return [{ overhead: (bytes) => nominal(bytes) + extra, atLeastBytes: layer.trailing ? record.fittedBytes : 0n }]
  })
}

export async function viewOf(stack: Stack): Promise<DeviceView> {
  const { device, pool } = stack
  const levels = await probeLevels(stack, device.layers.length)
  const layers = levels.map(({ probe }) => probe)
  const [backing] = layers
  const top = levels[blockDepth(device) - 1]
  const fits = (top?.probe.capacityBytes ?? 0n) >= device.sizeBytes && !device.layers.slice(0, 1).some(awaitsFormat)
  const neededBackingBytes =
    fits || backing?.found === "unknown"
      ? (backing?.capacityBytes ?? 0n)
      : backingBytesFor(device.sizeBytes, costsOf(stack, levels), await pool.unitBytes(stack))
  const mountPoints = top?.extent?.form === "device" ? await mountPointsOf(top.extent.path) : []
  return { layers, neededBackingBytes, mountPoints }
}
