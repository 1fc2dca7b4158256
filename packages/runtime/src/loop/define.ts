import { InvalidInputError, wait, type Decision, type Moment, type Step, type Wait } from "@volguard/core"
import { refuseMalformed } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { isStale, PortError } from "../ports/port-error.js"
import { fromPass, type Operation, type PassResult, type ReportBytes, type Session } from "./operation.js"

/** The parts of an operation: observe, decide, perform, and round again. */
export interface OperationDefinition<Observed, S extends Step, R> {
  readonly name: string
  /** Reads all that the decision needs. It never writes. */
  readonly observe: Effect.Effect<Observed, PortError, R>
  /** Picks the next move. Pure. */
  readonly decide: (observed: Observed, moment: Moment) => Decision<S>
  /** Makes one mutation. */
  readonly perform: (step: S, reportBytes: ReportBytes) => Effect.Effect<unknown, PortError, R>
  /** What `observe` would give after `step`, or `undefined` if that is unknown. Lets a plan see past its first step. */
  readonly predict?: (observed: Observed, step: S) => Observed | undefined
  /** Ends when what was observed has changed, so that `run` need not sleep a wait out. */
  readonly changed?: (observed: Observed) => Effect.Effect<unknown, PortError, R>
  /**
   * Takes a lock before the first write, and holds it until the operation ends or waits. The loop then observes
   * afresh. Gives a wait if someone else holds the lock.
   */
  readonly hold?: (observed: Observed) => Effect.Effect<Wait | undefined, PortError, R | Scope.Scope>
}

const MAX_ROUNDS = 10_000
const MAX_LOST_RACES = 8
const MAX_REPEATS = 8

const noProgress = (name: string, description: string): PortError =>
  new PortError({
    reason: "Failed",
    code: "NoProgress",
    message: `The ${name} keeps coming back to the same step: ${description}.`,
    remedy: "Look for another writer that undoes this step, then repeat the request."
  })

const planPass = <Observed, S extends Step, R>(
  definition: OperationDefinition<Observed, S, R>,
  session: Session
): Effect.Effect<PassResult<R>, PortError, R> =>
  Effect.gen(function* () {
    let observed = yield* definition.observe
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const decision = definition.decide(observed, yield* session.moment)
      if (decision._tag !== "Act") return { verdict: decision }
      yield* session.act(decision, () => Effect.void)
      const predicted = definition.predict?.(observed, decision.step)
      if (predicted === undefined) break
      observed = predicted
    }
    return { verdict: undefined }
  })

const actPass = <Observed, S extends Step, R>(
  definition: OperationDefinition<Observed, S, R>,
  session: Session
): Effect.Effect<PassResult<R>, PortError, R | Scope.Scope> =>
  Effect.gen(function* () {
    let hold = definition.hold
    let last = ""
    let repeats = 0
    let lostRaces = 0
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const observed = yield* definition.observe
      const decision = definition.decide(observed, yield* session.moment)
      if (decision._tag === "Wait") return { verdict: decision, changed: definition.changed?.(observed) }
      if (decision._tag !== "Act") return { verdict: decision }
      if (hold) {
        const busy = yield* hold(observed)
        if (busy) return { verdict: busy }
        hold = undefined
        continue
      }
      if (decision.description === last && repeats >= MAX_REPEATS) break
      const result = yield* Effect.either(session.act(decision, (report) => definition.perform(decision.step, report)))
      if (Either.isRight(result)) {
        repeats = decision.description === last ? repeats + 1 : 1
        last = decision.description
        lostRaces = 0
      } else if (!isStale(result.left)) {
        return yield* result.left
      } else if (++lostRaces >= MAX_LOST_RACES) {
        return { verdict: wait("Contended", `Another writer keeps getting ahead of a step: ${decision.description}.`) }
      }
    }
    return yield* noProgress(definition.name, last)
  })

/**
 * Puts an operation of your own on volguard's loop.
 *
 * The loop remembers nothing between rounds, so whatever `decide` needs in order to resume must be in what
 * `observe` reads. A step that fails because its preconditions no longer hold leads to a fresh observation.
 */
export const defineOperation = <Observed, S extends Step, R = never>(
  definition: OperationDefinition<Observed, S, R>
): Operation<R> =>
  fromPass<R>(definition.name, (session) =>
    session.dryRun ? planPass(definition, session) : Effect.scoped(actPass(definition, session))
  )

/** Builds an operation from a caller's request. If that is malformed, the operation refuses without any I/O. */
export function validated<R>(name: string, build: () => Operation<R>): Operation<R> {
  try {
    return build()
  } catch (error) {
    if (!(error instanceof InvalidInputError)) throw error
    return fromPass(name, () => Effect.succeed({ verdict: refuseMalformed(error) }))
  }
}
