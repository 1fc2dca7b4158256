import type { DeviceRecord, LayerProbe } from "@volguard/core"
import type { DeviceCopyMode, ReportBytes } from "@volguard/runtime"
import type { BlockExtent, BlockTools } from "../layers/layer.js"

/** The STORAGE layer of one device. */
export interface PoolSite extends BlockTools {
  readonly device: DeviceRecord
}

/** Where backing comes from. It is the bottom layer of every stack, and the only one that can be extended or copied. */
export interface Pool {
  /** Its backing is a regular file, which layers can be set up in with no help from the kernel. */
  readonly holdsFiles: boolean
  locate(id: string): string
  check(site: PoolSite, demand: { readonly open: boolean; readonly create: boolean }): Promise<void>
  /** Refuses unless a copy is atomic. */
  checkLiveCopy(site: PoolSite): Promise<void>
  /** What sizes are rounded up to. */
  unitBytes(tools: BlockTools): Promise<bigint>
  probe(site: PoolSite): Promise<{ readonly probe: LayerProbe; readonly extent?: BlockExtent }>
  /** Makes the backing, in place of whatever an earlier attempt left. */
  create(site: PoolSite, backingBytes: bigint): Promise<void>
  extend(site: PoolSite, backingBytes: bigint): Promise<void>
  open(site: PoolSite): Promise<void>
  /** Makes the open device see its new size. */
  refresh(site: PoolSite): Promise<void>
  close(site: PoolSite): Promise<void>
  copy(target: PoolSite, source: DeviceRecord, mode: DeviceCopyMode, reportBytes?: ReportBytes): Promise<void>
  remove(site: PoolSite): Promise<void>
}

/** A probe that has no size to give. */
export const sizeless = (found: LayerProbe["found"], detail?: string): LayerProbe => ({
  found,
  sizeBytes: 0n,
  capacityBytes: 0n,
  open: false,
  ...(detail !== undefined && { detail })
})
