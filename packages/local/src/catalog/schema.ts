import { DEFAULT_GROUP, foldName } from "@volguard/core/internal"
import { checksumOf } from "./rows.js"

/** "VOLG", in SQLite's `application_id`. */
export const APPLICATION_ID = 0x564f4c47

/** In SQLite's `user_version`. */
export const CATALOG_FORMAT = 1

/** Keys are folded names. Each document is JSON, with a checksum, since SQLite cannot see damage inside a value. */
export function schemaSql(): string {
  const group = JSON.stringify({ name: DEFAULT_GROUP, id: "00000000-0000-4000-8000-000000000000", properties: {} })
  return `
    CREATE TABLE groups (key TEXT PRIMARY KEY, document TEXT NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE definitions (
      key TEXT PRIMARY KEY, group_key TEXT NOT NULL, unfinished INTEGER NOT NULL,
      document TEXT NOT NULL, checksum INTEGER NOT NULL
    );
    CREATE INDEX definitions_by_group ON definitions (group_key, key);
    CREATE INDEX definitions_unfinished ON definitions (key) WHERE unfinished;
    CREATE TABLE snapshots (
      source_key TEXT NOT NULL, key TEXT NOT NULL, document TEXT NOT NULL, checksum INTEGER NOT NULL,
      PRIMARY KEY (source_key, key)
    );
    CREATE TABLE journal (key TEXT PRIMARY KEY, document TEXT NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE settings (scope TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (scope, key));
    INSERT INTO groups VALUES ('${foldName(DEFAULT_GROUP)}', '${group}', ${checksumOf(group)});
    PRAGMA application_id = ${APPLICATION_ID};
    PRAGMA user_version = ${CATALOG_FORMAT};
  `
}
