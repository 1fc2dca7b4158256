import * as Effect from "effect/Effect"
import { within } from "../loop/race.js"

const PARTING_MS = 5000

/** A last try at a write while stopping. It can neither fail the stop nor hang it. */
export const inParting = <E, R>(write: Effect.Effect<unknown, E, R>): Effect.Effect<void, never, R> =>
  Effect.ignore(within(write, PARTING_MS))
