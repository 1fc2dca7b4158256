import { hasCapability } from "../host/kernel.js"
import type { LayerSite } from "../layers/layer.js"
import { PATIENTLY, productOf, type Filesystem } from "./filesystem.js"

/** Replays the journal, and mends only what is safe to mend unasked. Statuses 1 and 2 say that it did. */
const check = ({ run, lower }: LayerSite): Promise<unknown> =>
  run("e2fsck", ["-f", "-p", lower.path], { ...PATIENTLY, accept: [0, 1, 2] })

async function sizeOf({ run, lower }: LayerSite): Promise<bigint> {
  const { stdout } = await run("dumpe2fs", ["-h", lower.path])
  return productOf(stdout, /^Block count: +(\d+)$/m, /^Block size: +(\d+)$/m)
}

/** Unmounted, resize2fs 1.47 can stop halfway and leave a small filesystem damaged if it grows far in one go. */
const FIRST_STAGE_BYTES = 1024n ** 3n

export const ext4: Filesystem = {
  kind: "ext4",
  magic: { offset: 1080n, hex: "53ef" },
  uuidOffset: 1128n,
  minBytes: 2_097_152n,
  // With a checksum seed of its own, a new UUID changes the superblock alone, and not every checksum.
  mkfsFlags: ["-q", "-F", "-O", "metadata_csum,metadata_csum_seed"],
  programs: ["e2fsck", "resize2fs", "dumpe2fs", "tune2fs"],

  // resize2fs cuts a regular file off where the filesystem ends, which would take DRBD's metadata with it.
  canGrow: async ({ lower }, mounted) => (mounted ? hasCapability("SYS_RESOURCE") : lower.form !== "part"),

  async grow(site, mountPoint) {
    const { run, lower } = site
    // Given the offset, it leaves the length of a regular file alone.
    const device = lower.form === "file" ? `${lower.path}?offset=0` : lower.path
    if (mountPoint === undefined) {
      await check(site)
      if (lower.sizeBytes > FIRST_STAGE_BYTES && (await sizeOf(site)) < FIRST_STAGE_BYTES) {
        await run("resize2fs", [device, `${FIRST_STAGE_BYTES / 1024n}K`], PATIENTLY)
      }
    }
    await run("resize2fs", [device], PATIENTLY)
    return sizeOf(site)
  },

  async changeUuid(site) {
    const { run, lower } = site
    await check(site)
    const { stdout } = await run("dumpe2fs", ["-h", lower.path])
    const seed = /^Filesystem features:.*\bmetadata_csum\b/m.test(stdout) ? ["-O", "metadata_csum_seed"] : []
    await run("tune2fs", [...seed, "-U", "random", lower.path], PATIENTLY)
  }
}
