// The API has no conditional write. These reads, made just before a write, are what stands in for one.
import type { DefinitionRef, Group, Snapshot, SnapshotRef } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import type { Link } from "./dialect.js"
import { alreadyExists, conflict, notFound } from "./errors.js"
import { getGroup, getSnapshot, sightDefinition, type Sighting } from "./reads.js"

export const pinnedDefinition = (
  link: Link,
  { name, id, version }: DefinitionRef
): Effect.Effect<Sighting, PortError> =>
  Effect.gen(function* () {
    const sighting = yield* sightDefinition(link, name)
    if (sighting === undefined) return yield* notFound(`The volume ${quoted(name)} is gone.`)
    const { definition } = sighting
    if (definition.id !== id) return yield* conflict(`The volume ${quoted(name)} was deleted and made again.`)
    if (version !== undefined && definition.version !== version) {
      return yield* conflict(`The volume ${quoted(name)} has changed since it was read.`)
    }
    return sighting
  })

export const pinnedSnapshot = (link: Link, { source, name, id }: SnapshotRef): Effect.Effect<Snapshot, PortError> =>
  Effect.gen(function* () {
    const snapshot = yield* getSnapshot(link, source, name)
    const subject = `The snapshot ${quoted(`${source}@${name}`)}`
    if (snapshot === undefined) return yield* notFound(`${subject} is gone.`)
    return snapshot.id === id ? snapshot : yield* conflict(`${subject} was deleted and made again.`)
  })

export const existingGroup = (link: Link, name: string): Effect.Effect<Group, PortError> =>
  Effect.flatMap(getGroup(link, name), (group) =>
    group ? Effect.succeed(group) : notFound(`The group ${quoted(name)} is gone.`)
  )

/**
 * Creates something, and lets a fresh read say what a failure meant. Servers disagree on the code for "exists", give
 * it for other causes too, and may report a lost race as a fault of their own.
 */
export const creating = (
  subject: string,
  write: Effect.Effect<unknown, PortError>,
  read: Effect.Effect<unknown, PortError>
): Effect.Effect<void, PortError> =>
  Effect.catchAll(Effect.asVoid(write), (error) =>
    Effect.gen(function* () {
      if (error.reason !== "AlreadyExists" && error.code !== "ControllerFailed") return yield* error
      if ((yield* read) !== undefined) return yield* alreadyExists(`${subject} exists. ${error.message}`)
      if (error.reason !== "AlreadyExists") return yield* error
      const message = `${subject} is said to exist, and cannot be read. ${error.message}`
      return yield* new PortError({ reason: "Unavailable", code: "ControllerBusy", message, status: error.status })
    })
  )
