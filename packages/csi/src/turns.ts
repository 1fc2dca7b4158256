import * as Effect from "effect/Effect"

/** Runs the effects of one key one after another, and those of different keys side by side. */
export function takingTurns(): <A, E>(key: string, effect: Effect.Effect<A, E>) => Effect.Effect<A, E> {
  const queues = new Map<string, { readonly turn: Effect.Semaphore; users: number }>()
  return (key, effect) =>
    Effect.acquireUseRelease(
      Effect.sync(() => {
        const queue = queues.get(key) ?? { turn: Effect.unsafeMakeSemaphore(1), users: 0 }
        queues.set(key, queue)
        queue.users++
        return queue
      }),
      ({ turn }) => turn.withPermits(1)(effect),
      (queue) => Effect.sync(() => --queue.users === 0 && queues.delete(key))
    )
}
