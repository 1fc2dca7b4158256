import { access, constants, lstat, realpath, rename, rm, stat } from "node:fs/promises"
import { dirname, join } from "node:path"
import { quoted } from "@volguard/core/internal"
import { messageOf } from "@volguard/runtime/internal"
import { refusal, unlessMissing } from "../host/errors.js"
import { syncFolder, withFile } from "./files.js"
import { copySparse, overwrite, sameBytes, whileUnchanged, type Transfer } from "./sparse-copy.js"

export async function measureImage(file: string): Promise<bigint> {
  try {
    const found = await stat(file, { bigint: true })
    if (!found.isFile()) throw new Error("it is not a regular file")
    if (found.size === 0n) throw new Error("it is empty")
    await access(file, constants.R_OK)
    return found.size
  } catch (cause) {
    throw refusal({
      code: "UnreadableImage",
      message: `The image ${quoted(file)} cannot be used: ${messageOf(cause)}.`,
      remedy: "Name a raw disk image that you can read."
    })
  }
}

/** The image is taken as raw bytes, whatever format they look like. */
export async function importImage(file: string, path: string, sizeBytes: bigint, transfer: Transfer): Promise<void> {
  await withFile(file, "r", (image) =>
    withFile(path, "r+", (to) => whileUnchanged(image, () => overwrite(image, to, Number(sizeBytes), transfer)))
  )
  transfer.reportBytes?.(sizeBytes, sizeBytes)
}

const unwritable = (file: string, why: string): Error =>
  refusal({
    code: "UnwritableImage",
    message: `Cannot export to ${quoted(file)}: ${why}.`,
    remedy: "Name a new file in a folder that exists, outside the store."
  })

const fileExists = (file: string): Error =>
  refusal({
    code: "FileExists",
    message: `Will not write over ${quoted(file)}, which exists and does not hold the volume's bytes.`,
    remedy: "Remove it, or name another file."
  })

export async function checkExportTarget(file: string, poolDirectory: string): Promise<void> {
  const folder = await realpath(dirname(file))
    .then((found) => access(found, constants.W_OK).then(() => found))
    .catch((cause: unknown) => Promise.reject(unwritable(file, messageOf(cause))))
  if (folder === (await realpath(poolDirectory))) throw unwritable(file, "it is in the pool's own folder")
}

/** An export that was killed after its last step has left the whole file, though perhaps not its name on disk. */
async function confirmExported(path: string, sizeBytes: bigint, target: string, signal: AbortSignal): Promise<void> {
  const found = await lstat(target, { bigint: true })
  if (!found.isFile() || found.size !== sizeBytes) throw fileExists(target)
  await withFile(path, "r", (from) =>
    withFile(target, "r", async (to) => {
      if (!(await sameBytes(from, to, Number(sizeBytes), signal))) throw fileExists(target)
      await to.sync()
    })
  )
  await syncFolder(dirname(target))
}

export async function exportImage(
  source: { readonly id: string; readonly path: string; readonly sizeBytes: bigint },
  target: string,
  transfer: Transfer
): Promise<void> {
  const { id, path, sizeBytes } = source
  // Named for the device, whose lock is held, so a repeat replaces what a killed attempt left.
  const partial = join(dirname(target), `.volguard-${id}.partial`)
  await rm(partial, { force: true })
  if (await unlessMissing(lstat(target))) return confirmExported(path, sizeBytes, target, transfer.signal)
  try {
    await withFile(path, "r", (from) =>
      withFile(partial, "wx", async (to) => {
        await to.truncate(Number(sizeBytes))
        await whileUnchanged(from, () => copySparse(from, to, Number(sizeBytes), transfer))
        await to.sync()
      })
    )
    if (await unlessMissing(lstat(target))) throw fileExists(target)
    await rename(partial, target)
  } finally {
    await rm(partial, { force: true })
  }
  await syncFolder(dirname(target))
  transfer.reportBytes?.(sizeBytes, sizeBytes)
}
