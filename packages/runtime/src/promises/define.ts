import type { Decision, Moment, Step } from "@volguard/core"
import * as effects from "../loop/define.js"
import type { Operation, ReportBytes } from "../loop/operation.js"
import { attemptPromise } from "./bridge.js"

/** The parts of an operation, as async functions. They fail as the methods given to {@link fromPromises} do. */
export interface AsyncOperationDefinition<Observed, S extends Step> {
  readonly name: string
  /** Reads all that the decision needs. It never writes. */
  readonly observe: (context: { readonly signal: AbortSignal }) => Promise<Observed>
  /** Picks the next move. Pure. */
  readonly decide: (observed: Observed, moment: Moment) => Decision<S>
  /** Makes one mutation. */
  readonly perform: (
    step: S,
    context: { readonly signal: AbortSignal; readonly reportBytes: ReportBytes }
  ) => Promise<unknown>
  /** What `observe` would give after `step`, or `undefined` if that is unknown. Lets a plan see past its first step. */
  readonly predict?: (observed: Observed, step: S) => Observed | undefined
}

/**
 * Puts an operation of your own on volguard's loop.
 *
 * The loop remembers nothing between rounds, so whatever `decide` needs in order to resume must be in what
 * `observe` reads.
 */
export const defineOperation = <Observed, S extends Step>(
  definition: AsyncOperationDefinition<Observed, S>
): Operation =>
  effects.defineOperation<Observed, S>({
    name: definition.name,
    observe: attemptPromise((signal) => definition.observe({ signal })),
    decide: definition.decide,
    perform: (step, reportBytes) => attemptPromise((signal) => definition.perform(step, { signal, reportBytes })),
    predict: definition.predict
  })
