import { randomBytes } from "node:crypto"
import { existsSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { checkPages, connect, emptyCatalog, requireSameFormat, type Sql } from "./connection.js"
import { catalogError } from "./errors.js"

/** A store's SQLite catalog. `work` is synchronous, and may throw a {@link PortError}. */
export interface Catalog {
  read<A>(work: (sql: Sql) => A): Effect.Effect<A, PortError>
  /** One transaction, on disk when it ends. The first one creates the store. */
  write<A>(work: (sql: Sql) => A): Effect.Effect<A, PortError>
  /** A write that leads to free space. On a full disk it spends the reserve. */
  writeToFree<A>(work: (sql: Sql) => A): Effect.Effect<A, PortError>
  close(): void
}

/** Room for the few transactions that a delete needs before it frees anything. */
const RESERVE_BYTES = 256 * 1024
/** Switching a new catalog to WAL does not wait for a lock as other statements do. */
const BUSY_RETRIES = 5

export function openCatalog(directory: string): Catalog {
  const file = join(directory, "catalog.db")
  const reserve = join(directory, "catalog.reserve")
  let connection: Sql | undefined
  let empty: Sql | undefined
  let hasWritten = false
  let isClosed = false

  const attempt = <A>(work: () => A): Effect.Effect<A, PortError> =>
    Effect.suspend(() => {
      try {
        if (!isClosed) return Effect.succeed(work())
        return new PortError({
          reason: "Failed",
          code: "StoreClosed",
          message: `The store ${quoted(directory)} is closed.`
        })
      } catch (error) {
        return Effect.fail(catalogError(file, error))
      }
    }).pipe(
      Effect.retry({ while: ({ code }) => code === "CatalogBusy", times: BUSY_RETRIES, schedule: Schedule.spaced(20) })
    )

  const spendingReserve = <A>(effect: Effect.Effect<A, PortError>): Effect.Effect<A, PortError> =>
    Effect.catchIf(
      effect,
      ({ code }) => code === "NoSpace",
      () =>
        Effect.zipRight(
          attempt(() => rmSync(reserve, { force: true })),
          effect
        )
    )

  function keepReserve(): void {
    try {
      // Random, so that a filesystem that compresses still sets the room aside.
      if (!existsSync(reserve)) writeFileSync(reserve, randomBytes(RESERVE_BYTES))
    } catch {
      // The reserve is a convenience. Without room for it, the next process tries again.
      rmSync(reserve, { force: true })
    }
  }

  function transact<A>(work: (sql: Sql) => A): A {
    const sql = (connection ??= connect(file, true))
    if (sql === undefined) throw new Error("The catalog was not created.")
    if (!hasWritten) checkPages(sql)
    hasWritten = true
    return sql.transaction(() => {
      requireSameFormat(sql)
      return work(sql)
    })
  }

  return {
    // Even a reader needs room for SQLite's shared memory file.
    read: (work) =>
      spendingReserve(attempt(() => work((connection ??= connect(file, false)) ?? (empty ??= emptyCatalog())))),
    write: (work) =>
      attempt(() => {
        const isFirst = !hasWritten
        const result = transact(work)
        if (isFirst) keepReserve()
        return result
      }),
    writeToFree: (work) => spendingReserve(attempt(() => transact(work))),
    close() {
      if (isClosed) return
      isClosed = true
      try {
        if (hasWritten) connection?.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")
      } catch {
        // Every commit is already durable in the log, which the next process reads.
      }
      connection?.close()
      empty?.close()
    }
  }
}
