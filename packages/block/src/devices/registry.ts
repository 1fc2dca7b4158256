import { join } from "node:path"
import type { DeviceRecord } from "@volguard/core"
import { FILE_POOL, isFilesystem, quoted } from "@volguard/core/internal"
import { btrfs } from "../filesystems/btrfs.js"
import { ext4 } from "../filesystems/ext4.js"
import { filesystemLayer } from "../filesystems/filesystem.js"
import { xfs } from "../filesystems/xfs.js"
import { refusal } from "../host/errors.js"
import { drbdLayer } from "../layers/drbd.js"
import type { BlockLayer } from "../layers/layer.js"
import { luksLayer } from "../layers/luks.js"
import { filePool } from "../pools/files.js"
import { isThinPoolName, lvmThinPool } from "../pools/lvm-thin.js"
import type { Pool } from "../pools/pool.js"
import type { BlockDevicesOptions } from "./options.js"
import type { Stack } from "./stack.js"

/** Finds what implements the names in a record. */
export interface Registry {
  readonly layers: readonly BlockLayer[]
  layerOf(kind: string): BlockLayer
  resolve(device: DeviceRecord): Pick<Stack, "device" | "pool" | "layers" | "scratchFile">
}

export function openRegistry(directory: string, options: BlockDevicesOptions): Registry {
  const builtIn = [luksLayer(options.luks), drbdLayer(options.drbd), ...[ext4, xfs, btrfs].map(filesystemLayer)]
  const layers = new Map([...builtIn, ...(options.layers ?? [])].map((layer) => [layer.kind, layer]))
  const pools = new Map<string, Pool>([[FILE_POOL, filePool(directory)]])

  function layerOf(kind: string): BlockLayer {
    const layer = layers.get(kind)
    if (layer) return layer
    const filesystem = isFilesystem({ kind })
    const known = ["STORAGE", ...layers.keys()].filter((other) => isFilesystem({ kind: other }) === filesystem)
    throw refusal({
      code: "LayerNotImplemented",
      message: `The embedded store does not have the ${filesystem ? "filesystem" : "layer"} ${quoted(kind)}.`,
      remedy: `Use ${known.join(", ")}, or give openBlockDevices an implementation of your own.`
    })
  }

  function poolOf(name: string): Pool {
    const pool = pools.get(name) ?? (isThinPoolName(name) ? lvmThinPool(name) : undefined)
    if (pool === undefined) {
      throw refusal({
        code: "PoolNotFound",
        message: `${quoted(name)} is not the name of a pool.`,
        remedy: `Name an LVM thin pool as GROUP/POOL, or ${FILE_POOL} for sparse files.`
      })
    }
    pools.set(name, pool)
    return pool
  }

  return {
    layers: [...layers.values()],
    layerOf,
    resolve(device) {
      // An id becomes part of paths and of names in the kernel.
      if (!/^[a-z0-9][a-z0-9-]{0,63}$/.test(device.id)) {
        throw refusal({
          code: "InvalidDevice",
          message: `${quoted(device.id)} is not a device id.`,
          remedy: "Use up to 64 lower-case letters, digits and hyphens."
        })
      }
      return {
        device,
        pool: poolOf(device.pool),
        layers: device.layers.slice(1).map((record) => ({ layer: layerOf(record.kind), record })),
        scratchFile: join(directory, `${device.id}.scratch`)
      }
    }
  }
}
