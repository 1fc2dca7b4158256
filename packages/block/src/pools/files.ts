import { constants, existsSync } from "node:fs"
import { link, lstat, realpath, rm, stat } from "node:fs/promises"
import { dirname, join } from "node:path"
import { formatSize } from "@volguard/core"
import type { DeviceCopyMode } from "@volguard/runtime"
import { syncFolder, withFile } from "../bytes/files.js"
import { copySparse, whileUnchanged, type Transfer } from "../bytes/sparse-copy.js"
import { errnoOf, refusal, unlessMissing } from "../host/errors.js"
import {
  awaitRelease,
  blockDeviceBytes,
  loopsOver,
  requireModule,
  requireRoot,
  requireUnclaimed
} from "../host/kernel.js"
import { libc } from "../host/libc.js"
import { sizeless, type Pool } from "./pool.js"

/** Half of what a JavaScript number holds exactly, which leaves room for every layer's overhead. */
const MAX_FILE_BYTES = 2n ** 52n
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY

const inconsistent = (id: string): Error =>
  refusal({
    code: "InconsistentCopy",
    message: `Device ${id} is attached with no filesystem to freeze, and its pool cannot copy it in one step.`,
    remedy: "Detach the volume or mount it. LVM thin pools, and files on xfs or btrfs, can be copied while in use."
  })

async function copyFile(source: string, target: string, mode: DeviceCopyMode, transfer: Transfer): Promise<boolean> {
  const system = await libc()
  return withFile(source, "r", (from) =>
    withFile(target, "wx", async (to) => {
      if (!(await system.reflink(from.fd, to.fd))) {
        if (mode.source === "live") return false
        const { size } = await from.stat()
        const copy = (): Promise<void> => copySparse(from, to, size, transfer)
        await to.truncate(size)
        // Under a frozen filesystem DRBD may still touch its metadata, which does the data no harm.
        await (mode.source === "idle" ? whileUnchanged(from, copy) : copy())
      }
      await to.sync()
      return true
    })
  )
}

/** Gives false on a filesystem that has no hard links. */
const tryLink = (source: string, target: string): Promise<boolean> =>
  link(source, target).then(
    () => true,
    (cause: unknown) => {
      if (errnoOf(cause) === "EPERM" || errnoOf(cause) === "ENOTSUP") return false
      throw cause
    }
  )

/** Sparse files in one folder, with a loop device over a file only while the kernel is needed. */
export function filePool(directory: string): Pool {
  const locate = (id: string): string => join(directory, `${id}.img`)
  const loopsOf = async (id: string): Promise<readonly string[]> => loopsOver(await realpath(locate(id)))
  const remove = async (id: string): Promise<void> => {
    await rm(locate(id), { force: true })
    await syncFolder(directory)
  }
  return {
    holdsFiles: true,
    locate,

    async check({ device, run, require }, { open }) {
      if (device.sizeBytes > MAX_FILE_BYTES) {
        throw refusal({
          code: "TooLargeForPool",
          message: `The file pool holds volumes of up to ${formatSize(MAX_FILE_BYTES)}.`,
          remedy: "Ask for a smaller size, or use another pool."
        })
      }
      if (!open) return
      await requireRoot("Opening a volume as a block device")
      require("losetup")
      await requireModule(run, "loop", "/dev/loop-control")
    },

    async checkLiveCopy({ device }) {
      const system = await libc()
      // Two files with no name show whether the filesystem shares extents, and leave nothing behind.
      const nameless = constants.O_RDWR | O_TMPFILE
      const shares = await withFile(directory, nameless, (one) =>
        withFile(directory, nameless, (other) => system.reflink(one.fd, other.fd))
      ).catch(() => false)
      if (!shares) throw inconsistent(device.id)
    },

    unitBytes: () => Promise.resolve(1n),

    async probe({ device }) {
      const file = locate(device.id)
      const found = await unlessMissing(lstat(file, { bigint: true }))
      if (found === undefined) {
        return { probe: existsSync(directory) ? sizeless("nothing") : sizeless("unknown", `${directory} is missing`) }
      }
      if (!found.isFile()) return { probe: sizeless("foreign", "something that is not a regular file") }
      const [loop] = await loopsOf(device.id)
      const loopBytes = loop === undefined ? undefined : await blockDeviceBytes(loop)
      // A loop device keeps its size until it is told, and has no part sector.
      const sizeBytes = loopBytes !== undefined && loopBytes + 512n <= found.size ? loopBytes : found.size
      const path = loop ?? file
      return {
        probe: { found: "present", sizeBytes, capacityBytes: found.size, open: loop !== undefined, path },
        extent: { path, sizeBytes, form: loop === undefined ? "file" : "device" }
      }
    },

    async create({ device }, backingBytes) {
      await rm(locate(device.id), { force: true })
      await withFile(locate(device.id), "wx", async (file) => {
        await file.truncate(Number(backingBytes))
        await file.sync()
      })
      await Promise.all([syncFolder(directory), syncFolder(dirname(directory))])
    },

    extend: ({ device }, backingBytes) =>
      withFile(locate(device.id), "r+", async (file) => {
        if ((await file.stat()).size < backingBytes) await file.truncate(Number(backingBytes))
        await file.sync()
      }),

    async open({ run, device }) {
      await run("losetup", ["--find", "--nooverlap", locate(device.id)])
    },

    async refresh({ run, device }) {
      for (const loop of await loopsOf(device.id)) await run("losetup", ["--set-capacity", loop])
    },

    async close({ run, device, signal }) {
      const [loop] = await loopsOf(device.id)
      if (loop === undefined) return
      await requireUnclaimed(loop, signal)
      await run("losetup", ["--detach", loop])
      // While anyone has it open, if only udev for a moment, losetup exits 0 and the kernel puts the detach off.
      await awaitRelease(loop, async () => (await loopsOf(device.id)).includes(loop), signal)
      await withFile(locate(device.id), "r", (file) => file.sync())
    },

    async copy({ device, signal }, source, mode, reportBytes) {
      const [from, to] = [locate(source.id), locate(device.id)]
      await rm(to, { force: true })
      try {
        const linked = mode.handOver === true && (await tryLink(from, to))
        if (linked) await withFile(to, "r", (file) => file.sync())
        else if (!(await copyFile(from, to, mode, { signal, reportBytes }))) throw inconsistent(source.id)
      } catch (cause) {
        // On a full disk, the room that a partial copy takes is needed to record anything at all.
        await rm(to, { force: true })
        throw cause
      }
      await syncFolder(directory)
      const { size } = await stat(to, { bigint: true })
      reportBytes?.(size, size)
    },

    remove: ({ device }) => remove(device.id)
  }
}
