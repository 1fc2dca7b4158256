/**
 * What is durably known of one layer of one device.
 *
 * - `new`: made empty, and nothing has been written for this layer.
 * - `initialising`: its formatter may have run, in whole or in part.
 * - `initialised`: its formatter has finished.
 * - `copied`: its bytes come from another device or an image.
 */
export type LayerState = "new" | "initialising" | "initialised" | "copied"

/** The choices that a layer was made with, such as DRBD's metadata format. They never hold a secret. */
export type LayerSettings = Readonly<Record<string, string>>

/** One layer of a device. A filesystem counts as the topmost layer. */
export interface LayerRecord {
  /** `STORAGE`, `LUKS`, `DRBD`, another layer in upper case, or a filesystem in lower case. */
  readonly kind: string
  readonly state: LayerState
  readonly settings: LayerSettings
  /** The size of the device beneath when this layer last filled it. Metadata kept at the end is found from this. */
  readonly fittedBytes?: bigint
  /** A growth that cannot be judged by a size has begun. The layer stays closed until it is seen through. */
  readonly growing?: boolean
  /** A filesystem that we did not make, found when it was to be mounted. It is forgotten on detach. */
  readonly adopted?: boolean
}

/** Says that a device has been, or is being, handed to a user. */
export interface DeviceAttachment {
  readonly mountPoint?: string
  /** The user has been told the path, and may be writing. */
  readonly ready: boolean
}

/** The durable record of one device: a volume's bytes, or a snapshot's. It is written before whatever it describes. */
export interface DeviceRecord {
  /** Never used twice. It names the backing file or logical volume. */
  readonly id: string
  /** `files`, or an LVM thin pool as `GROUP/POOL`. */
  readonly pool: string
  /** Only a device that is `preparing` is ever formatted, and no device goes back to that. */
  readonly phase: "preparing" | "filling" | "ready"
  /** From the bottom up, so `STORAGE` comes first. */
  readonly layers: readonly LayerRecord[]
  /** The usable size that was asked for. */
  readonly sizeBytes: bigint
  /** The id of the device that this one is a copy of. */
  readonly copyOf?: string
  /** The layers of a copy that have been given an identity of their own. */
  readonly renewed?: readonly string[]
  /** The copy that took over this device's bytes. They may have changed since. */
  readonly handedTo?: string
  readonly attachment?: DeviceAttachment
  /** It has been attached, so data may lie beyond `sizeBytes`, in what rounding added. */
  readonly used?: boolean
  /** We may have layers open; otherwise an open layer is someone else's doing. Absent until the first opening. */
  readonly opened?: boolean
  /** Where we may have its filesystem frozen. */
  readonly frozenAt?: string
}

/** The pool of sparse files. */
export const FILE_POOL = "files"

export const isFilesystem = (layer: { readonly kind: string }): boolean => layer.kind !== layer.kind.toUpperCase()

/** The number of layers beneath the filesystem, if there is one. */
export const blockDepth = (record: DeviceRecord): number => record.layers.filter((layer) => !isFilesystem(layer)).length

export const withLayer = (record: DeviceRecord, index: number, change: Partial<LayerRecord>): DeviceRecord => ({
  ...record,
  layers: record.layers.map((layer, at) => (at === index ? { ...layer, ...change } : layer))
})

/** The record of a copy, to be saved before its first byte. Nothing in it can ever be formatted. */
export const recordOfCopy = (source: DeviceRecord, id: string): DeviceRecord => ({
  id,
  pool: source.pool,
  phase: "filling",
  layers: source.layers.filter((layer) => !layer.adopted).map((layer) => ({ ...layer, state: "copied" })),
  sizeBytes: source.sizeBytes,
  copyOf: source.id,
  ...(source.used && { used: true })
})
