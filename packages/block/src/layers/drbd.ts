import { randomBytes, randomInt } from "node:crypto"
import { existsSync } from "node:fs"
import { withFile } from "../bytes/files.js"
import { failure, refusal } from "../host/errors.js"
import { blockDeviceBytes, deviceBusy, holdersOf, loadModule, readText, requireModule } from "../host/kernel.js"
import { toolFailed } from "../host/tools.js"
import { drbdmeta, forOwnNode, layoutOf, moveMetadata, superblockAt } from "./drbd-metadata.js"
import type { BlockLayer, LayerSighting, LayerSite } from "./layer.js"

/** Options of the DRBD layer. They apply to new volumes: each volume records its own. */
export interface DrbdOptions {
  /** `v08` for a DRBD 8.4 kernel, `v09` for DRBD 9. By default the kernel's, and `v09` where it has no DRBD. */
  readonly format?: "v08" | "v09"
  /** For `v09`, from 1 to 31. Seven by default, as in LINSTOR. */
  readonly peerSlots?: number
}

const STATUS_FILE = "/proc/drbd"
const MIN_LOWER_BYTES = 40_960n
const MINOR_TRIES = 8
const DEVICE_HELD_OPEN = 11

async function kernelFormat(): Promise<"v08" | "v09"> {
  return (await readText(STATUS_FILE))?.startsWith("version: 8.") ? "v08" : "v09"
}

/** The minor that has this device as its disk. */
async function minorOn({ lower }: LayerSite): Promise<string | undefined> {
  if (lower.form !== "device") return undefined
  return (await holdersOf(lower.path)).find((holder) => /^drbd\d+$/.test(holder))?.slice("drbd".length)
}

async function isPrimary({ run, name, record }: LayerSite, minor: string): Promise<boolean> {
  if (record.settings.format === "v09") return /\brole:Primary/.test((await run("drbdsetup", ["status", name])).stdout)
  return new RegExp(`^ *${minor}: .*\\bro:Primary/`, "m").test((await readText(STATUS_FILE)) ?? "")
}

/** Whether an interrupted opening left a resource with no disk. */
const lingers = async ({ run, name, opened, lower }: LayerSite): Promise<boolean> =>
  opened &&
  lower.form === "device" &&
  existsSync(STATUS_FILE) &&
  (await run("drbdsetup", ["status", name], { accept: "any" })).status === 0

async function probeOnDisk(site: LayerSite): Promise<LayerSighting> {
  const { lower, record } = site
  // Metadata stays at the old end when a detached device grows. That is not the same as none.
  const ends = [...new Set([lower.sizeBytes, record.fittedBytes ?? lower.sizeBytes])]
  for (const end of ends.filter((bytes) => bytes > MIN_LOWER_BYTES && bytes <= lower.sizeBytes)) {
    const superblock = await superblockAt(site, end)
    if (superblock === undefined) continue
    const layout = layoutOf(end, record.settings)
    if (superblock.format !== record.settings.format || superblock.metadataBytes !== layout.end - layout.bitmap) {
      return { found: "foreign", detail: `DRBD metadata of another format or size (${superblock.format})` }
    }
    return { found: "present", sizeBytes: layout.bitmap, unclean: !superblock.clean }
  }
  return { found: "nothing" }
}

async function addMinor({ run, name }: LayerSite): Promise<string> {
  for (let tries = 1; ; tries++) {
    // Well above the minors that LINSTOR and people hand out. The kernel refuses one that another resource has.
    const minor = String(randomInt(100_000, 1_000_000))
    const result = await run("drbdsetup", ["new-minor", name, minor, "0"], { accept: "any" })
    if (result.status === 0) return minor
    if (tries === MINOR_TRIES) throw toolFailed("drbdsetup", result)
  }
}

/** DRBD with internal metadata and no peers. Each device is a resource of its own. */
export const drbdLayer = (options: DrbdOptions = {}): BlockLayer => ({
  kind: "DRBD",
  signature: "drbd",
  trailing: true,

  async settings({ run }) {
    const format = options.format ?? ((await loadModule(run, "drbd", STATUS_FILE)) ? await kernelFormat() : "v09")
    return { format, peerSlots: String(format === "v08" ? 1 : (options.peerSlots ?? 7)) }
  },

  async check(tools, { settings, open }) {
    tools.require("drbdmeta")
    if (!open) return
    tools.require("drbdsetup")
    await requireModule(tools.run, "drbd", STATUS_FILE)
    if ((await kernelFormat()) === settings.format) return
    throw refusal({
      code: "KernelFeatureMissing",
      message: `The volume has DRBD metadata of format ${settings.format}, which this kernel's DRBD does not use.`,
      remedy: `Install DRBD ${settings.format === "v08" ? "8.4" : "9"}.`
    })
  },

  overhead: (lowerBytes, settings) => lowerBytes - layoutOf(lowerBytes, settings).bitmap,

  async probe(site) {
    const minor = await minorOn(site)
    if (minor === undefined) return { ...(await probeOnDisk(site)), halfOpen: await lingers(site) }
    if (!(await isPrimary(site, minor))) return { found: "present", halfOpen: true }
    const path = `/dev/drbd${minor}`
    const sizeBytes = await blockDeviceBytes(path)
    if (sizeBytes === undefined) throw failure({ code: "DeviceError", message: `${path} has not appeared` })
    return { found: "present", open: true, path, sizeBytes }
  },

  async initialise(site) {
    const { format, peerSlots = "" } = site.record.settings
    await drbdmeta(site, "create-md", ...(format === "v09" ? [peerSlots] : []))
    await withFile(site.lower.path, "r+", (device) => device.sync())
  },

  async open(site) {
    const { run, name, lower, record } = site
    const nine = record.settings.format === "v09"
    await run("drbdsetup", ["new-resource", name, ...(nine ? ["0"] : [])])
    const minor = await addMinor(site)
    await run("drbdsetup", ["attach", minor, lower.path, lower.path, "internal"])
    // Fresh metadata is Inconsistent until it is forced. With no peer there is no other copy to overrule.
    await run("drbdsetup", ["primary", nine ? name : minor, "--force"])
  },

  async grow(site) {
    const minor = await minorOn(site)
    if (minor === undefined) return moveMetadata(site)
    await site.run("drbdsetup", ["resize", minor, "--assume-peer-has-space"])
  },

  async close({ run, name }) {
    const { status } = await run("drbdsetup", ["down", name], { accept: [0, DEVICE_HELD_OPEN] })
    if (status === DEVICE_HELD_OPEN) throw deviceBusy(name)
  },

  async replay(site) {
    await drbdmeta(site, "apply-al")
  },

  // With a new current generation and no history, the source's peers see unrelated data and refuse to sync with it.
  async renew(site) {
    const current = (randomBytes(8).readBigUInt64BE() | 0x100n) & ~1n
    await drbdmeta(site, "set-gi", ...forOwnNode(site), `${current.toString(16)}:0:0:0`)
  }
})
