import type { Decision, Moment, StoreStep } from "@volguard/core"
import * as Effect from "effect/Effect"
import { defineOperation } from "../loop/define.js"
import { fromPass, passOf, type Operation, type ReportBytes, type Session } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { lockingJournal, nameLease } from "./name-lock.js"
import { Store } from "./port.js"

/** What one call of `run`, `step` or `plan` knows beyond its reads. Nothing here is needed in order to resume. */
export interface StoreCall {
  /** A UUID of this call's own. */
  readonly attempt: string
  /** The steps that it has made. */
  readonly performed: readonly StoreStep[]
  /** Gives the first object that it was ever shown in this call, so that a delete stays pinned to that one. */
  first<T>(found: T | undefined): T | undefined
}

/** An operation whose every step is one write to the store. */
export interface StoreOperationDefinition<Observed> {
  readonly name: string
  /** The name to lock in the journal, on a store with no conditional write. */
  readonly lock: string
  readonly observe: (store: Store, call: StoreCall) => Effect.Effect<Observed, PortError>
  readonly decide: (observed: Observed, moment: Moment) => Decision<StoreStep>
  readonly predict?: (observed: Observed, step: StoreStep) => Observed | undefined
}

export function performStoreStep(
  store: Store,
  step: StoreStep,
  reportBytes?: ReportBytes
): Effect.Effect<void, PortError> {
  switch (step._tag) {
    case "CreateDefinition":
      return store.createDefinition(step.definition)
    case "UpdateDefinition":
      return store.updateDefinition(step.ref, step.change)
    case "DeleteDefinition":
      return store.deleteDefinition(step.ref)
    case "AddVolumes":
      return store.addVolumes(step.ref, step.volumes)
    case "ResizeVolume":
      return store.resizeVolume(step.ref, step.volume)
    case "FillVolumes":
      return store.fillVolumes(step.fill, reportBytes)
    case "PlaceReplicas":
      return store.placeReplicas(step.ref, step.placement)
    case "ImportImage":
      return store.importImage(step.ref, step.image, reportBytes)
    case "ExportImage":
      return store.exportImage(step.ref, step.number, step.path, reportBytes)
    case "CreateSnapshot":
      return store.createSnapshot(step.ref, step.name, step.properties, { reportBytes, onlyWhile: step.onlyWhile })
    case "DeleteSnapshot":
      return store.deleteSnapshot(step.ref)
    case "CreateGroup":
      return store.createGroup(step.group)
    case "DeleteGroup":
      return store.deleteGroup(step.name, step.id)
  }
}

function forOneCall<Observed>(
  definition: StoreOperationDefinition<Observed>,
  attempt: string,
  locks: boolean
): Operation<Store> {
  const performed: StoreStep[] = []
  let firstSeen: unknown
  const call: StoreCall = {
    attempt,
    performed,
    first: <T>(found: T | undefined) => (firstSeen ??= found) as T | undefined
  }
  const lease = nameLease(definition.name, definition.lock, attempt)
  return defineOperation<Observed, StoreStep, Store>({
    ...definition,
    observe: Effect.flatMap(Store, (store) => definition.observe(store, call)),
    // A hold makes the loop read everything again, which is wasted where there is nothing to take.
    hold: locks ? () => lease.hold : undefined,
    perform: (step, reportBytes) =>
      Effect.gen(function* () {
        yield* lease.confirm
        yield* performStoreStep(yield* Store, step, reportBytes)
        performed.push(step)
      })
  })
}

/** Puts a decision over store steps on the loop. */
export function defineStoreOperation<Observed>(definition: StoreOperationDefinition<Observed>): Operation<Store> {
  const calls = new WeakMap<Session, Operation<Store>>()
  return fromPass(definition.name, (session) =>
    Effect.flatMap(Effect.all([session.moment, lockingJournal]), ([{ freshId }, journal]) => {
      const operation = calls.get(session) ?? forOneCall(definition, freshId, journal !== undefined)
      calls.set(session, operation)
      return passOf(operation)(session)
    })
  )
}
