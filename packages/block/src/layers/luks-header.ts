import { LUKS_HEADER_BYTES } from "@volguard/core/internal"

const HEADER_BYTES = 16_384
const BINARY_PART_BYTES = 4096

/** Both copies of a LUKS2 header of the usual size. */
export const LUKS_PROBE_BYTES = 2 * HEADER_BYTES

const hasMagic = (header: Buffer, magic: string): boolean => header.toString("latin1", 0, 6) === `${magic}\xba\xbe`

function offsetInJson(header: Buffer): bigint | undefined {
  const json = header.toString("latin1", BINARY_PART_BYTES)
  const digits = /"segments":\s*\{\s*"\d+":\s*\{[^{}]*?"offset":\s*"(\d{1,18})"/.exec(json)?.[1]
  return digits === undefined ? undefined : BigInt(digits)
}

/** Where a LUKS device's data starts, by its first {@link LUKS_PROBE_BYTES}; `undefined` if they hold no header. */
export function luksDataOffset(start: Buffer): bigint | undefined {
  if (start.length < LUKS_PROBE_BYTES) return undefined
  const primary = start.subarray(0, HEADER_BYTES)
  const backup = start.subarray(HEADER_BYTES, LUKS_PROBE_BYTES)
  if (hasMagic(primary, "LUKS") && primary.readUInt16BE(6) === 1) return BigInt(primary.readUInt32BE(104)) * 512n
  const copies = [...(hasMagic(primary, "LUKS") ? [primary] : []), ...(hasMagic(backup, "SKUL") ? [backup] : [])]
  if (copies.length === 0) return undefined
  // A header that an interrupted format tore is still a header. cryptsetup judges it when it is opened.
  return copies.map(offsetInJson).find((offset) => offset !== undefined) ?? LUKS_HEADER_BYTES
}
