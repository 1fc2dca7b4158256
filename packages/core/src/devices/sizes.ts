/** Layers are given whole blocks of this size, which is what DRBD counts in. */
const BLOCK_BYTES = 4096n
const DRBD_ACTIVITY_LOG_BYTES = 32_768n

/** Where LUKS2 starts its data, as cryptsetup has it by default and as we pin it. */
export const LUKS_HEADER_BYTES = 16n * 1024n * 1024n

const divideUp = (bytes: bigint, unit: bigint): bigint => (bytes + unit - 1n) / unit

export const roundUpTo = (bytes: bigint, unit: bigint): bigint => divideUp(bytes, unit) * unit

/** A block device has whole sectors, and a loop device drops the rest. */
export const inWholeSectors = (bytes: bigint): bigint => roundUpTo(bytes, 512n)

/** Byte offsets of DRBD's internal metadata, which ends at `end`. The usable size equals `bitmap`. */
export interface DrbdLayout {
  readonly bitmap: bigint
  readonly activityLog: bigint
  readonly superblock: bigint
  readonly end: bigint
}

/** Where `drbdmeta` puts internal metadata on a device of this size. Format v08 has one peer slot. */
export function drbdLayout(deviceBytes: bigint, peerSlots: number): DrbdLayout {
  const end = deviceBytes - (deviceBytes % BLOCK_BYTES)
  // A part block has a bit in the bitmap, but a part sector does not count.
  const wordsPerPeer = divideUp(divideUp(deviceBytes - (deviceBytes % 512n), BLOCK_BYTES), 64n)
  const superblock = end - BLOCK_BYTES
  const activityLog = superblock - DRBD_ACTIVITY_LOG_BYTES
  const bitmap = activityLog - roundUpTo(wordsPerPeer * 8n * BigInt(peerSlots), BLOCK_BYTES)
  return { bitmap, activityLog, superblock, end }
}

/** What one layer costs. */
export interface LayerCost {
  /** How much it takes from a device of this size. */
  readonly overhead: (lowerBytes: bigint) => bigint
  /** The least that it may offer, whatever is asked for. */
  readonly atLeastBytes?: bigint
}

function lowerBytesFor(wanted: bigint, { overhead, atLeastBytes = 0n }: LayerCost): bigint {
  const usable = roundUpTo(wanted > atLeastBytes ? wanted : atLeastBytes, BLOCK_BYTES)
  // Overhead may depend on the size that includes it, so climb to the least size that pays for its own.
  let lower = usable
  while (lower - overhead(lower) < usable) lower = roundUpTo(usable + overhead(lower), BLOCK_BYTES)
  return lower
}

/**
 * The least backing size that gives `usableBytes` through these layers, listed from the bottom up.
 * `unitBytes` is what the pool rounds to: for LVM, the extent size times the number of stripes.
 */
export const backingBytesFor = (usableBytes: bigint, layers: readonly LayerCost[], unitBytes: bigint): bigint =>
  roundUpTo(layers.reduceRight(lowerBytesFor, usableBytes), unitBytes)
