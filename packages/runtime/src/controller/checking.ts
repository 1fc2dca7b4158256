import { InvalidInputError } from "@volguard/core"
import * as Effect from "effect/Effect"

/** Runs a parser. Bad input is a typed failure, and anything else that it throws is a bug. */
export const checking = <A>(parse: () => A): Effect.Effect<A, InvalidInputError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(parse())
    } catch (error) {
      return error instanceof InvalidInputError ? Effect.fail(error) : Effect.die(error)
    }
  })
