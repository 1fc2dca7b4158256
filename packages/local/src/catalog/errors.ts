import { quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"

export const catalogDamaged = (file: string, cause: string): PortError =>
  new PortError({
    reason: "Refused",
    code: "CatalogDamaged",
    message: `${quoted(file)} is damaged, or is not a volguard catalog: ${cause}.`,
    remedy: "Check the store's path, or put the catalog back from a backup. The volumes' files have not been touched."
  })

export const catalogTooNew = (file: string, format: number, known: number): PortError =>
  new PortError({
    reason: "Refused",
    code: "CatalogTooNew",
    message: `${quoted(file)} is a catalog of format ${format}, and this volguard knows only format ${known}.`,
    remedy: "Upgrade volguard."
  })

const NO_SPACE = /^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_SHMSIZE)$/
const BUSY = /^SQLITE_(BUSY|LOCKED|PROTOCOL)/
const DAMAGED = /^SQLITE_(CORRUPT|NOTADB|ERROR)/

/** Explains what SQLite or the filesystem threw. Anything else is a bug, and is thrown on. */
export function catalogError(file: string, error: unknown): PortError {
  if (error instanceof PortError) return error
  if (!(error instanceof Error && "code" in error)) throw error
  const code = String(error.code)
  if (DAMAGED.test(code)) return catalogDamaged(file, error.message)
  if (BUSY.test(code)) {
    return new PortError({
      reason: "Unavailable",
      code: "CatalogBusy",
      message: `Another process holds ${quoted(file)}.`
    })
  }
  if (NO_SPACE.test(code)) {
    const message = `The disk that holds ${quoted(file)} is full.`
    return new PortError({ reason: "Failed", code: "NoSpace", message, remedy: "Make room, and repeat the request." })
  }
  return new PortError({
    reason: "Failed",
    code: "CatalogUnusable",
    message: `Cannot use ${quoted(file)}: ${messageOf(error)}.`,
    remedy: "Check that the store is a directory that you may write to, on a local disk with room."
  })
}
