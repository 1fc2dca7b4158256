import type { LayerSettings } from "@volguard/core"
import { drbdLayout, type DrbdLayout } from "@volguard/core/internal"
import { readBytes, readFully, withFile, writeFully } from "../bytes/files.js"
import { clearRange, copyDense } from "../bytes/sparse-copy.js"
import { refusal } from "../host/errors.js"
import type { CommandResult } from "../host/tools.js"
import type { LayerSite } from "./layer.js"

const SUPERBLOCK_BYTES = 4096
/** Offsets of the superblock's big-endian fields. */
const FIELD = { flags: 56, magic: 60, sizeSectors: 64, bitmapOffsetSectors: 76 }
const MAGIC = { v08: 0x8374026b, v08Unclean: 0x8374026c, v09: 0x8374026d }
const ACTIVITY_LOG_CLEAN = 0x80

/** What a superblock says of itself. */
export interface DrbdSuperblock {
  readonly format: "v08" | "v09"
  readonly clean: boolean
  readonly metadataBytes: bigint
}

export const layoutOf = (lowerBytes: bigint, settings: LayerSettings): DrbdLayout =>
  drbdLayout(lowerBytes, Number(settings.peerSlots))

/** Read here, because `drbdmeta dump-md` exits 1 alike for no metadata, the other format and an unclean log. */
export function parseDrbdSuperblock(block: Buffer): DrbdSuperblock | undefined {
  if (block.length < SUPERBLOCK_BYTES) return undefined
  const magic = block.readUInt32BE(FIELD.magic)
  if (!Object.values(MAGIC).includes(magic)) return undefined
  const flagged = (block.readUInt32BE(FIELD.flags) & ACTIVITY_LOG_CLEAN) !== 0
  return {
    format: magic === MAGIC.v09 ? "v09" : "v08",
    clean: magic === MAGIC.v09 ? flagged : magic === MAGIC.v08,
    metadataBytes: BigInt(block.readUInt32BE(FIELD.sizeSectors)) * 512n
  }
}

/** The superblock that the device would have if it were `lowerBytes` long. */
export async function superblockAt(site: LayerSite, lowerBytes: bigint): Promise<DrbdSuperblock | undefined> {
  const { superblock } = layoutOf(lowerBytes, site.record.settings)
  return parseDrbdSuperblock(await readBytes(site.lower.path, superblock, SUPERBLOCK_BYTES))
}

/** `-` stands for no minor. `--force` is needed for any regular file, and for the noise that fresh LUKS reads as. */
export const drbdmeta = ({ run, record, lower }: LayerSite, ...command: readonly string[]): Promise<CommandResult> =>
  run("drbdmeta", ["--force", "-", record.settings.format ?? "", lower.path, "internal", ...command])

export const forOwnNode = ({ record }: LayerSite): string[] => (record.settings.format === "v09" ? ["--node-id=0"] : [])

async function writeAtNewEnd({ lower, signal }: LayerSite, from: DrbdLayout, to: DrbdLayout): Promise<void> {
  await withFile(lower.path, "r+", async (device) => {
    const move = (start: bigint, end: bigint, target: bigint): Promise<void> =>
      copyDense(device, device, [Number(start), Number(end)], { signal }, Number(target - start))
    await move(from.bitmap, from.activityLog, to.bitmap)
    await move(from.activityLog, from.superblock, to.activityLog)
    await clearRange(device, [Number(to.bitmap + from.activityLog - from.bitmap), Number(to.activityLog)], signal)
    await device.sync()
    // Last, so that a superblock at the new end vouches for all that it points to.
    const superblock = await readFully(device, Buffer.alloc(SUPERBLOCK_BYTES), Number(from.superblock))
    superblock.writeUInt32BE(Number((to.end - to.bitmap) / 512n), FIELD.sizeSectors)
    superblock.writeInt32BE(Number((to.bitmap - to.superblock) / 512n), FIELD.bitmapOffsetSectors)
    await writeFully(device, superblock, Number(to.superblock))
    await device.sync()
  })
}

/**
 * Moves the metadata of a detached device from its recorded old end to its present one. The old copy is cleared only
 * when the new one is synced and `drbdmeta` has accepted it, so a crash at any point leaves one that is whole.
 */
export async function moveMetadata(site: LayerSite): Promise<void> {
  const { lower, record, signal } = site
  const from = layoutOf(record.fittedBytes ?? lower.sizeBytes, record.settings)
  const to = layoutOf(lower.sizeBytes, record.settings)
  if (to.end === from.end) return
  if (to.bitmap < from.end) {
    throw refusal({
      code: "DeviceMismatch",
      message: `${site.name} was resized by hand, and has no room to move its DRBD metadata safely.`,
      remedy: `Extend the device beneath DRBD to at least ${2n * from.end - from.bitmap + 4096n * 32n} bytes, then repeat.`
    })
  }
  if ((await superblockAt(site, lower.sizeBytes)) === undefined) await writeAtNewEnd(site, from, to)
  // An earlier attempt may have died between its last write and its sync.
  await withFile(lower.path, "r+", (device) => device.sync())
  await drbdmeta(site, "get-gi", ...forOwnNode(site))
  await withFile(lower.path, "r+", async (device) => {
    await clearRange(device, [Number(from.bitmap), Number(from.end)], signal)
    await device.sync()
  })
}
