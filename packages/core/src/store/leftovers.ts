import { readMarker } from "../copy/marker.js"
import { describeMarker } from "../copy/request.js"
import { readSnapshotMarker } from "../copy/snapshot-marker.js"
import { foldName } from "../names/name.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Leftover } from "../outcome/leftover.js"
import type { Definition, Snapshot } from "./model.js"
import { isSnapshotOf } from "./removal.js"
import { quotedSnapshot, volumeStatus } from "./status.js"

const since = (epochMs: number | undefined) => (epochMs === undefined ? {} : { since: new Date(epochMs).toISOString() })

/** What an interrupted operation has left of a definition, if anything. */
export function volumeLeftover(definition: Definition): Leftover | undefined {
  const name = `volume/${definition.name}`
  const subject = `Volume ${quoted(definition.name)}`
  const marker = readMarker(definition)
  if (volumeStatus(definition) === "deleting") {
    const remedy = `Finish its removal with \`volguard cleanup ${name}\`.`
    return { name, operation: "delete", message: `${subject} is partly removed.`, remedy }
  }
  if (marker === undefined || marker.stage === "finished") return undefined
  const progress = marker.stage === "copied" ? "holds all the data" : "does not hold the data yet"
  return {
    name,
    operation: marker.operation,
    message: `${subject} is an unfinished ${describeMarker(marker)}, and ${progress}.`,
    remedy: `Repeat the request to finish it, or delete it with \`volguard cleanup ${name}\`.`,
    ...since(marker.startedAt)
  }
}

/** What an operation has left of a snapshot. `clone` is whatever has the name that an internal one was taken for. */
export function snapshotLeftover(snapshot: Snapshot, clone: Definition | undefined): Leftover | undefined {
  const name = `snapshot/${snapshot.source}@${snapshot.name}`
  const base = { name, remedy: `Delete it with \`volguard cleanup ${name}\`.`, ...since(snapshot.createdAt) }
  const subject = `Snapshot ${quotedSnapshot(snapshot)}`
  const marker = readSnapshotMarker(snapshot)
  if (marker?.clone === undefined) {
    if (snapshot.state === "deleting") return { ...base, operation: "delete", message: `${subject} is partly removed.` }
    if (marker === undefined || snapshot.state !== "failed") return undefined
    return { ...base, operation: "snapshot", message: `${subject} failed, or was interrupted.` }
  }
  const target = quoted(marker.clone.target)
  const cloneMarker = clone && readMarker(clone)
  if (clone === undefined || (cloneMarker && !isSnapshotOf(snapshot, cloneMarker))) {
    return {
      ...base,
      operation: "clone",
      message: `${subject} was taken for a clone to ${target}, which is not there.`
    }
  }
  // An unfinished clone is listed itself, and takes its snapshot with it.
  if (volumeLeftover(clone)) return undefined
  const remedy = `It goes when ${target} is deleted. If the backend can do without it, run \`volguard cleanup ${name}\`.`
  return { ...base, operation: "clone", message: `${subject} is kept for the clone ${target}.`, remedy }
}

export function storeLeftovers(definitions: readonly Definition[], snapshots: readonly Snapshot[]): Leftover[] {
  const byName = new Map(definitions.map((definition) => [foldName(definition.name), definition]))
  const cloneOf = (snapshot: Snapshot) => byName.get(foldName(readSnapshotMarker(snapshot)?.clone?.target ?? ""))
  return [
    ...definitions.map(volumeLeftover),
    ...snapshots.map((snapshot) => snapshotLeftover(snapshot, cloneOf(snapshot)))
  ].filter((leftover) => leftover !== undefined)
}
