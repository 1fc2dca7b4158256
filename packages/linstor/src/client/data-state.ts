import type { DataState, Definition } from "@volguard/core"
import { readMarker } from "@volguard/core/internal"
import type { Resource, ResourceDefinition } from "../wire/index.js"
import { NOTE_NAMESPACE, type Dialect } from "./dialect.js"
import { hasFlag, isDiskful } from "./replicas.js"

/**
 * The properties that say a restore was sent, and that a clean answer to it was seen.
 *
 * When a satellite fails to restore a volume, LINSTOR forgets where the data was to come from. The satellite's next
 * try then makes an empty volume, which looks just like a restored one. So replicas alone prove nothing. The proof
 * stays, so that a slower runner's note cannot undo it. The keys hold the target's id, since a restore copies the
 * source's properties over the target's.
 */
export const restoreNotes = (definitionId: string): { sent: string; proven: string } => ({
  sent: `${NOTE_NAMESPACE}/restore-sent/${definitionId}`,
  proven: `${NOTE_NAMESPACE}/restore-proven/${definitionId}`
})

export function isUnproven({ props = {}, uuid = "" }: ResourceDefinition): boolean {
  const { sent, proven } = restoreNotes(uuid)
  return Object.hasOwn(props, sent) && !Object.hasOwn(props, proven)
}

/** The notes that a restore has copied from the source. */
export const inheritedNotes = ({ props = {}, uuid = "" }: ResourceDefinition): string[] =>
  Object.keys(props).filter((key) => key.startsWith(`${NOTE_NAMESPACE}/restore-`) && !key.endsWith(`/${uuid}`))

/** Set on each volume from the start of a restore until the controller answers it. */
const knowsItsSnapshot = ({ volumes = [] }: Resource): boolean =>
  volumes.some(({ props }) => props?.RestoreFromSnapshot !== undefined)

/** Set on a restored replica until its satellite has brought it up, with whatever bytes. */
const awaitsSatellite = (replica: Resource): boolean => hasFlag(replica, "RESTORE_FROM_SNAPSHOT")

export function dataStateOf(definition: ResourceDefinition, replicas: readonly Resource[]): DataState {
  if (hasFlag(definition, "FAILED")) return "failed"
  if (hasFlag(definition, "CLONING", "RESTORE_TARGET")) return "filling"
  const diskful = replicas.filter(isDiskful)
  if (diskful.length === 0) return "none"
  if (diskful.some((replica) => awaitsSatellite(replica) && knowsItsSnapshot(replica))) return "filling"
  if (isUnproven(definition)) {
    const areRestored = diskful.every((replica) => knowsItsSnapshot(replica) && !hasFlag(replica, "DELETE"))
    return areRestored ? "present" : "none"
  }
  return diskful.every(awaitsSatellite) ? "failed" : "present"
}

/**
 * Whether the replicas of a copy that awaits its fill came from somewhere else. The server does not know our marker,
 * so it lets anyone place the target, and those empty replicas must not pass for the copy.
 */
export function isPlacedByAnother(
  { server }: Dialect,
  definition: Definition,
  { props = {} }: ResourceDefinition
): boolean {
  if (definition.data !== "present" || server.kind === "blockstor") return false
  const marker = readMarker(definition)
  if (marker?.stage !== "started" || marker.operation === "create" || marker.hollow) return false
  if (server.kind === "volguard") return readMarker({ ...definition, properties: props })?.operation !== "restore"
  return !Object.values(restoreNotes(definition.id)).some((key) => Object.hasOwn(props, key))
}
