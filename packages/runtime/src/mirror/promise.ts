import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { GuestOptions, MirrorControllerOptions, MirrorStatus } from "./contract.js"
import { makeMirrorController } from "./controller.js"

/** A running mirror. It opens no port and handles no signal: call `stop` to end it. */
export interface RunningMirror {
  /** Starts mirroring into a guest. Throws `InvalidInputError` if its name is taken or its policy is malformed. */
  addGuest(guest: GuestOptions): void
  /** Resolves once the work on that guest has stopped. Its classes stay, and its connection is yours to close. */
  removeGuest(name: string): Promise<void>
  status(): MirrorStatus
  /** In Prometheus' text format. */
  metrics(): string
  /** Resolves once all work has stopped and the Lease is given up. */
  stop(): Promise<void>
}

const orThrow = <A, E>(effect: Effect.Effect<A, E>): A =>
  Either.getOrThrowWith(Effect.runSync(Effect.either(effect)), (error) => error)

/**
 * Starts a controller that keeps many guests' StorageClasses in line with one host's.
 *
 * @throws InvalidInputError if the options are malformed.
 */
export function startMirrorController(options: MirrorControllerOptions): RunningMirror {
  const scope = Effect.runSync(Scope.make())
  const controller = orThrow(Scope.extend(makeMirrorController(options), scope))
  let stopping: Promise<void> | undefined
  return {
    addGuest: (guest) => orThrow(controller.addGuest(guest)),
    removeGuest: (name) => Effect.runPromise(controller.removeGuest(name)),
    status: controller.status,
    metrics: controller.metrics,
    stop: () => (stopping ??= Effect.runPromise(Scope.close(scope, Exit.void)))
  }
}
