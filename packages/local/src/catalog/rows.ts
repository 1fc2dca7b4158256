import { crc32 } from "node:zlib"
import type { LayerStack, Properties } from "@volguard/core"

/** A volume of a definition or a snapshot. Sizes are decimal bytes. */
export interface VolumeRow {
  readonly number: number
  readonly size: string
  readonly properties?: Properties
  /** Recorded before the device is made, and forgotten only after it is removed. */
  readonly device?: string
  /** Read back, and so present, once the device is whole. */
  readonly usable?: string
  readonly backing?: string
  /** `size` has been raised, and the layers have yet to follow. */
  readonly growing?: boolean
  readonly filesystemPending?: boolean
}

export interface DefinitionRow {
  readonly name: string
  readonly id: string
  /** Raised by every write. */
  readonly version: number
  readonly group: string
  readonly layers?: LayerStack
  readonly properties: Properties
  readonly volumes: readonly VolumeRow[]
  /** Every volume's device was whole and synced before this was set. */
  readonly filled: boolean
  /** What the devices of an unfilled definition were recorded for. A fill for anything else starts from new ones. */
  readonly filling?: string
  readonly deleting?: boolean
  readonly pool?: string
}

export interface SnapshotRow {
  readonly source: string
  readonly name: string
  readonly id: string
  readonly state: "taking" | "ready" | "deleting"
  readonly createdAt: number
  readonly layers?: LayerStack
  readonly pool?: string
  readonly properties: Properties
  readonly sourceProperties: Properties
  readonly volumes: readonly VolumeRow[]
}

export const checksumOf = (document: string): number => crc32(document)

export const devicesOf = (row: { readonly volumes: readonly VolumeRow[] }): string[] =>
  row.volumes.flatMap(({ device }) => device ?? [])
