import { sameName, type DefinitionRef, type Fill, type Snapshot } from "@volguard/core"
import { definitionRef, quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import { codeOf, RetCode, type Envelope, type ResourceDefinitionModify, type SnapshotRestore } from "../wire/index.js"
import { route } from "./api.js"
import { isUnproven, restoreNotes } from "./data-state.js"
import { placeReplicas } from "./definition-writes.js"
import type { Link } from "./dialect.js"
import { conflict } from "./errors.js"
import { newName, refusal, unsupported } from "./obstacles.js"
import { pinnedDefinition, pinnedSnapshot } from "./preconditions.js"
import type { Sighting } from "./reads.js"
import { isDiskful } from "./replicas.js"

/** How long another runner, whose restore has just been answered, gets to record that. */
const PROOF_GRACE_MS = 2000

const restore = (link: Link, { source, name }: Snapshot, body: SnapshotRestore): Effect.Effect<Envelope, PortError> =>
  Effect.mapError(
    link.api.write("POST", route`resource-definitions/${source}/snapshot-restore-resource/${name}`, body),
    (error) => (error.reason === "AlreadyExists" ? conflict(error.message) : error)
  )

const fillableTarget = (link: Link, ref: DefinitionRef): Effect.Effect<Sighting, PortError> =>
  Effect.filterOrFail(
    pinnedDefinition(link, ref),
    ({ definition }) => definition.data === "none" && !definition.replicas.some(({ inUse }) => inUse),
    () => conflict(`The volume ${quoted(ref.name)} holds data, is being filled or is in use.`)
  )

/** Removes the replicas of a restore of ours that nobody saw succeed. They may be empty, and look no different. */
const discardUnproven = (link: Link, ref: DefinitionRef, seen: Sighting): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    yield* Effect.sleep(PROOF_GRACE_MS)
    const { definition, replicas } = yield* fillableTarget(link, { ...ref, version: seen.definition.version })
    if (!replicas.every(({ uuid }) => seen.replicas.some((earlier) => earlier.uuid === uuid))) {
      return yield* conflict(`Another runner has restored ${quoted(ref.name)} again.`)
    }
    // DRBD lets go of its last disk only once no diskless replica is left.
    for (const { node_name } of replicas.toSorted((a, b) => Number(isDiskful(a)) - Number(isDiskful(b)))) {
      yield* link.api.write("DELETE", route`resource-definitions/${definition.name}/resources/${node_name}`)
    }
  })

/** Restores on LINSTOR, between the two {@link restoreNotes}. */
const provenRestore = (link: Link, target: Sighting, send: Effect.Effect<Envelope, PortError>) =>
  Effect.gen(function* () {
    const { name, id } = target.definition
    const edit = (body: ResourceDefinitionModify) => link.api.write("PUT", route`resource-definitions/${name}`, body)
    const { sent, proven } = restoreNotes(id)
    // A proof can outlive its replicas. One that was not there when the target was read is a faster runner's, and stays.
    const outdated = target.wire.props?.[proven] === undefined ? [] : [proven]
    if (!isUnproven(target.wire)) yield* edit({ override_props: { [sent]: "1" }, delete_props: outdated })
    const envelope = yield* send
    if (envelope.some(({ ret_code }) => codeOf(ret_code) === RetCode.NotConnected)) {
      const message = `A satellite was offline during the restore of ${quoted(name)}, which is done again.`
      return yield* new PortError({ reason: "Unavailable", code: "ControllerBusy", message })
    }
    yield* edit({ override_props: { [proven]: "1" }, delete_props: [sent] })
  })

/**
 * blockstor's restore is several writes, and stops between them when its client hangs up. It cannot be sent again,
 * but a replica of a definition that has the server's marker is filled from the snapshot that the marker names.
 */
function finishHalfMade(link: Link, { definition }: Sighting, snapshot: Snapshot, nodes: readonly string[]) {
  const { name, origin } = definition
  if (!origin || !sameName(origin.source, snapshot.source) || !sameName(origin.name, snapshot.name)) {
    return refusal(unsupported(`blockstor cannot restore into ${quoted(name)}, which exists.`, "Delete it first."))
  }
  return placeReplicas(link, definitionRef(definition), { count: Math.max(nodes.length, 1), nodes })
}

/** A definition and its replicas are two reads. Only if it is still unchanged did no restore fall between them. */
const placedByAnother = (link: Link, { definition }: Sighting): Effect.Effect<never, PortError> =>
  Effect.zipRight(
    pinnedDefinition(link, definitionRef(definition)),
    refusal({
      code: "TargetPlacedByAnother",
      message: `Someone else has placed ${quoted(definition.name)}, so it does not hold the copy's data.`,
      remedy: `If nothing on it is needed, run \`volguard volume delete ${definition.name}\` and repeat the request.`
    })
  )

export const fillVolumes = (
  link: Link,
  { snapshot: snapshotRef, target, nodes }: Fill
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const snapshot = yield* pinnedSnapshot(link, snapshotRef)
    const subject = `The snapshot ${quoted(`${snapshot.source}@${snapshot.name}`)}`
    if (snapshot.state !== "ready") return yield* conflict(`${subject} is ${snapshot.state}.`)
    const spelled = nodes.map((node) => snapshot.nodes.find((holder) => sameName(holder, node)) ?? node)
    const restoreTo = (to_resource: string) => restore(link, snapshot, { to_resource, nodes: spelled })

    if (!("id" in target)) return void (yield* restoreTo(yield* newName(link, target.name)))
    const seen = yield* fillableTarget(link, target)
    if (link.server.kind === "blockstor") return yield* finishHalfMade(link, seen, snapshot, spelled)
    if (seen.replicas.length > 0 && !isUnproven(seen.wire)) return yield* placedByAnother(link, seen)
    const send = restoreTo(seen.definition.name)
    if (link.server.kind !== "linstor") return void (yield* send)
    if (isUnproven(seen.wire) && seen.replicas.length > 0) yield* discardUnproven(link, target, seen)
    yield* provenRestore(link, seen, send)
  })
