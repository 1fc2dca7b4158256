import { createHash } from "node:crypto"
import {
  kinds,
  type JournalRecord,
  type Json,
  type KubeObject,
  type ObjectRef,
  type Preconditions
} from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import { PortError } from "../ports/port-error.js"
import type { Journal } from "./port.js"

const FORMAT_LABEL = "volguard/journal"
const FORMAT = "1"

function entryOf({ metadata, data }: KubeObject): Pick<JournalRecord, "key" | "value"> | undefined {
  const { key, value } = (data ?? {}) as Readonly<Record<string, unknown>>
  if (metadata.labels?.[FORMAT_LABEL] !== FORMAT || typeof key !== "string" || typeof value !== "string")
    return undefined
  try {
    return { key, value: JSON.parse(value) as Json }
  } catch {
    return undefined
  }
}

/** Readable, and unique through the hash: keys may hold what object names may not. */
function configMapName(key: string): string {
  const readable = key.toLowerCase().match(/[a-z0-9]+/g) ?? []
  const hash = createHash("sha256").update(key).digest("hex").slice(0, 20)
  return `${["volguard", ...readable].join("-").slice(0, 40)}-${hash}`
}

/** An object that was asked for by its key's name need only hold that key. */
function toRecord(object: KubeObject, key?: string): Effect.Effect<JournalRecord, PortError> {
  const { name, uid, resourceVersion } = object.metadata
  const entry = entryOf(object)
  if (entry === undefined || (key === undefined ? configMapName(entry.key) !== name : entry.key !== key)) {
    return new PortError({
      reason: "Refused",
      code: "UnreadableRecord",
      message: `ConfigMap ${quoted(name)} is not a journal record of format ${FORMAT}.`,
      remedy: "If a newer volguard wrote it, upgrade. If it was edited, put back what it held."
    })
  }
  return Effect.succeed({ ...entry, version: `${uid}/${resourceVersion}` })
}

/** A version that this journal never gave must not become a write with no condition, as "" or "0" would. */
function preconditionsOf(key: string, version: string): Effect.Effect<Preconditions, PortError> {
  const [, uid, resourceVersion] = /^([^/]+)\/([1-9]\d*)$/.exec(version) ?? []
  return uid && resourceVersion
    ? Effect.succeed({ uid, resourceVersion })
    : new PortError({ reason: "Conflict", message: `The record ${quoted(key)} is not at version ${quoted(version)}.` })
}

/** A journal that keeps each record in a ConfigMap of `namespace`, labelled `volguard/journal`. */
export function configMapJournal(cluster: Cluster, namespace: string): Journal {
  const kind = kinds.ConfigMap
  const refOf = (key: string): ObjectRef => ({ kind, namespace, name: configMapName(key) })
  return {
    get: (key) =>
      Effect.flatMap(cluster.get(refOf(key)), (found) => (found ? toRecord(found, key) : Effect.succeed(found))),
    list: (prefix) =>
      cluster.list({ kind, namespace, labelSelector: FORMAT_LABEL }).pipe(
        Effect.flatMap(({ items }) => Effect.forEach(items, (item) => toRecord(item))),
        Effect.map((all) => all.filter(({ key }) => key.startsWith(prefix)).sort((a, b) => (a.key < b.key ? -1 : 1)))
      ),
    create: (key, value) =>
      Effect.flatMap(
        cluster.create(kind, {
          apiVersion: kind.apiVersion,
          kind: kind.kind,
          metadata: { name: configMapName(key), namespace, labels: { [FORMAT_LABEL]: FORMAT } },
          data: { key, value: JSON.stringify(value) }
        }),
        (created) => toRecord(created, key)
      ),
    replace: (key, version, value) =>
      preconditionsOf(key, version).pipe(
        Effect.flatMap((onlyIf) => cluster.patch(refOf(key), { data: { value: JSON.stringify(value) } }, onlyIf)),
        Effect.flatMap((patched) => toRecord(patched, key))
      ),
    remove: (key, version) =>
      Effect.flatMap(preconditionsOf(key, version), (onlyIf) => cluster.delete(refOf(key), onlyIf))
  }
}
