import type * as Effect from "effect/Effect"
import type { ReportBytes } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import type { DeviceKey } from "./port.js"

/** A device to be made. */
export interface DeviceSpec {
  /** A fresh id that the caller has already recorded: up to 64 lower-case letters, digits and hyphens. */
  readonly id: string
  /** In upper case from the top down, as LINSTOR lists them: `["DRBD", "LUKS", "STORAGE"]`. */
  readonly layers: readonly string[]
  /** Usable bytes. With `fromFile`, at least the image's size. */
  readonly sizeBytes: bigint
  /** An LVM thin pool as `GROUP/POOL`. Sparse files by default. */
  readonly pool?: string
  /** `ext4`, `xfs` or `btrfs`. */
  readonly filesystem?: string
  /** An image that the device starts with. */
  readonly fromFile?: string
  readonly key?: DeviceKey
}

/** Two device ids. The target is a fresh one that the caller has already recorded. */
export interface DevicePair {
  readonly source: string
  readonly target: string
}

/** What the record says of a device. */
export interface DeviceStatus {
  readonly id: string
  /** Made or copied to the end. */
  readonly ready: boolean
  /** The backing file or logical volume. */
  readonly path: string
  readonly attached: boolean
  /** We may have some of its layers open. */
  readonly opened: boolean
  readonly mountPoint?: string
  readonly filesystem?: string
}

/** What was read back from a device. */
export interface DeviceReading {
  /** At least what was asked for. */
  readonly usableBytes: bigint
  readonly backingBytes: bigint
  /** The filesystem grows when it is next mounted. */
  readonly filesystemPending: boolean
  /** The block device to use, while it is attached, and mounted if it is to be. */
  readonly devicePath?: string
}

/**
 * Whole operations on devices, over the block devices port and a journal for their records. Each takes the devices'
 * locks, resumes where a crash left it, changes nothing when repeated, and has synced its data when it returns.
 * What cannot be done fails with the reason `Refused`, a code and a remedy.
 */
export interface DeviceManager {
  /** Refuses what `create` would refuse for want of a layer, tool, kernel, key or image. Never writes. */
  checkCreate(spec: Omit<DeviceSpec, "id">): Effect.Effect<void, PortError>
  create(spec: DeviceSpec, reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /** Refuses what `snapshot` would be known to refuse, before the caller records anything. Never writes. */
  checkSnapshot(sources: readonly string[]): Effect.Effect<void, PortError>
  /** Copies all the sources as of one moment, freezing those that are mounted. */
  snapshot(pairs: readonly DevicePair[], reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /**
   * Copies a snapshot's device, with its layers, pool and size. With `handOver`, no data moves, and the source is good
   * for nothing afterwards but a repeat of this call and `remove`.
   */
  copy(pair: DevicePair & { readonly handOver?: boolean }, reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /** Refuses what `grow` would refuse for want of a tool, kernel or key, and any key that is wrong. Never writes. */
  checkGrow(request: { readonly id: string; readonly key?: DeviceKey }): Effect.Effect<void, PortError>
  /** Grows every layer to give at least `sizeBytes`. It never shrinks. */
  grow(request: {
    readonly id: string
    readonly sizeBytes: bigint
    readonly key?: DeviceKey
  }): Effect.Effect<DeviceReading, PortError>
  attach(request: {
    readonly id: string
    readonly mountPoint?: string
    readonly key?: DeviceKey
  }): Effect.Effect<DeviceReading, PortError>
  detach(id: string): Effect.Effect<void, PortError>
  /** Writes the usable bytes to a file. Refuses a device that is attached or unfinished. */
  exportTo(
    request: { readonly id: string; readonly file: string; readonly key?: DeviceKey },
    reportBytes?: ReportBytes
  ): Effect.Effect<void, PortError>
  /** Removes the bytes and then the record, finished or not. Refuses a device in use. An unknown id is done. */
  remove(id: string): Effect.Effect<void, PortError>
  /** One read of the journal. Gives `undefined` for an id with no record. */
  status(id: string): Effect.Effect<DeviceStatus | undefined, PortError>
  /** Probes the device, with no lock and no write. */
  read(id: string): Effect.Effect<DeviceReading, PortError>
  /** The ids of all devices that have a record. */
  list(): Effect.Effect<readonly string[], PortError>
}
