import { randomUUID } from "node:crypto"
import type { DefinitionRef, Properties, SnapshotRef } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { PortError, SnapshotOptions } from "@volguard/runtime"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Sql } from "./catalog/connection.js"
import { devicesOf, type DefinitionRow, type SnapshotRow } from "./catalog/rows.js"
import {
  alreadyExists,
  conflict,
  dropSnapshot,
  findSnapshot,
  livingDefinition,
  pinnedSnapshot,
  saveSnapshot
} from "./catalog/tables.js"
import { underLock, type LocalContext } from "./context.js"
import { removeDevices } from "./definitions.js"

type Write = Effect.Effect<void, PortError>

const removeSnapshot = (context: LocalContext, row: SnapshotRow): Write =>
  Effect.zipRight(
    removeDevices(context, devicesOf(row)),
    context.catalog.writeToFree((sql) => dropSnapshot(sql, pinnedSnapshot(sql, row)))
  )

export function createSnapshot(
  context: LocalContext,
  ref: DefinitionRef,
  name: string,
  properties: Properties,
  { onlyWhile, reportBytes }: SnapshotOptions = {}
): Write {
  const { catalog, manager } = context
  const readSource = (sql: Sql): DefinitionRow => {
    const source = livingDefinition(sql, ref)
    if (onlyWhile) livingDefinition(sql, onlyWhile)
    if (findSnapshot(sql, source.name, name)) throw alreadyExists(`snapshot ${quoted(`${source.name}@${name}`)}`)
    if (source.filled && source.volumes.every(({ usable, growing }) => usable !== undefined && !growing)) return source
    throw conflict(`Volume ${quoted(source.name)} holds no data, or is being grown.`)
  }
  const take = (id: string): Write =>
    Effect.gen(function* () {
      const sources = devicesOf(yield* catalog.read(readSource))
      // Only to refuse before any write: the manager checks again. A clone has asked this already.
      if (onlyWhile === undefined) yield* manager.checkSnapshot(sources)
      const createdAt = yield* Clock.currentTimeMillis
      const row = yield* catalog.write((sql) => {
        const source = readSource(sql)
        const { layers, pool, properties: sourceProperties } = source
        const volumes = source.volumes.map((volume) => ({ ...volume, device: randomUUID() }))
        const taken = { name, id, createdAt, layers, pool, properties, sourceProperties, volumes }
        return saveSnapshot(sql, { ...taken, source: source.name, state: "taking" })
      })
      const pairs = devicesOf(row).map((target, at) => ({ source: sources[at] ?? "", target }))
      yield* manager.snapshot(pairs, reportBytes).pipe(
        Effect.zipRight(catalog.write((sql) => saveSnapshot(sql, { ...row, state: "ready" }))),
        // Half a snapshot is of no use, and on a full disk it is what filled it.
        Effect.tapError(() => Effect.ignore(discardUntaken(context, row)))
      )
    })
  return Effect.suspend(() => {
    const id = randomUUID()
    // Checked before waiting for the source too, so that the losers of a race do not queue up behind the winner.
    return Effect.zipRight(
      catalog.read(readSource),
      underLock(context, ref, underLock(context, { name, id }, take(id)))
    )
  })
}

/** A commit that reported an error may still have landed, so the row is looked at again before its devices go. */
const discardUntaken = (context: LocalContext, ref: SnapshotRef): Write =>
  Effect.flatMap(
    context.catalog.read((sql) => pinnedSnapshot(sql, ref)),
    (row) => (row.state === "taking" ? removeSnapshot(context, row) : Effect.void)
  )

export const deleteSnapshot = (context: LocalContext, ref: SnapshotRef): Write =>
  underLock(
    context,
    ref,
    Effect.flatMap(
      context.catalog.writeToFree((sql) => saveSnapshot(sql, { ...pinnedSnapshot(sql, ref), state: "deleting" })),
      (row) => removeSnapshot(context, row)
    )
  )
