// A snapshot's own properties, and the stack that it was taken under, which no server shows.
import type { LayerStack, Properties, Snapshot } from "@volguard/core"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { NOTE_NAMESPACE, propertiesFromWire, propertiesToWire, type Dialect } from "./dialect.js"
import type { ListedSnapshot } from "./listings.js"
import { stackOf } from "./replicas.js"

const LAYERS_KEY = `${NOTE_NAMESPACE}/layers`

/**
 * blockstor stores one map per snapshot, which replaces the source's properties in a restore. It does keep
 * annotations, so a snapshot's own properties go there, as JSON.
 */
const ANNOTATION = "volguard.io/properties.v1"
const Annotation = Schema.parseJson(Schema.Record({ key: Schema.String, value: Schema.String }))

const isServers = (key: string): boolean => /^(SequenceNumber$|BackupShipping\/)/.test(key)

/** The fields of a request that give a new snapshot these notes. */
export function notesToWire(dialect: Dialect, properties: Properties, layers: LayerStack | undefined): object {
  const notes = { ...propertiesToWire(dialect, properties), ...(layers && { [LAYERS_KEY]: layers.join(",") }) }
  if (dialect.server.kind === "blockstor") return { annotations: { [ANNOTATION]: JSON.stringify(notes) } }
  return { snapshot_definition_props: notes }
}

export function notesOfSnapshot(dialect: Dialect, snapshot: ListedSnapshot): Pick<Snapshot, "properties" | "layers"> {
  const notes =
    dialect.server.kind === "blockstor"
      ? Option.getOrUndefined(Schema.decodeUnknownOption(Annotation)(snapshot.annotations?.[ANNOTATION]))
      : snapshot.snapshot_definition_props
  const layers = stackOf(notes?.[LAYERS_KEY]?.split(","))
  return { properties: propertiesFromWire(dialect, notes, (key) => !isServers(key)), ...(layers && { layers }) }
}
