import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { DrbdOptions } from "../layers/drbd.js"
import type { BlockLayer } from "../layers/layer.js"
import type { LuksOptions } from "../layers/luks.js"

/** Options of {@link openBlockDevices}. */
export interface BlockDevicesOptions {
  /** Holds the file pool and the lock file. It is made on first use. All who share devices must share it. */
  readonly directory: string
  /** Layers and filesystems of your own. One with the kind of a built-in one takes its place. */
  readonly layers?: readonly BlockLayer[]
  readonly luks?: LuksOptions
  readonly drbd?: DrbdOptions
  /** How long a snapshot may keep a filesystem frozen before it is thawed and the snapshot discarded. Ten minutes by default. */
  readonly maxFreezeMs?: number
  /** Where tools are looked for. By default `PATH`, then the sbin folders. */
  readonly searchPath?: string
}

const MAX_INT32 = 2 ** 31 - 1

const invalid = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidBlockOption", message, remedy)

function requireBetween(name: string, value: number | undefined, least: number, most: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) return
  throw invalid(`${name} cannot be ${value}.`, `Give a whole number from ${least} to ${most}.`)
}

export function validateOptions({ directory, luks, drbd, maxFreezeMs }: BlockDevicesOptions): void {
  // e2fsprogs reads what follows a question mark as options, and sysfs reports a loop device's file on one line.
  if (directory === "" || /[?\n\0]/.test(directory)) {
    throw invalid(
      `The pool cannot be kept in ${quoted(directory)}.`,
      "Name a folder with no ? or line break in its path."
    )
  }
  requireBetween("luks.pbkdf2Iterations", luks?.pbkdf2Iterations, 1000, MAX_INT32)
  requireBetween("drbd.peerSlots", drbd?.peerSlots, 1, drbd?.format === "v08" ? 1 : 31)
  requireBetween("maxFreezeMs", maxFreezeMs, 1, MAX_INT32)
}

/**
 * The options that the command line takes from its environment: `VOLGUARD_LUKS_ITERATIONS` sets
 * {@link LuksOptions.pbkdf2Iterations}, and `VOLGUARD_MAX_FREEZE_MS` sets `maxFreezeMs`.
 */
export function blockOptionsFromEnvironment(
  environment: Readonly<Record<string, string | undefined>>
): Omit<BlockDevicesOptions, "directory"> {
  const { VOLGUARD_LUKS_ITERATIONS: iterations, VOLGUARD_MAX_FREEZE_MS: freeze } = environment
  return {
    ...(iterations && { luks: { pbkdf2Iterations: Number(iterations) } }),
    ...(freeze && { maxFreezeMs: Number(freeze) })
  }
}
