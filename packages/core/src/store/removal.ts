import { writeMarker } from "../copy/complete.js"
import { hasUnreadableMarker, readMarker, type Marker } from "../copy/marker.js"
import type { RemovalBlockers } from "../copy/observation.js"
import { describeMarker } from "../copy/request.js"
import { hasUnreadableSnapshotMarker, isInternalSnapshot, readSnapshotMarker } from "../copy/snapshot-marker.js"
import { act, done, refuse, wait, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Definition, Snapshot, StoreCapabilities } from "./model.js"
import type { DeleteSnapshotRequest, DeleteVolumeRequest } from "./requests.js"
import { AT_WORK, quotedSnapshot, unreadableMarker } from "./status.js"
import { definitionRef, snapshotRef, type StoreStep } from "./writes.js"

const MAX_NAMED = 10

function listed(names: readonly string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : ""
  return names.slice(0, MAX_NAMED).join(", ") + more
}

const awaitRemoval = (subject: string) => wait("RemovalRunning", `The backend is removing ${subject}.`, AT_WORK)

/** Whether this is the internal snapshot of the clone that wrote `marker`. */
export const isSnapshotOf = (snapshot: Snapshot, marker: Marker): boolean =>
  readSnapshotMarker(snapshot)?.clone?.markerId === marker.id

/** Whether a clone's internal snapshot has to stay for as long as the clone does. */
export const isStillNeeded = (snapshot: Snapshot, capabilities: StoreCapabilities): boolean =>
  capabilities.copiesNeedSnapshot || (snapshot.dependents ?? []).length > 0

/** Removes a snapshot that the caller has the right to remove. */
export function decideSnapshotRemoval(snapshot: Snapshot, capabilities: StoreCapabilities): Decision<StoreStep> {
  const subject = `${isInternalSnapshot(snapshot) ? "the internal " : ""}snapshot ${quotedSnapshot(snapshot)}`
  const { dependents = [] } = snapshot
  if (snapshot.state === "deleting" && capabilities.finishesRemovals) return awaitRemoval(subject)
  if (dependents.length === 0) return act({ _tag: "DeleteSnapshot", ref: snapshotRef(snapshot) }, `Delete ${subject}`)
  const message = `Will not delete ${subject}: ${listed(dependents.map(quoted))} cannot do without it.`
  return refuse("HasDependents", message, "Delete those volumes first.", { details: { blockers: dependents } })
}

/** Refuses to take away what an unfinished copy has yet to read. */
function judgeNeeded(subject: string, unfinished: readonly Definition[], needs: (marker: Marker) => boolean) {
  for (const target of unfinished) {
    const marker = readMarker(target)
    if (target.deleting || marker?.stage !== "started" || !needs(marker)) continue
    return refuse(
      "NeededByCopy",
      `Will not delete ${subject}: the unfinished ${describeMarker(marker)} to ${quoted(target.name)} needs it.`,
      `Repeat that ${marker.operation} to finish it, or give it up with \`volguard volume delete ${target.name}\`.`,
      { canClear: true, details: { blockers: [target.name] } }
    )
  }
  return undefined
}

function judgeInUse({ name, replicas }: Definition): Refuse | undefined {
  const nodes = replicas.filter(({ inUse }) => inUse).map(({ node }) => node)
  if (nodes.length === 0) return undefined
  const message = `Will not delete volume ${quoted(name)}: it is in use on ${listed(nodes.map(quoted))}.`
  return refuse("VolumeInUse", message, "Stop what uses it and detach it.", { canClear: true, details: { nodes } })
}

function judgeSnapshots(name: string, snapshots: readonly Snapshot[]): Refuse | undefined {
  if (snapshots.length === 0) return undefined
  const dependents = snapshots.flatMap((snapshot) => snapshot.dependents ?? [])
  const needed = dependents.length > 0 ? `, which ${listed(dependents.map(quoted))} cannot do without` : ""
  return refuse(
    "HasSnapshots",
    `Will not delete volume ${quoted(name)}: it has the snapshots ${listed(snapshots.map((s) => quoted(s.name)))}${needed}.`,
    snapshots.some(isInternalSnapshot)
      ? "Delete those first. `volguard leftovers` says how to clear a clone's internal snapshot."
      : "Delete those first: nothing is ever deleted recursively.",
    { details: { blockers: [...snapshots.map((snapshot) => snapshot.name), ...dependents] } }
  )
}

/** Live reads for the removal of a definition. */
export interface RemovalObservation extends RemovalBlockers {
  readonly capabilities: StoreCapabilities
  /** The snapshot that its clone went through. */
  readonly internalSnapshot?: Snapshot
}

/** Removes a definition, and the internal snapshot of the clone that made it. */
export function decideRemoval(definition: Definition, observed: RemovalObservation): Decision<StoreStep> {
  const { capabilities, internalSnapshot: snapshot } = observed
  const subject = `volume ${quoted(definition.name)}`
  if (hasUnreadableMarker(definition)) return unreadableMarker(subject)
  if (definition.deleting && capabilities.finishesRemovals) return awaitRemoval(subject)
  const refusal =
    judgeInUse(definition) ??
    judgeNeeded(subject, observed.unfinished, ({ source }) => source?.id === definition.id) ??
    judgeSnapshots(definition.name, observed.snapshots)
  if (refusal) return refusal
  const marker = readMarker(definition)
  if (marker?.operation === "clone" && !definition.deleting) {
    // Recorded first, so that no runner takes the snapshot again once it is gone.
    if (marker.stage === "started" && !marker.hollow) {
      return writeMarker(definition, { ...marker, stage: "removing" }, `Record ${quoted(definition.name)} as given up`)
    }
    if (snapshot && isSnapshotOf(snapshot, marker) && !isStillNeeded(snapshot, capabilities)) {
      return decideSnapshotRemoval(snapshot, capabilities)
    }
  }
  return act({ _tag: "DeleteDefinition", ref: definitionRef(definition) }, `Delete ${subject}`)
}

const identityChanged = (subject: string, id: string, found: string): Refuse =>
  refuse(
    "IdentityChanged",
    `Will not delete ${subject}: its id is ${quoted(found)}, not ${quoted(id)}.`,
    "It was deleted and made again. Look at the new one before you delete it."
  )

/** What a delete has read. */
export interface DeletionObservation<T> {
  readonly found?: T
  /** What had the name when this run first looked. A later bearer of the name is never deleted. */
  readonly firstId?: string
}

export interface VolumeDeletionObservation extends DeletionObservation<Definition>, RemovalObservation {}

export interface SnapshotDeletionObservation
  extends DeletionObservation<Snapshot>, Pick<RemovalObservation, "capabilities" | "unfinished"> {
  /** Whatever has the name that an internal snapshot was taken for. */
  readonly clone?: Definition
}

export function decideVolumeDeletion(
  request: DeleteVolumeRequest,
  observed: VolumeDeletionObservation
): Decision<StoreStep> {
  const { found, firstId, internalSnapshot, capabilities } = observed
  const subject = `volume ${quoted(request.name)}`
  if (request.id !== undefined && firstId !== undefined && firstId !== request.id) {
    return identityChanged(subject, request.id, firstId)
  }
  if (found && found.id === firstId) return decideRemoval(found, observed)
  if (!found && internalSnapshot) return decideSnapshotRemoval(internalSnapshot, capabilities)
  return done("Deleted", `The ${subject} is gone.`)
}

export function decideSnapshotDeletion(
  request: DeleteSnapshotRequest,
  observed: SnapshotDeletionObservation
): Decision<StoreStep> {
  const { found, firstId, capabilities, clone } = observed
  const subject = `snapshot ${quotedSnapshot(request)}`
  if (request.id !== undefined && firstId !== undefined && firstId !== request.id) {
    return identityChanged(subject, request.id, firstId)
  }
  if (!found || found.id !== firstId) return done("Deleted", `The ${subject} is gone.`)
  if (hasUnreadableSnapshotMarker(found)) return unreadableMarker(subject)
  const cloneMarker = clone && readMarker(clone)
  const isHeld = clone && capabilities.copiesNeedSnapshot && (!cloneMarker || isSnapshotOf(found, cloneMarker))
  return (
    judgeNeeded(
      subject,
      observed.unfinished,
      (marker) => marker.source?.id === found.id || isSnapshotOf(found, marker)
    ) ?? decideSnapshotRemoval(isHeld ? { ...found, dependents: [clone.name] } : found, capabilities)
  )
}
