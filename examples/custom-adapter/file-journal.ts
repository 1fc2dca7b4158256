// A journal of your own, with no Effect: one JSON file, for a tool that runs as a single process.
import { randomUUID } from "node:crypto"
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { fromPromises, PortError, type Journal } from "volguard"
import type { JournalRecord, Json } from "volguard/core"

export function fileJournal(file: string): Journal {
  // Synchronous I/O makes each method atomic within the process.
  const load = (): JournalRecord[] =>
    existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as JournalRecord[]) : []

  /** Puts `next` in the place of the record at `version`. With no version, the key must be free. */
  function swap(key: string, version: string | undefined, next: JournalRecord[]): void {
    const records = load()
    const current = records.find((record) => record.key === key)
    if (current?.version !== version) {
      const reason = version === undefined ? "AlreadyExists" : current ? "Conflict" : "NotFound"
      throw new PortError({ reason, message: `The record ${JSON.stringify(key)} is not as expected.` })
    }
    writeFileSync(`${file}.new`, JSON.stringify([...records.filter((record) => record !== current), ...next]), {
      flush: true
    })
    renameSync(`${file}.new`, file)
  }

  function put(key: string, version: string | undefined, value: Json): JournalRecord {
    const record = { key, value, version: randomUUID() }
    swap(key, version, [record])
    return record
  }

  return fromPromises<Journal>({
    get: async (key) => load().find((record) => record.key === key),
    list: async (prefix) =>
      load()
        .filter(({ key }) => key.startsWith(prefix))
        .sort((a, b) => (a.key < b.key ? -1 : 1)),
    create: async (key, value) => put(key, undefined, value),
    replace: async (key, version, value) => put(key, version, value),
    remove: async (key, version) => swap(key, version, [])
  })
}
