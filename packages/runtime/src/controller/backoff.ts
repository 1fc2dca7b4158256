import * as Effect from "effect/Effect"
import * as Random from "effect/Random"

const FIRST_MS = 200
const LONGEST_MS = 30_000

/** Sleeps twice as long for each failure so far, less up to a fifth, so that those who failed together drift apart. */
export const backOff = (failures: number, atLeastMs = 0): Effect.Effect<void> =>
  Effect.flatMap(Random.nextRange(0.8, 1), (share) =>
    Effect.sleep(Math.max(Math.min(FIRST_MS * 2 ** failures, LONGEST_MS) * share, atLeastMs))
  )
