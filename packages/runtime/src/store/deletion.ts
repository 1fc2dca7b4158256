import {
  internalSnapshotName,
  parseName,
  sameName,
  type Definition,
  type DeleteSnapshotRequest,
  type DeleteVolumeRequest,
  type Snapshot,
  type SnapshotName
} from "@volguard/core"
import {
  checkFields,
  decideSnapshotDeletion,
  decideVolumeDeletion,
  isSnapshotOf,
  parseText,
  predictDefinition,
  readMarker,
  readSnapshotMarker,
  type SnapshotDeletionObservation,
  type VolumeDeletionObservation
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { defineStoreOperation, type StoreCall } from "./define.js"
import type { Store } from "./port.js"
import { readBlockers, readUnfinished } from "./reads.js"

/** Where the snapshot outlives its clone, a delete that was cut short finds it again by its marker. */
function readInternalSnapshot(
  store: Store,
  name: string,
  seen: Definition | undefined
): Effect.Effect<Snapshot | undefined, PortError> {
  const marker = seen && readMarker(seen)
  if (marker?.operation === "clone" && marker.source) {
    return Effect.map(store.getSnapshot(marker.source.name, internalSnapshotName(name)), (snapshot) =>
      snapshot && isSnapshotOf(snapshot, marker) ? snapshot : undefined
    )
  }
  if (seen || !store.capabilities.copiesNeedSnapshot) return Effect.succeed(undefined)
  return Effect.map(store.listSnapshots({}), (snapshots) =>
    snapshots.find((snapshot) => sameName(readSnapshotMarker(snapshot)?.clone?.target ?? "", name))
  )
}

export const observeVolumeDeletion = (
  store: Store,
  call: StoreCall,
  name: string
): Effect.Effect<VolumeDeletionObservation, PortError> =>
  Effect.gen(function* () {
    const found = yield* store.getDefinition(name)
    const seen = call.first(found)
    return {
      capabilities: store.capabilities,
      found,
      firstId: seen?.id,
      internalSnapshot: yield* readInternalSnapshot(store, name, seen),
      ...(found ? yield* readBlockers(store, name) : { snapshots: [], unfinished: [] })
    }
  })

export const observeSnapshotDeletion = (
  store: Store,
  call: StoreCall,
  { source, name }: SnapshotName
): Effect.Effect<SnapshotDeletionObservation, PortError> =>
  Effect.gen(function* () {
    const found = yield* store.getSnapshot(source, name)
    const target = found && readSnapshotMarker(found)?.clone?.target
    return {
      capabilities: store.capabilities,
      found,
      firstId: call.first(found)?.id,
      clone: target === undefined ? undefined : yield* store.getDefinition(target),
      unfinished: found ? yield* readUnfinished(store) : []
    }
  })

const parseId = (id: unknown): string | undefined => (id === undefined ? undefined : parseText("id", id))

/**
 * Deletes a volume, and the internal snapshot of the clone that made it. One that is already gone is done.
 * It refuses, naming the blocker, while the volume is in use, has a snapshot or is needed by an unfinished copy.
 */
export const deleteVolume = (request: DeleteVolumeRequest): Operation<Store> =>
  validated("delete", () => {
    checkFields(request, ["name", "id"])
    const checked = { name: parseName("volume", request.name), id: parseId(request.id) }
    return defineStoreOperation({
      name: "delete",
      lock: checked.name,
      observe: (store, call) => observeVolumeDeletion(store, call, checked.name),
      decide: (observed) => decideVolumeDeletion(checked, observed),
      predict: (observed, step) =>
        step._tag === "DeleteSnapshot"
          ? { ...observed, internalSnapshot: undefined }
          : { ...observed, found: predictDefinition(observed.found, step) }
    })
  })

/** Deletes a snapshot that no unfinished copy needs. One that is already gone is done. */
export const deleteSnapshot = (request: DeleteSnapshotRequest): Operation<Store> =>
  validated("delete", () => {
    checkFields(request, ["source", "name", "id"])
    const source = parseName("volume", request.source)
    const checked = { source, name: parseName("snapshot", request.name), id: parseId(request.id) }
    return defineStoreOperation({
      name: "delete",
      lock: source,
      observe: (store, call) => observeSnapshotDeletion(store, call, checked),
      decide: (observed) => decideSnapshotDeletion(checked, observed)
    })
  })
