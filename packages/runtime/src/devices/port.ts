import type { DeviceRecord, DeviceView, LayerAction, LayerSettings } from "@volguard/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ReportBytes } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"

/** A LUKS passphrase. It is used verbatim, so a trailing newline makes another key. */
export type DeviceKey = string | Uint8Array

/** What is about to be done to a device. `transfer` is an import or an export, `copyLive` a copy while it is written. */
export type DevicePurpose = "create" | "transfer" | "grow" | "attach" | "copyLive"

/** How {@link BlockDevices.copy} may go about it. */
export interface DeviceCopyMode {
  /** The source will not be read or written again, so the target may take its bytes over. */
  readonly handOver?: boolean
  /** `frozen`: its filesystem is held still. `live`: it may be written at any time, so only an atomic copy will do. */
  readonly source: "idle" | "frozen" | "live"
}

/**
 * The block devices port: pools, layers and filesystems. It keeps no records and holds no rule about when a write is
 * safe: `perform` formats when told to. Whatever a method has written is synced when it returns.
 */
export interface BlockDevices {
  /** The kinds of block layer that it has, `STORAGE` among them. */
  readonly layers: readonly string[]
  /** The settings that a new layer of this kind gets. Refuses, by name, a kind that is not supported. */
  settingsOf(kind: string): Effect.Effect<LayerSettings, PortError>
  /** Refuses if the pool, a tool, the kernel, a privilege or the key that `purpose` needs is missing. Never writes. */
  check(device: DeviceRecord, purpose: DevicePurpose, key?: DeviceKey): Effect.Effect<void, PortError>
  /** Gives false if the lock is held. It dies with its holder, once the tools that the holder started have ended. */
  tryLock(id: string): Effect.Effect<boolean, PortError>
  unlock(id: string): Effect.Effect<void, PortError>
  /** Looks at every layer. A probe that fails is reported as `unknown`. Never writes. */
  probe(device: DeviceRecord): Effect.Effect<DeviceView, PortError>
  /** The kind of the one supported filesystem on the device's top block layer, if there is one. Never writes. */
  findFilesystem(device: DeviceRecord): Effect.Effect<string | undefined, PortError>
  perform(device: DeviceRecord, action: LayerAction, key?: DeviceKey): Effect.Effect<void, PortError>
  /** Freezes the filesystem at `mountPoint`. It thaws if this process dies. `FreezeFailed` means that it did not freeze. */
  freeze(id: string, mountPoint: string): Effect.Effect<void, PortError>
  /** Gives true only if a freeze made through this port has lasted until now. */
  thaw(id: string, mountPoint: string): Effect.Effect<boolean, PortError>
  /** Makes the target's backing a copy of the source's, in place of whatever an earlier attempt left. */
  copy(
    source: DeviceRecord,
    target: DeviceRecord,
    mode: DeviceCopyMode,
    reportBytes?: ReportBytes
  ): Effect.Effect<void, PortError>
  /** The size of an image file. Refuses one that cannot be read. */
  measureImage(file: string): Effect.Effect<bigint, PortError>
  /** Makes the device's first `sizeBytes` hold the image, followed by zeros. */
  importImage(device: DeviceRecord, file: string, reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /** Writes the device's first `sizeBytes` to `file`, whole or not at all. An existing file is refused unless equal. */
  exportImage(device: DeviceRecord, file: string, reportBytes?: ReportBytes): Effect.Effect<void, PortError>
  /** Where the backing file or logical volume is, or will be. */
  locate(device: DeviceRecord): Effect.Effect<string, PortError>
  /** Removes the backing, if it is there. */
  remove(device: DeviceRecord): Effect.Effect<void, PortError>
}

/** The Effect service of the block devices port. */
export const BlockDevices: Context.Tag<BlockDevices, BlockDevices> = Context.GenericTag("volguard/devices")
