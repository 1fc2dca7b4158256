import { sealed, type Sql } from "../catalog/connection.js"

/** The kinds of document in the `settings` table. */
export type Scope = "controller" | "key-values"

/** A value is a JSON pair: the document's text, and its checksum. */
const SELECT = "SELECT json_extract(value, '$[0]') AS document, json_extract(value, '$[1]') AS checksum FROM settings"

export const findSetting = <Document>(sql: Sql, scope: Scope, key: string): Document | undefined =>
  sql.documents<Document>(`${SELECT} WHERE scope = ? AND key = ?`, scope, key)[0]

export const selectSettings = <Document>(sql: Sql, scope: Scope): Document[] =>
  sql.documents<Document>(`${SELECT} WHERE scope = ? ORDER BY key`, scope)

export const saveSetting = (sql: Sql, scope: Scope, key: string, document: object): void =>
  void sql.run("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", scope, key, JSON.stringify(sealed(document)))

export const dropSetting = (sql: Sql, scope: Scope, key: string): void =>
  void sql.run("DELETE FROM settings WHERE scope = ? AND key = ?", scope, key)
