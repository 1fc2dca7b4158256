import type { DeviceRecord, Json } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { DEVICE_RECORD_FORMAT, StoredDeviceRecord } from "@volguard/core/schema"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Journal } from "../journal/port.js"
import { PortError } from "../ports/port-error.js"
import { deviceRefusal } from "./errors.js"

const PREFIX = "device/"

/** One device's record, and the means to change it. Every change is a compare-and-set. */
export interface Entry {
  readonly record: DeviceRecord
  save(record: DeviceRecord): Effect.Effect<void, PortError>
  update(change: Partial<DeviceRecord>): Effect.Effect<void, PortError>
  drop(): Effect.Effect<void, PortError>
}

/** The device records of one journal. */
export interface Ledger {
  find(id: string): Effect.Effect<Entry | undefined, PortError>
  /** Fails with `NotFound` if there is no such record. */
  get(id: string): Effect.Effect<Entry, PortError>
  /** Fails unless the device is made or copied to the end and still has its own bytes. */
  getReady(id: string, copyingTo?: string): Effect.Effect<Entry, PortError>
  add(record: DeviceRecord): Effect.Effect<Entry, PortError>
  ids(): Effect.Effect<readonly string[], PortError>
}

const encode = (record: DeviceRecord): Json =>
  JSON.parse(
    JSON.stringify({ ...record, format: DEVICE_RECORD_FORMAT }, (_, value: unknown) =>
      typeof value === "bigint" ? String(value) : value
    )
  ) as Json

function entryOf(journal: Journal, first: DeviceRecord, firstVersion: string): Entry {
  const key = PREFIX + first.id
  let record = first
  let version = firstVersion
  const save = (next: DeviceRecord): Effect.Effect<void, PortError> =>
    Effect.map(journal.replace(key, version, encode(next)), (saved) => {
      record = next
      version = saved.version
    })
  return {
    get record() {
      return record
    },
    save,
    update: (change) => Effect.suspend(() => save({ ...record, ...change })),
    drop: () => Effect.suspend(() => journal.remove(key, version))
  }
}

const unreadable = (id: string): PortError =>
  deviceRefusal({
    code: "UnreadableDeviceRecord",
    message: `The record of device ${quoted(id)} is not one of format ${DEVICE_RECORD_FORMAT}.`,
    remedy: "If a newer volguard wrote it, upgrade. Otherwise put the catalog back from a backup."
  })

export function openLedger(journal: Journal): Ledger {
  const decode = Schema.decodeUnknownOption(StoredDeviceRecord)
  const find: Ledger["find"] = (id) =>
    Effect.flatMap(journal.get(PREFIX + id), (found) => {
      if (found === undefined) return Effect.succeed(undefined)
      const record = Option.getOrUndefined(decode(found.value))
      return record?.id === id ? Effect.succeed(entryOf(journal, record, found.version)) : unreadable(id)
    })
  const get: Ledger["get"] = (id) =>
    Effect.flatMap(find(id), (entry) =>
      entry
        ? Effect.succeed(entry)
        : new PortError({ reason: "NotFound", message: `There is no device ${quoted(id)}.` })
    )
  return {
    find,
    get,
    getReady: (id, copyingTo) =>
      Effect.filterOrFail(
        get(id),
        ({ record }) => record.phase === "ready" && (record.handedTo === undefined || record.handedTo === copyingTo),
        ({ record }) =>
          deviceRefusal({
            code: "DeviceNotReady",
            message: `Device ${id} ${record.handedTo ? `gave its bytes to ${record.handedTo}` : "is unfinished"}.`,
            remedy: "Repeat the request that it belongs to, so that it finishes."
          })
      ),
    add: (record) =>
      Effect.map(journal.create(PREFIX + record.id, encode(record)), ({ version }) =>
        entryOf(journal, record, version)
      ),
    ids: () => Effect.map(journal.list(PREFIX), (all) => all.map(({ key }) => key.slice(PREFIX.length)))
  }
}
