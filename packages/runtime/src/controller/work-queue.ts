import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import { firstOf } from "../loop/race.js"
import { backOff } from "./backoff.js"

/** Asks for a key to be worked on again: after its backoff, and no sooner than `retryAfterMs`. */
export interface Requeue {
  readonly retryAfterMs?: number
}

/** Keys that need work. A key waits at most once, and is never worked on twice at the same time. */
export interface WorkQueue {
  /** Safe to call from a watch's callback. It cuts a backoff short, and a key being worked on goes round again. */
  add(key: string): void
  /** How many keys wait or are being worked on. Those backing off do not count. */
  size(): number
  /** Works the queue until interrupted. A key's backoff doubles until its handler gives `undefined`. */
  run<R>(
    handle: (key: string) => Effect.Effect<Requeue | undefined, never, R>,
    concurrency: number
  ): Effect.Effect<never, never, R>
}

/** A queue that merges events and backs off per key. */
export function makeWorkQueue(): WorkQueue {
  /** Wanted and not yet begun. Those that are not also `active` are in `line`. */
  const wanted = new Set<string>()
  const active = new Set<string>()
  const idleWorkers = new Set<() => void>()
  let line: string[] = []
  let head = 0

  const enqueue = (key: string): void => {
    line.push(key)
    const [wake] = idleWorkers
    if (wake && idleWorkers.delete(wake)) wake()
  }
  const add = (key: string): void => {
    if (wanted.has(key)) return
    wanted.add(key)
    if (!active.has(key)) enqueue(key)
  }
  const poll = (): string | undefined => {
    const key = line[head]
    if (key === undefined) return undefined
    if (++head * 2 >= line.length) [line, head] = [line.slice(head), 0]
    wanted.delete(key)
    active.add(key)
    return key
  }
  const finish = (key: string): void => {
    active.delete(key)
    if (wanted.has(key)) enqueue(key)
  }
  const arrival = Effect.async<void>((resume) => {
    const wake = (): void => resume(Effect.void)
    if (head < line.length) return wake()
    idleWorkers.add(wake)
    return Effect.sync(() => idleWorkers.delete(wake))
  })

  return {
    add,
    size: () => line.length - head + active.size,
    run: (handle, concurrency) =>
      Effect.scoped(
        Effect.gen(function* () {
          const timers = yield* FiberMap.make<string>()
          const failures = new Map<string, number>()
          const schedule = (key: string, requeue: Requeue | undefined): Effect.Effect<unknown> => {
            if (requeue === undefined) return failures.delete(key) ? FiberMap.remove(timers, key) : Effect.void
            const count = failures.get(key) ?? 0
            failures.set(key, count + 1)
            return FiberMap.run(
              timers,
              key,
              Effect.andThen(backOff(count, requeue.retryAfterMs), () => add(key))
            )
          }
          const next = Effect.suspend(() => {
            const key = poll()
            if (key === undefined) return arrival
            return Effect.suspend(() => handle(key)).pipe(
              Effect.flatMap((requeue) => schedule(key, requeue)),
              Effect.ensuring(Effect.sync(() => finish(key)))
            )
          })
          return yield* firstOf(Array.from({ length: Math.max(concurrency, 1) }, () => Effect.forever(next)))
        })
      )
  }
}
