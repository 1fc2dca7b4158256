import type { Act, Moment, Step, Verdict } from "@volguard/core"
import type * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"

/** Tells the caller how far a long step has come. */
export type ReportBytes = (doneBytes: bigint, totalBytes: bigint) => void

/** What one call of `run`, `step` or `plan` lends to the operation that it drives. */
export interface Session {
  /** A plan: nothing may be written. */
  readonly dryRun: boolean
  readonly moment: Effect.Effect<Moment>
  /** Makes the write and reports it as a step. In a plan it reports the step and leaves the write out. */
  act<R>(
    decision: Act<Step>,
    write: (reportBytes: ReportBytes) => Effect.Effect<unknown, PortError, R>
  ): Effect.Effect<void, PortError, R>
}

/** Where a pass stopped. A plan that cannot see past its last step has no verdict. */
export interface PassResult<R> {
  readonly verdict: Verdict | undefined
  /** Ends when a wait is worth judging again, sooner than its `retryAfterMs`. */
  readonly changed?: Effect.Effect<unknown, PortError, R>
}

/** Acts until it is done, is refused or would have to wait. */
export type Pass<R> = (session: Session) => Effect.Effect<PassResult<R>, PortError, R>

declare const needs: unique symbol

/**
 * A request, ready for `run`, `step` or `plan`. It holds no state, so it can be used any number of times.
 * `R` is the union of the ports that it needs.
 */
export interface Operation<out R = never> {
  /** Names the operation in spans, metrics and progress events. */
  readonly name: string
  /** @hidden */
  readonly [needs]: () => R
}

/** Wraps a pass of any shape, such as one that drives many objects side by side. */
export const fromPass = <R>(name: string, pass: Pass<R>): Operation<R> => ({ name, pass }) as unknown as Operation<R>

/** Opens an operation up, to drive it or to make it part of another. */
export const passOf = <R>(operation: Operation<R>): Pass<R> => (operation as unknown as { pass: Pass<R> }).pass
