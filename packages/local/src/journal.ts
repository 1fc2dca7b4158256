import { randomUUID } from "node:crypto"
import type { JournalRecord, Json } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { Journal } from "@volguard/runtime"
import type { Catalog } from "./catalog/catalog.js"
import { sealed, type Sql } from "./catalog/connection.js"
import { alreadyExists, conflict, notFound } from "./catalog/tables.js"

const SELECT = "SELECT document, checksum FROM journal WHERE"

/** Four hexadecimal digits for each code unit: any text survives SQLite, and sorts as it does in JavaScript. */
const encodeKey = (key: string): string => Buffer.from(key, "utf16le").swap16().toString("hex")

const find = (sql: Sql, key: string): JournalRecord | undefined =>
  sql.documents<JournalRecord>(`${SELECT} key = ?`, encodeKey(key))[0]

function save(sql: Sql, key: string, value: Json): JournalRecord {
  const record = { key, value, version: randomUUID() }
  sql.run("INSERT OR REPLACE INTO journal VALUES (?, ?, ?)", encodeKey(key), ...sealed(record))
  return record
}

function requireVersion(sql: Sql, key: string, version: string): void {
  const found = find(sql, key)
  if (found === undefined) throw notFound(`record ${quoted(key)}`)
  if (found.version !== version) throw conflict(`The record ${quoted(key)} has changed since it was read.`)
}

/** The journal port on the catalog. Every write is on disk when it returns. */
export const catalogJournal = (catalog: Catalog): Journal => ({
  get: (key) => catalog.read((sql) => find(sql, key)),
  list: (prefix) =>
    catalog.read((sql) =>
      sql.documents<JournalRecord>(
        `${SELECT} key >= ? AND key < ? ORDER BY key`,
        encodeKey(prefix),
        `${encodeKey(prefix)}g`
      )
    ),
  create: (key, value) =>
    catalog.write((sql) => {
      if (find(sql, key)) throw alreadyExists(`record ${quoted(key)}`)
      return save(sql, key, value)
    }),
  replace: (key, version, value) =>
    catalog.write((sql) => {
      requireVersion(sql, key, version)
      return save(sql, key, value)
    }),
  remove: (key, version) =>
    catalog.writeToFree((sql) => {
      requireVersion(sql, key, version)
      sql.run("DELETE FROM journal WHERE key = ?", encodeKey(key))
    })
})
