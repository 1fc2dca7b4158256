import type { CopyObservation } from "@volguard/core"
import { claimTarget, outlineCopy, readMarker, type CopyRequest } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"
import type { StoreCall } from "../store/define.js"
import type { Store } from "../store/port.js"
import { readBlockers } from "../store/reads.js"

function observeOnce(store: Store, call: StoreCall, request: CopyRequest): Effect.Effect<CopyObservation, PortError> {
  return Effect.gen(function* () {
    const isClone = request.operation === "clone"
    const readSource = Effect.all({ source: store.getDefinition(request.source) })
    const readSnapshot = Effect.all({ snapshot: store.getSnapshot(request.source, request.snapshot) })
    const target = yield* store.getDefinition(request.target)
    const targetIsNew = call.first({ id: target?.id })?.id !== target?.id
    let observed: CopyObservation = { capabilities: store.capabilities, attempt: call.attempt, target, targetIsNew }

    // A finished clone's snapshot is gone, unless this very call took it again on a read that was out of date.
    const marker = target && readMarker(target)
    const isFinished = marker?.stage === "finished"
    const tookSnapshot = call.performed.some(({ _tag }) => _tag === "CreateSnapshot")
    if (!isClone || !isFinished || tookSnapshot) observed = { ...observed, ...(yield* readSnapshot) }
    if (isClone && isFinished && store.getDefinitionId) {
      // The source matters to a finished clone only if its name has come to mean another volume.
      const id = yield* store.getDefinitionId(request.source)
      if (id === undefined || id === marker.source?.id) return observed
    }
    // After the snapshot, so that a snapshot is never judged against a source older than itself.
    if (isClone) observed = { ...observed, ...(yield* readSource) }

    const claim = claimTarget(request, observed)
    if (claim._tag === "Ours" || claim._tag === "Refuse") return observed
    if (!isClone) observed = { ...observed, ...(yield* readSource) }
    const { source } = observed
    if (isClone && source && !source.layers)
      observed = { ...observed, sourceGroup: yield* store.getGroup(source.group) }
    if (claim._tag === "Prepared" && !claim.target.layers) {
      observed = { ...observed, targetGroup: yield* store.getGroup(claim.target.group) }
    }

    const outline = outlineCopy(request, observed, claim)
    if (outline._tag !== "Outline") return observed
    return {
      ...observed,
      group: yield* store.getGroup(outline.shape.group),
      readiness: yield* store.getReadiness(outline.needs),
      ...(claim._tag === "Replaced" && { blockers: yield* readBlockers(store, request.target) })
    }
  })
}

const MAX_LOOKS = 4

/**
 * Reads what a copy's next decision needs, and no more: a finished one costs two reads.
 *
 * The reads are not one transaction. If another runner moves the target on between them, its snapshot can seem to
 * have vanished from under an unfinished copy, so that sight is only believed if the target is still at that stage.
 */
export const observeCopy = (
  store: Store,
  call: StoreCall,
  request: CopyRequest
): Effect.Effect<CopyObservation, PortError> =>
  Effect.gen(function* () {
    for (let looks = 1; ; looks++) {
      const observed = yield* observeOnce(store, call, request)
      const marker = observed.target && readMarker(observed.target)
      if (marker?.stage !== "started" || observed.snapshot?.state === "ready" || looks === MAX_LOOKS) return observed
      const target = yield* store.getDefinition(request.target)
      const again = target && readMarker(target)
      if (again?.id === marker.id && again.stage === marker.stage) return observed
    }
  })
