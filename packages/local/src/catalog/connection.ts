import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, readdirSync } from "node:fs"
import { dirname, join } from "node:path"
import Database from "libsql"
import { catalogDamaged, catalogTooNew } from "./errors.js"
import { checksumOf } from "./rows.js"
import { APPLICATION_ID, CATALOG_FORMAT, schemaSql } from "./schema.js"

export type SqlValue = string | number | null

/** Transactions never span slow work, so this is only reached if another process is stopped inside one. */
const BUSY_TIMEOUT_MS = 10_000

/** One connection to a catalog, with its prepared statements. */
export class Sql {
  private readonly statements = new Map<string, Database.Statement>()
  private readonly database: Database.Database

  constructor(readonly file: string) {
    this.database = new Database(file)
    this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`)
  }

  exec(sql: string): void {
    this.database.exec(sql)
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.prepared(sql).all(values) as Row[]
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.prepared(sql).run(values).changes
  }

  /** Runs a query for `document` and `checksum`, and gives the documents. */
  documents<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.all<{ document: unknown; checksum: unknown }>(sql, ...values).map(({ document, checksum }) => {
      if (typeof document === "string" && checksumOf(document) === checksum) return JSON.parse(document) as Row
      throw catalogDamaged(this.file, "a record does not match its checksum")
    })
  }

  /** Takes the write lock first, so that what `work` reads stays true until it commits. */
  transaction<A>(work: () => A): A {
    this.exec("BEGIN IMMEDIATE")
    try {
      const result = work()
      this.exec("COMMIT")
      return result
    } catch (error) {
      if (this.database.inTransaction) this.exec("ROLLBACK")
      throw error
    }
  }

  close(): void {
    this.statements.clear()
    this.database.close()
  }

  private prepared(sql: string): Database.Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql)
    this.statements.set(sql, statement)
    return statement
  }
}

/** The document and checksum columns of a row. */
export function sealed(row: object): [string, number] {
  const document = JSON.stringify(row)
  return [document, checksumOf(document)]
}

const holdsImages = (directory: string): boolean =>
  existsSync(directory) && readdirSync(directory).some((name) => /^[0-9a-f-]{36}\.img$/.test(name))

/** A catalog that is missing or empty beside volumes' files has been lost, and is not a new store's. */
function refuseIfLost(file: string, isStillBlank: () => boolean): void {
  const directory = dirname(file)
  if ((holdsImages(directory) || holdsImages(join(directory, "volumes"))) && isStillBlank()) {
    throw catalogDamaged(file, "it is missing or empty, though the store holds volumes")
  }
}

const HEADER_SQL = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) AS objects
  FROM pragma_application_id, pragma_user_version`

/** Refuses a database that is not a catalog of our format. One with nothing in it yet gives false. */
function isInitialised(sql: Sql): boolean {
  const [header] = sql.all<{ application_id: number; user_version: number; objects: number }>(HEADER_SQL)
  if (header?.application_id === 0 && header.user_version === 0 && header.objects === 0) return false
  if (header?.application_id !== APPLICATION_ID) throw catalogDamaged(sql.file, "another program wrote it")
  if (header.user_version > CATALOG_FORMAT) throw catalogTooNew(sql.file, header.user_version, CATALOG_FORMAT)
  if (header.user_version < CATALOG_FORMAT) throw catalogDamaged(sql.file, "it has no format version")
  return true
}

/** Refuses a catalog that a newer volguard has upgraded since this process opened it. */
export function requireSameFormat(sql: Sql): void {
  const [header] = sql.all<{ user_version: number }>("PRAGMA user_version")
  if (header?.user_version !== CATALOG_FORMAT) isInitialised(sql)
}

function syncDirectory(directory: string): void {
  const descriptor = openSync(directory, "r")
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

function initialise(sql: Sql): void {
  sql.exec("PRAGMA journal_mode = WAL")
  sql.transaction(() => {
    if (!isInitialised(sql)) sql.exec(schemaSql())
  })
  syncDirectory(dirname(sql.file))
  syncDirectory(dirname(dirname(sql.file)))
}

/** Opens a catalog. One that has yet to be made is made if `create` is set, and otherwise gives nothing. */
export function connect(file: string, create: boolean): Sql | undefined {
  if (!existsSync(file)) {
    refuseIfLost(file, () => !existsSync(file))
    if (!create) return undefined
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  }
  const sql = new Sql(file)
  try {
    const isMade = isInitialised(sql)
    if (!isMade) refuseIfLost(file, () => !isInitialised(sql))
    sql.exec("PRAGMA synchronous = FULL")
    if (!isMade && create) initialise(sql)
    if (isMade || create) return sql
  } catch (error) {
    sql.close()
    throw error
  }
  sql.close()
  return undefined
}

/** What a store that has never been written to reads as. */
export function emptyCatalog(): Sql {
  const sql = new Sql(":memory:")
  sql.exec(schemaSql())
  return sql
}

/** Looks at every page, so that damage in one part is not built upon by a write to another. */
export function checkPages(sql: Sql): void {
  const [result] = sql.all<{ quick_check: string }>("PRAGMA quick_check(1)")
  if (result?.quick_check !== "ok") throw catalogDamaged(sql.file, "SQLite's check of its pages fails")
}
