import type { DeviceRecord, DeviceView, LayerProbe, LayerRecord } from "@volguard/core"
import {
  backingBytesFor,
  blockDepth,
  drbdLayout,
  FILE_POOL,
  isFilesystem,
  LUKS_HEADER_BYTES
} from "@volguard/core/internal"

/** What a formatter left on a simulated disk. */
export interface SimulatedLayer {
  kind: string
  /** The size of the device beneath that it was written or last grown for. */
  onBytes: bigint
  /** Stands for its UUID. A copy has its source's until it is renewed. */
  identity: string
  /** It was copied, or the machine stopped, while it was open. */
  unclean: boolean
  key?: string
}

/** One simulated backing file or logical volume. Tests may change it, to play damage or another writer. */
export interface SimulatedDisk {
  backingBytes: bigint
  /** Whose bytes it holds, as any label. A format or a partial copy takes the label away. */
  content: string | undefined
  /** What is really on it, from the bottom up. The first stands for the backing itself. */
  layers: SimulatedLayer[]
  /** For each open layer, from the bottom up, the size that the kernel reports. */
  open: bigint[]
  mountPoint?: string
  frozen?: boolean
  /** Probes of it fail. */
  unreadable?: boolean
}

const THIN_EXTENT_BYTES = 4n * 1024n * 1024n

export function overheadOf({ kind, settings }: LayerRecord, lowerBytes: bigint): bigint {
  if (kind === "LUKS") return LUKS_HEADER_BYTES
  return kind === "DRBD" ? lowerBytes - drbdLayout(lowerBytes, Number(settings.peerSlots)).bitmap : 0n
}

export function offeredBy(layer: LayerRecord, lowerBytes: bigint): bigint {
  const left = lowerBytes - overheadOf(layer, lowerBytes)
  return left > 0n ? left : 0n
}

/** Whether the lowest `count` layers can be seen through while closed, as DRBD on a plain file can. */
export const isSeeThrough = (record: DeviceRecord, count: number): boolean =>
  record.pool === FILE_POOL && record.layers.slice(1, count).every(({ kind }) => kind === "DRBD")

const isReachable = (record: DeviceRecord, disk: SimulatedDisk, count: number): boolean =>
  disk.open.length >= count || (disk.open.length === 0 && isSeeThrough(record, count))

function probeLayer(record: DeviceRecord, disk: SimulatedDisk, index: number, below: LayerProbe): LayerProbe {
  const layer = record.layers[index] as LayerRecord
  const real = disk.layers[index]
  const capacityBytes = offeredBy(layer, below.sizeBytes)
  const closed: LayerProbe = { found: "nothing", open: false, capacityBytes, sizeBytes: capacityBytes }
  if (below.path === undefined) {
    return { ...closed, found: "unreachable", sizeBytes: offeredBy(layer, layer.fittedBytes ?? below.sizeBytes) }
  }
  if (real === undefined) return closed
  if (real.kind !== layer.kind) return { ...closed, found: "foreign", detail: real.kind }
  const openBytes = disk.open[index]
  const path = isReachable(record, disk, index + 1) ? `/dev/simulated/${record.id}/${layer.kind}` : undefined
  if (isFilesystem(layer)) {
    const wholeDevice = disk.open.length >= index || index === 1
    const open = openBytes !== undefined
    return { ...closed, found: "present", open, cannotGrow: !open && !(layer.kind === "ext4" && wholeDevice) }
  }
  if (openBytes !== undefined) return { found: "present", open: true, capacityBytes, sizeBytes: openBytes, path }
  if (layer.kind !== "DRBD") return { ...closed, found: "present" }
  // Its metadata is found only where someone knows to look.
  if (real.onBytes !== below.sizeBytes && real.onBytes !== layer.fittedBytes) return closed
  return { ...closed, found: "present", sizeBytes: offeredBy(layer, real.onBytes), unclean: real.unclean, path }
}

function probeBacking(record: DeviceRecord, disk: SimulatedDisk | undefined): LayerProbe {
  const none = { open: false, sizeBytes: 0n, capacityBytes: 0n }
  if (disk === undefined) return { ...none, found: "nothing" }
  if (disk.unreadable) return { ...none, found: "unknown", detail: "a read error" }
  const open = disk.open.length > 0
  return {
    found: "present",
    open,
    sizeBytes: disk.open[0] ?? disk.backingBytes,
    capacityBytes: disk.backingBytes,
    staysOpen: record.pool !== FILE_POOL,
    ...(isReachable(record, disk, 1) && { path: `/dev/simulated/${record.id}` })
  }
}

export function viewOfDisk(record: DeviceRecord, disk: SimulatedDisk | undefined): DeviceView {
  const blank: SimulatedDisk = { backingBytes: 0n, content: undefined, layers: [], open: [] }
  let below = probeBacking(record, disk)
  const layers = [below]
  for (let index = 1; index < record.layers.length; index++) {
    below = probeLayer(record, disk ?? blank, index, below)
    layers.push(below)
  }
  const costs = record.layers.slice(1, blockDepth(record)).map((layer) => ({
    overhead: (lowerBytes: bigint) => overheadOf(layer, lowerBytes),
    atLeastBytes: layer.kind === "DRBD" ? layer.fittedBytes : 0n
  }))
  const fits = disk !== undefined && (layers[blockDepth(record) - 1]?.capacityBytes ?? 0n) >= record.sizeBytes
  const unitBytes = record.pool === FILE_POOL ? 1n : THIN_EXTENT_BYTES
  return {
    layers,
    neededBackingBytes: fits ? disk.backingBytes : backingBytesFor(record.sizeBytes, costs, unitBytes),
    mountPoints: disk?.mountPoint === undefined ? [] : [disk.mountPoint]
  }
}
