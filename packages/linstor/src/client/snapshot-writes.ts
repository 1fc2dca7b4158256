import type { DefinitionRef, Properties, SnapshotRef } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { route } from "./api.js"
import { checkKeys, type Link } from "./dialect.js"
import { alreadyExists, conflict } from "./errors.js"
import { newName } from "./obstacles.js"
import { pinnedDefinition, pinnedSnapshot } from "./preconditions.js"
import { getSnapshot } from "./reads.js"
import { notesToWire } from "./snapshot-notes.js"

const READY_POLL_MS = 250
const MAX_READY_POLLS = 2400

export const createSnapshot = (
  link: Link,
  ref: DefinitionRef,
  name: string,
  properties: Properties
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const subject = `The snapshot ${quoted(`${ref.name}@${name}`)}`
    const read = getSnapshot(link, ref.name, name)
    yield* checkKeys(properties)
    const spelled = yield* newName(link, name)
    if ((yield* read) !== undefined) return yield* alreadyExists(`${subject} exists.`)
    const { definition } = yield* pinnedDefinition(link, ref)
    const body = { name: spelled, ...notesToWire(link, properties, definition.layers) }
    yield* link.api.write("POST", route`resource-definitions/${definition.name}/snapshots`, body)
    if (link.capabilities.copyOrder !== "fillCreatesTarget") return

    for (let poll = 0; poll < MAX_READY_POLLS; poll++) {
      const snapshot = yield* read
      // blockstor answers a lost race for the name with success.
      if (snapshot && Object.entries(properties).some(([key, value]) => snapshot.properties[key] !== value)) {
        return yield* alreadyExists(`${subject} was taken by someone else meanwhile.`)
      }
      if (snapshot?.state !== "pending") return
      yield* Effect.sleep(READY_POLL_MS)
    }
    const remedy = "Check the satellites, then repeat the request."
    return yield* new PortError({
      reason: "Failed",
      code: "ControllerBusy",
      message: `${subject} stays pending.`,
      remedy
    })
  })

export const deleteSnapshot = (link: Link, ref: SnapshotRef): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const { source, name, dependents = [] } = yield* pinnedSnapshot(link, ref)
    if (dependents.length > 0) {
      return yield* conflict(`The snapshot ${quoted(`${source}@${name}`)} is needed by ${dependents.join(", ")}.`)
    }
    yield* link.api.write("DELETE", route`resource-definitions/${source}/snapshots/${name}`)
  })
