import { constants, existsSync, statSync } from "node:fs"
import { open, readdir, readFile, stat } from "node:fs/promises"
import process from "node:process"
import { setTimeout as sleep } from "node:timers/promises"
import { quoted } from "@volguard/core/internal"
import { errnoOf, refusal, unlessMissing } from "./errors.js"
import type { RunCommand } from "./tools.js"

const SECTOR_BYTES = 512n
const RELEASE_PATIENCE_MS = 10_000
const RELEASE_PAUSE_MS = 50
const CAPABILITY = { SYS_ADMIN: 21n, SYS_RESOURCE: 24n }

export const readText = async (path: string): Promise<string | undefined> =>
  (await unlessMissing(readFile(path, "utf8")))?.replace(/\n$/, "")

const numberOf = (rdev: bigint): string =>
  `${((rdev >> 8n) & 0xfffn) | ((rdev >> 32n) & ~0xfffn)}:${(rdev & 0xffn) | ((rdev >> 12n) & 0xffffff00n)}`

async function deviceNumber(path: string): Promise<string | undefined> {
  const found = await unlessMissing(stat(path, { bigint: true }))
  return found?.isBlockDevice() ? numberOf(found.rdev) : undefined
}

/** The size of a block device, or `undefined` if the kernel has none at that path. */
export async function blockDeviceBytes(path: string): Promise<bigint | undefined> {
  const number = await deviceNumber(path)
  const sectors = number === undefined ? undefined : await readText(`/sys/dev/block/${number}/size`)
  return sectors === undefined ? undefined : BigInt(sectors) * SECTOR_BYTES
}

/** The kernel's names for the devices stacked directly on this one. */
export const holdersOf = async (path: string): Promise<readonly string[]> =>
  readdir(`/sys/dev/block/${await deviceNumber(path)}/holders`)

/** The loop devices that read this file. */
export async function loopsOver(realPath: string): Promise<readonly string[]> {
  // Most are unbound, and a read that fails costs far more than this look.
  const isBound = (name: string): boolean =>
    /^loop\d+$/.test(name) && statSync(`/sys/block/${name}/loop`, { throwIfNoEntry: false }) !== undefined
  const names = ((await unlessMissing(readdir("/sys/block"))) ?? []).filter(isBound)
  const backingOf = (name: string): Promise<string | undefined> =>
    readText(`/sys/block/${name}/loop/backing_file`).catch((cause: unknown) => {
      // Someone else's loop device went away under the read.
      if (errnoOf(cause) === "ENODEV") return undefined
      throw cause
    })
  const files = await Promise.all(names.map(backingOf))
  return names.filter((_, at) => files[at] === realPath).map((name) => `/dev/${name}`)
}

/** One line of `/proc/self/mountinfo`. */
export interface Mount {
  readonly deviceNumber: string
  readonly path: string
  readonly source: string
}

const unescaped = (field: string): string =>
  field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)))

export const parseMountInfo = (text: string): Mount[] =>
  text.split("\n").flatMap((line) => {
    const fields = line.split(" ")
    const [, , deviceNumber, , path] = fields
    const separator = fields.indexOf("-", 6)
    const source = separator < 0 ? undefined : fields[separator + 2]
    return deviceNumber && path && source !== undefined
      ? [{ deviceNumber, path: unescaped(path), source: unescaped(source) }]
      : []
  })

export const allMounts = async (): Promise<Mount[]> => parseMountInfo(await readFile("/proc/self/mountinfo", "utf8"))

/** Where a device is mounted. A mount that another one covers is left out, since its path leads elsewhere. */
export async function mountPointsOf(path: string): Promise<readonly string[]> {
  const number = await deviceNumber(path)
  if (number === undefined) return []
  const visible = [...new Map((await allMounts()).map((mount) => [mount.path, mount])).values()]
  // btrfs reports an anonymous device number, so the source counts too.
  const isOurs = async ({ deviceNumber: mounted, source }: Mount): Promise<boolean> =>
    mounted === number || (source.startsWith("/dev/") && (await deviceNumber(source)) === number)
  const ours = await Promise.all(visible.map(isOurs))
  return visible.filter((_, at) => ours[at]).map((mount) => mount.path)
}

export const deviceBusy = (path: string): Error =>
  refusal({
    code: "DeviceInUse",
    message: `${quoted(path)} is in use.`,
    remedy: "Stop the processes that use it, and unmount it wherever else it is mounted, then repeat."
  })

/** Gives a passing user of the device a moment to let go, and then refuses. */
export async function awaitRelease(path: string, isHeld: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
  for (let waitedMs = 0; await isHeld(); waitedMs += RELEASE_PAUSE_MS) {
    if (waitedMs >= RELEASE_PATIENCE_MS) throw deviceBusy(path)
    await sleep(RELEASE_PAUSE_MS, undefined, { signal })
  }
}

async function isClaimed(path: string): Promise<boolean> {
  try {
    await (await open(path, constants.O_RDONLY | constants.O_EXCL)).close()
    return false
  } catch (cause) {
    if (errnoOf(cause) === "EBUSY") return true
    throw cause
  }
}

/**
 * Refuses a block device that is mounted, in any namespace, or that another device is stacked on. A new namespace,
 * such as the one that an xfs clone is renewed in, holds a copy of every mount until it ends.
 */
export const requireUnclaimed = (path: string, signal: AbortSignal): Promise<void> =>
  awaitRelease(path, () => isClaimed(path), signal)

export async function hasCapability(name: keyof typeof CAPABILITY): Promise<boolean> {
  const mask = /^CapEff:\s*([0-9a-f]+)$/m.exec((await readText("/proc/self/status")) ?? "")?.[1] ?? "0"
  return ((BigInt(`0x${mask}`) >> CAPABILITY[name]) & 1n) === 1n
}

export async function requireRoot(what: string): Promise<void> {
  if (process.geteuid?.() === 0 && (await hasCapability("SYS_ADMIN"))) return
  throw refusal({ code: "RootNeeded", message: `${what} needs root.`, remedy: "Run as root, with CAP_SYS_ADMIN." })
}

/** Whether a kernel feature is there, loading its module if need be. `sign` is a path that shows it. */
export async function loadModule(run: RunCommand, module: string, sign: string): Promise<boolean> {
  if (existsSync(sign)) return true
  if (process.geteuid?.() !== 0) return false
  await run("modprobe", ["--quiet", module], { accept: "any" }).catch(() => undefined)
  return existsSync(sign)
}

export async function requireModule(run: RunCommand, module: string, sign: string): Promise<void> {
  if (await loadModule(run, module, sign)) return
  throw refusal({
    code: "KernelFeatureMissing",
    message: `This needs the kernel module ${module}, which is not loaded and cannot be.`,
    remedy: `Install a kernel that has ${module}, and the package kmod.`
  })
}
