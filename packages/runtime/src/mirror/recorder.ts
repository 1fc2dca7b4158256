import { randomUUID } from "node:crypto"
import { kinds, type Manifest } from "@volguard/core"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import { makeWorkQueue } from "../controller/work-queue.js"

/** Something that happened to a class. */
export interface Note {
  readonly name: string
  readonly uid: string | undefined
  readonly type: "Normal" | "Warning"
  readonly reason: string
  readonly message: string
}

/** Writes Events beside the real work. One that fails, or finds too many waiting, is dropped. */
export interface Recorder {
  record(note: Note): void
  readonly run: Effect.Effect<never>
}

const MAX_WAITING = 1000
const MAX_MESSAGE_LENGTH = 1024

function eventOf(id: string, { name, uid, type, reason, message }: Note, now: number): Manifest {
  const time = new Date(now).toISOString().replace(/\.\d+Z$/, "Z")
  return {
    // The server takes Events about objects of no namespace only in `default`.
    metadata: { name: `volguard-mirror.${id}`, namespace: "default" },
    involvedObject: { apiVersion: kinds.StorageClass.apiVersion, kind: kinds.StorageClass.kind, name, uid },
    type,
    reason,
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component: "volguard-mirror" },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1
  }
}

export function makeRecorder(cluster: Cluster): Recorder {
  const waiting = new Map<string, Note>()
  const queue = makeWorkQueue()
  const send = (id: string): Effect.Effect<undefined> =>
    Effect.gen(function* () {
      const note = waiting.get(id)
      waiting.delete(id)
      if (note) yield* Effect.ignore(cluster.create(kinds.Event, eventOf(id, note, yield* Clock.currentTimeMillis)))
      return undefined
    })
  return {
    record(note) {
      if (waiting.size >= MAX_WAITING) return
      const id = randomUUID()
      waiting.set(id, note)
      queue.add(id)
    },
    run: queue.run(send, 1)
  }
}
