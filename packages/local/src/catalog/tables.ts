import type { DefinitionRef, Group, SnapshotRef } from "@volguard/core"
import { foldName, quoted, UNFINISHED_KEY } from "@volguard/core/internal"
import { PortError, type DefinitionQuery, type SnapshotQuery, type StorePage } from "@volguard/runtime"
import { sealed, type Sql } from "./connection.js"
import type { DefinitionRow, SnapshotRow } from "./rows.js"

export const notFound = (subject: string): PortError =>
  new PortError({ reason: "NotFound", message: `There is no ${subject}.` })
export const conflict = (message: string): PortError => new PortError({ reason: "Conflict", message })
export const alreadyExists = (subject: string): PortError =>
  new PortError({ reason: "AlreadyExists", message: `There is already a ${subject}.` })

const SELECT = "SELECT document, checksum FROM"
const bounds = ({ limit = -1, offset = 0 }: StorePage): number[] => [limit, offset]

export const findDefinition = (sql: Sql, name: string): DefinitionRow | undefined =>
  sql.documents<DefinitionRow>(`${SELECT} definitions WHERE key = ?`, foldName(name))[0]

export function selectDefinitions(sql: Sql, query: DefinitionQuery): DefinitionRow[] {
  const { withProperty, group } = query
  const conditions: [clause: string, ...values: string[]][] = [["1"]]
  if (group !== undefined) conditions.push(["group_key = ?", foldName(group)])
  if (withProperty === UNFINISHED_KEY) conditions.push(["unfinished"])
  else if (withProperty !== undefined) {
    conditions.push(["EXISTS (SELECT 1 FROM json_each(document, '$.properties') p WHERE p.key = ?)", withProperty])
  }
  return sql.documents(
    `${SELECT} definitions WHERE ${conditions.map(([clause]) => clause).join(" AND ")} ORDER BY key LIMIT ? OFFSET ?`,
    ...conditions.flatMap(([, ...values]) => values),
    ...bounds(query)
  )
}

/** The row that a ref means, or else `NotFound` or `Conflict`. */
export function pinnedDefinition(sql: Sql, { name, id, version }: DefinitionRef): DefinitionRow {
  const row = findDefinition(sql, name)
  if (row === undefined) throw notFound(`volume ${quoted(name)}`)
  if (row.id === id && (version === undefined || version === String(row.version))) return row
  throw conflict(`Volume ${quoted(name)} has changed since it was read.`)
}

/** As {@link pinnedDefinition}, for a write that makes no sense once removal has begun. */
export function livingDefinition(sql: Sql, ref: DefinitionRef): DefinitionRow {
  const row = pinnedDefinition(sql, ref)
  if (row.deleting) throw conflict(`Volume ${quoted(ref.name)} is being deleted.`)
  return row
}

/** Writes a row at its next version, and gives it back. */
export function saveDefinition(sql: Sql, row: DefinitionRow): DefinitionRow {
  const next = { ...row, version: row.version + 1 }
  const unfinished = Number(Object.hasOwn(row.properties, UNFINISHED_KEY))
  const keys = [foldName(row.name), foldName(row.group)]
  sql.run("INSERT OR REPLACE INTO definitions VALUES (?, ?, ?, ?, ?)", ...keys, unfinished, ...sealed(next))
  return next
}

export const dropDefinition = (sql: Sql, { name }: DefinitionRow): void =>
  void sql.run("DELETE FROM definitions WHERE key = ?", foldName(name))

export const findSnapshot = (sql: Sql, source: string, name: string): SnapshotRow | undefined =>
  sql.documents<SnapshotRow>(
    `${SELECT} snapshots WHERE source_key = ? AND key = ?`,
    foldName(source),
    foldName(name)
  )[0]

export const selectSnapshots = (sql: Sql, { source, ...page }: SnapshotQuery): SnapshotRow[] =>
  source === undefined
    ? sql.documents(`${SELECT} snapshots ORDER BY source_key, key LIMIT ? OFFSET ?`, ...bounds(page))
    : sql.documents(
        `${SELECT} snapshots WHERE source_key = ? ORDER BY key LIMIT ? OFFSET ?`,
        foldName(source),
        ...bounds(page)
      )

export function pinnedSnapshot(sql: Sql, { source, name, id }: SnapshotRef): SnapshotRow {
  const row = findSnapshot(sql, source, name)
  if (row === undefined) throw notFound(`snapshot ${quoted(`${source}@${name}`)}`)
  if (row.id !== id) throw conflict(`Snapshot ${quoted(`${source}@${name}`)} was deleted and taken again.`)
  return row
}

export function saveSnapshot(sql: Sql, row: SnapshotRow): SnapshotRow {
  sql.run(
    "INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)",
    foldName(row.source),
    foldName(row.name),
    ...sealed(row)
  )
  return row
}

export const dropSnapshot = (sql: Sql, { source, name }: SnapshotRow): void =>
  void sql.run("DELETE FROM snapshots WHERE source_key = ? AND key = ?", foldName(source), foldName(name))

export const findGroup = (sql: Sql, name: string): Group | undefined =>
  sql.documents<Group>(`${SELECT} groups WHERE key = ?`, foldName(name))[0]

export function requireGroup(sql: Sql, name: string): Group {
  const group = findGroup(sql, name)
  if (group === undefined) throw notFound(`group ${quoted(name)}`)
  return group
}

export const selectGroups = (sql: Sql, page: StorePage): Group[] =>
  sql.documents(`${SELECT} groups ORDER BY key LIMIT ? OFFSET ?`, ...bounds(page))

export const saveGroup = (sql: Sql, group: Group): void =>
  void sql.run("INSERT OR REPLACE INTO groups VALUES (?, ?, ?)", foldName(group.name), ...sealed(group))

export const dropGroup = (sql: Sql, { name }: Group): void =>
  void sql.run("DELETE FROM groups WHERE key = ?", foldName(name))
