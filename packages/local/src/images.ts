import { realpath, stat } from "node:fs/promises"
import { basename, dirname } from "node:path"
import type { DefinitionRef, ImageImport, StoreReadiness } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError, type ReportBytes } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { conflict, livingDefinition } from "./catalog/tables.js"
import type { LocalContext } from "./context.js"
import { volumeOf } from "./definitions.js"
import { fillDefinition, measuresOf } from "./fill.js"

/** An image is known by its inode, size and time of change. Reading it all for a checksum would double an import. */
export const inspectImage = ({ devices }: LocalContext, path: string): Effect.Effect<StoreReadiness["image"]> =>
  Effect.all([Effect.tryPromise(() => stat(path, { bigint: true })), devices.measureImage(path)]).pipe(
    Effect.map(([{ ino, mtimeNs }, sizeBytes]) =>
      sizeBytes > 0n ? { id: `${ino}-${sizeBytes}-${mtimeNs}`, sizeBytes } : undefined
    ),
    Effect.orElseSucceed(() => undefined)
  )

export function importImage(
  context: LocalContext,
  ref: DefinitionRef,
  { path, id: imageId, pool }: ImageImport,
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError> {
  const { manager } = context
  const requireUnchanged = Effect.flatMap(inspectImage(context, path), (image) =>
    image?.id === imageId ? Effect.void : conflict(`${quoted(path)} changed while it was being imported.`)
  )
  return fillDefinition(context, ref, {
    purpose: `image ${imageId} ${pool ?? ""}`,
    pool,
    check: (row) => (row.volumes.length === 1 ? requireUnchanged : conflict(`An image fills exactly one volume.`)),
    make: (id, { size }, layers) =>
      manager
        .create({ id, layers, sizeBytes: BigInt(size), pool, fromFile: path, key: context.key }, reportBytes)
        .pipe(Effect.zipRight(requireUnchanged), Effect.zipRight(Effect.map(manager.read(id), measuresOf)))
  })
}

/** SQLite would take such a file for a journal of its own, and the catalog for its reserve. */
async function isCatalogsName({ directory }: LocalContext, file: string): Promise<boolean> {
  if (!basename(file).startsWith("catalog.")) return false
  // A folder that cannot be reached is refused by the export itself.
  const [folder, own] = await Promise.all([dirname(file), directory].map((path) => realpath(path).catch(() => path)))
  return folder === own
}

export const exportImage = (
  context: LocalContext,
  ref: DefinitionRef,
  number: number,
  file: string,
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const id = yield* context.catalog.read((sql) => {
      const row = livingDefinition(sql, ref)
      const { device } = volumeOf(row, number)
      if (row.filled && device !== undefined) return device
      throw conflict(`Volume ${quoted(row.name)} holds no data.`)
    })
    if (yield* Effect.promise(() => isCatalogsName(context, file))) {
      return yield* new PortError({
        reason: "Refused",
        code: "UnwritableImage",
        message: `Cannot export to ${quoted(file)}: that name is the store's own.`,
        remedy: "Name a new file outside the store."
      })
    }
    yield* context.manager.exportTo({ id, file, key: context.key }, reportBytes)
  })
