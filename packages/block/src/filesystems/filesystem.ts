import { mkdir, readdir, realpath, rm } from "node:fs/promises"
import { formatSize } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { readBytes, withFile } from "../bytes/files.js"
import { importImage } from "../bytes/images.js"
import { errnoOf, failure, refusal } from "../host/errors.js"
import { allMounts, deviceBusy, mountPointsOf } from "../host/kernel.js"
import { toolFailed } from "../host/tools.js"
import type { BlockLayer, LayerSite } from "../layers/layer.js"

/** What tells one filesystem from another. */
export interface Filesystem {
  readonly kind: string
  readonly magic: { readonly offset: bigint; readonly hex: string }
  readonly uuidOffset: bigint
  readonly minBytes: bigint
  /** The flags of `mkfs.<kind>`, which must overwrite an earlier attempt without asking. */
  readonly mkfsFlags: readonly string[]
  /** Needed to grow it and to give it a new UUID. */
  readonly programs: readonly string[]
  canGrow(site: LayerSite, mounted: boolean): Promise<boolean>
  /** Grows it to fill the device, and resolves to its size as read back. */
  grow(site: LayerSite, mountPoint: string | undefined): Promise<bigint>
  changeUuid(site: LayerSite): Promise<void>
}

/** Checks and growth take as long as the filesystem is large, and cutting one off does harm. */
export const PATIENTLY = { timeoutMs: 12 * 3_600_000 }

/** A filesystem leaves out a last group of blocks that is too small to be of use. */
const MAX_SLACK_BYTES = 32n * 1024n * 1024n

/** Reads numbers out of a tool's report and multiplies them. */
export function productOf(report: string, ...patterns: readonly RegExp[]): bigint {
  return patterns.reduce((product, pattern) => {
    const digits = pattern.exec(report)?.[1]
    if (digits === undefined) throw new Error(`no ${pattern.source} in ${quoted(report)}`)
    return product * BigInt(digits)
  }, 1n)
}

const mountedAt = async ({ lower }: LayerSite): Promise<string | undefined> => (await mountPointsOf(lower.path))[0]

const unusable = (path: string, why: string): Error =>
  refusal({
    code: "MountPointUnusable",
    message: `${quoted(path)} ${why}.`,
    remedy: "Name an empty or new folder, by an absolute path with no symbolic link in it."
  })

async function requireFreeFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true }).catch((cause: unknown) => {
    const notFolder = ["EEXIST", "ENOTDIR", "ENOENT", "ELOOP", "ENAMETOOLONG"].includes(errnoOf(cause) ?? "")
    throw notFolder ? unusable(path, "cannot be a folder") : cause
  })
  const taken = (await allMounts()).some((mount) => mount.path === path) || (await readdir(path)).length > 0
  if (taken) throw unusable(path, "is not empty, or is a mount point already")
  if ((await realpath(path)) !== path) throw unusable(path, "is not a canonical path")
}

async function make({ kind, mkfsFlags }: Filesystem, site: LayerSite): Promise<void> {
  const { run, lower, scratchFile, signal } = site
  const mkfs = (path: string): Promise<unknown> => run(`mkfs.${kind}`, [...mkfsFlags, path], PATIENTLY)
  if (lower.form !== "part") return void (await mkfs(lower.path))
  // Formatters wipe the end of what they are given, where DRBD keeps its metadata. So they get a file of their own.
  await rm(scratchFile, { force: true })
  try {
    await withFile(scratchFile, "wx", (file) => file.truncate(Number(lower.sizeBytes)))
    await mkfs(scratchFile)
    await importImage(scratchFile, lower.path, lower.sizeBytes, { signal })
  } finally {
    await rm(scratchFile, { force: true })
  }
}

const unchanged = (message: string): Error =>
  failure({ code: "LayerStuck", message, remedy: "Look in the kernel log for the cause, then repeat the request." })

/** A filesystem as the topmost layer: mkfs initialises it, and mounting opens it. */
export const filesystemLayer = (filesystem: Filesystem): BlockLayer => ({
  kind: filesystem.kind,
  signature: filesystem.kind,

  check(tools, { initialise, open, usableBytes }) {
    const { kind, minBytes, programs } = filesystem
    tools.require(...programs, ...(initialise ? [`mkfs.${kind}`] : []), ...(open ? ["mount", "umount"] : []))
    if (!initialise || usableBytes >= minBytes) return Promise.resolve()
    throw refusal({
      code: "TooSmallForFilesystem",
      message: `${kind} needs at least ${formatSize(minBytes)}, and the volume has ${formatSize(usableBytes)}.`,
      remedy: `Ask for ${formatSize(minBytes)} or more.`
    })
  },

  overhead: () => 0n,

  async probe(site) {
    const { offset, hex } = filesystem.magic
    const path = await mountedAt(site)
    if (site.lower.sizeBytes < offset + BigInt(hex.length)) return { found: "nothing" }
    if ((await readBytes(site.lower.path, offset, hex.length / 2)).toString("hex") !== hex) return { found: "nothing" }
    const open = path !== undefined
    return { found: "present", open, path, cannotGrow: !(await filesystem.canGrow(site, open)) }
  },

  async initialise(site) {
    await make(filesystem, site)
    await withFile(site.lower.path, "r", (device) => device.sync())
  },

  async open({ run, lower, mountPoint = "" }) {
    await requireFreeFolder(mountPoint)
    await run("mount", ["--types", filesystem.kind, "--source", lower.path, "--target", mountPoint])
  },

  async grow(site) {
    const { sizeBytes, path } = site.lower
    const reached = await filesystem.grow(site, await mountedAt(site))
    if (reached + MAX_SLACK_BYTES >= sizeBytes) return
    throw unchanged(`The ${filesystem.kind} filesystem on ${quoted(path)} has ${reached} of ${sizeBytes} bytes.`)
  },

  async close(site) {
    const mountPoint = await mountedAt(site)
    if (mountPoint === undefined) return
    const result = await site.run("umount", ["--", mountPoint], { accept: "any" })
    if (result.status !== 0) throw /busy/.test(result.stderr) ? deviceBusy(mountPoint) : toolFailed("umount", result)
  },

  async renew(site) {
    const uuid = (): Promise<Buffer> => readBytes(site.lower.path, filesystem.uuidOffset, 16)
    const shared = await uuid()
    await filesystem.changeUuid(site)
    if (shared.equals(await uuid())) throw unchanged(`The filesystem on ${quoted(site.lower.path)} kept its UUID.`)
  }
})
