import type { DoneOutcome, Outcome } from "@volguard/core"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

/** An outcome other than `done`, as a typed error. */
export class NotDoneError extends Data.TaggedError("NotDoneError")<{
  readonly message: string
  readonly outcome: Exclude<Outcome, DoneOutcome>
}> {}

/** Moves every outcome but `done` to the error channel, so that operations can be run one after another. */
export const requireDone = <E, R>(
  outcome: Effect.Effect<Outcome, E, R>
): Effect.Effect<DoneOutcome, E | NotDoneError, R> =>
  Effect.flatMap(outcome, (ended) =>
    ended.outcome === "done" ? Effect.succeed(ended) : new NotDoneError({ message: ended.message, outcome: ended })
  )
