// Effect's `race`, `raceFirst` and `timeout` leave it to the parent fiber to interrupt what they fork. Inside a
// concurrent `Effect.all` that parent is the caller of `all`, so the work runs on after its task is interrupted, or
// the interruption hangs. `raceAll` stops and awaits its own fibers.
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"

/** Ends as the first of the tasks ends, well or badly, once the others have stopped. */
export const firstOf = <A, E, R>(tasks: readonly Effect.Effect<A, E, R>[]): Effect.Effect<A, E, R> =>
  Effect.flatten(Effect.raceAll(tasks.map((task) => Effect.exit(task))))

/** Interrupts `work` after `ms`, and then gives none. That holds in a finalizer too. */
export const within = <A, E, R>(work: Effect.Effect<A, E, R>, ms: number): Effect.Effect<Option.Option<A>, E, R> =>
  firstOf([Effect.asSome(work), Effect.as(Effect.sleep(Math.max(ms, 0)), Option.none<A>())])
