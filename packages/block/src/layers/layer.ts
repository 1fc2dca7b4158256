import type { LayerProbe, LayerRecord, LayerSettings } from "@volguard/core"
import type { DeviceKey } from "@volguard/runtime"
import type { RunCommand } from "../host/tools.js"

/** The bytes that a layer sits on: the first `sizeBytes` of a file or block device. */
export interface BlockExtent {
  readonly path: string
  readonly sizeBytes: bigint
  /** `part`: a regular file that goes on past `sizeBytes`. What lies there is another layer's. */
  readonly form: "device" | "file" | "part"
}

/** What a pool or layer is given to work with. */
export interface BlockTools {
  readonly run: RunCommand
  /** Refuses, naming the package, unless all these programs are installed. */
  readonly require: (...programs: readonly string[]) => void
  /** Stop at the next point where a crash would be safe. */
  readonly signal: AbortSignal
}

/** One layer of one device. */
export interface LayerSite extends BlockTools {
  /** A name for this device that is unique on the host, for whatever the kernel must name. */
  readonly name: string
  readonly record: LayerRecord
  readonly lower: BlockExtent
  readonly key?: DeviceKey
  /** Whether we may have opened any layer of this device. */
  readonly opened: boolean
  /** Where the device is to be mounted. */
  readonly mountPoint?: string
  /** A path in the pool's folder for a temporary file. It is removed with the device. */
  readonly scratchFile: string
}

/**
 * What a layer sees of itself. An open layer gives its `path` and the size that the kernel reports. Sizes that it leaves
 * out follow from `overhead`.
 */
export type LayerSighting = Pick<LayerProbe, "found"> & Partial<Omit<LayerProbe, "found" | "staysOpen">>

/** What is about to be asked of a layer. */
export interface LayerDemand {
  readonly settings: LayerSettings
  readonly usableBytes: bigint
  readonly initialise: boolean
  readonly open: boolean
  /** A key was given, or the layer is open already. */
  readonly unlockable: boolean
}

/**
 * A block layer or a filesystem. It only performs: the order of steps, and whether a format is safe, are decided in
 * core. Each method may be cut off and called again, and has synced its writes when it resolves.
 */
export interface BlockLayer {
  /** A LINSTOR layer in upper case, or a filesystem in lower case. */
  readonly kind: string
  /** What libblkid calls its signature. Any other signature vetoes its initialisation. */
  readonly signature?: string
  /**
   * Its metadata lies after its payload, which it leaves as it is. The payload can then be reached in a file without
   * opening the layer, and a growth always leaves room to move the metadata without overlap.
   */
  readonly trailing?: boolean
  /** The choices for a new device. They are recorded, and come back in `site.record`. */
  settings?(tools: BlockTools): Promise<LayerSettings>
  /** Rejects, before any write, if something that `demand` needs is missing. */
  check(tools: BlockTools, demand: LayerDemand): Promise<void>
  /** How much it takes from a device of this size. */
  overhead(lowerBytes: bigint, settings: LayerSettings): bigint
  /** Must never write. A rejection counts as `unknown`. `nothing` need only mean that this layer is not there. */
  probe(site: LayerSite): Promise<LayerSighting>
  initialise(site: LayerSite): Promise<void>
  open(site: LayerSite): Promise<void>
  /** Fills the device beneath, whether the layer is open or closed. */
  grow(site: LayerSite): Promise<void>
  close(site: LayerSite): Promise<void>
  /** Rejects, with no write, if `site.key` does not open the layer. */
  checkKey?(site: LayerSite): Promise<void>
  /** Replays the log of a closed layer whose probe said `unclean`. */
  replay?(site: LayerSite): Promise<void>
  /** Gives the closed layer of a copy an identity of its own. */
  renew?(site: LayerSite): Promise<void>
}
