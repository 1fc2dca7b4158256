import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as DefaultServices from "effect/DefaultServices"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberRef from "effect/FiberRef"
import * as FiberRefs from "effect/FiberRefs"
import * as Random from "effect/Random"
import * as Runtime from "effect/Runtime"
import type { RunnerProcess } from "./scenario.js"
import type { VirtualLoop } from "./virtual-loop.js"

type Local = [Parameters<FiberRefs.FiberRefs["locals"]["get"]>[0], readonly [readonly [FiberId.Single, unknown]]]

const local = <A>(ref: FiberRef.FiberRef<A>, value: A): Local => [ref, [[FiberId.none, value]]]

/** Shared, since making the default reason for each process costs more than many calls. */
const ENDED = new DOMException("The simulated process has ended.", "AbortError")

/** A simulated process: its fibers, its virtual clock and its own seeded randomness. */
export class Process implements RunnerProcess {
  alive = true
  /** Its sleeps and calls under way. With none, it is either computing or doing real I/O. */
  waits = 0
  private controller: AbortController | undefined
  private readonly fibers = new Set<Fiber.RuntimeFiber<unknown, unknown>>()
  private readonly runtime: Runtime.Runtime<never>

  constructor(
    readonly name: string,
    serial: number,
    private readonly loop: VirtualLoop
  ) {
    const nanos = (): bigint => BigInt(Math.round(loop.now)) * 1_000_000n
    const clock: Clock.Clock = {
      [Clock.ClockTypeId]: Clock.ClockTypeId,
      unsafeCurrentTimeMillis: this.now,
      currentTimeMillis: Effect.sync(this.now),
      unsafeCurrentTimeNanos: nanos,
      currentTimeNanos: Effect.sync(nanos),
      sleep: (duration) => this.pause(Duration.toMillis(duration))
    }
    const services = DefaultServices.liveServices.pipe(
      Context.add(Clock.Clock, clock),
      Context.add(Random.Random, Random.make(serial))
    )
    // Set once here: wrapping each fiber in `withClock` and the like would double the cost of a schedule.
    const fiberRefs = FiberRefs.unsafeMake(
      new Map([
        local(DefaultServices.currentServices, services),
        local(FiberRef.currentTracerEnabled, false),
        local(FiberRef.currentScheduler, loop.scheduler)
      ])
    )
    this.runtime = Runtime.make({ context: Context.empty(), runtimeFlags: Runtime.defaultRuntimeFlags, fiberRefs })
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController()
    if (!this.alive) this.controller.abort(ENDED)
    return this.controller.signal
  }

  readonly now = (): number => this.loop.now

  readonly sleep = (ms: number): Promise<void> => this.promise(this.pause(ms))

  private pause(ms: number): Effect.Effect<void> {
    return Effect.async((resume) => {
      if (!this.alive) return resume(Effect.interrupt)
      this.waits++
      const cancel = this.loop.after(ms, () => {
        this.waits--
        resume(this.alive ? Effect.void : Effect.interrupt)
      })
      return Effect.sync(() => {
        this.waits--
        cancel()
      })
    })
  }

  /** `onExit` is not called once the process has died. */
  fork<A, E>(effect: Effect.Effect<A, E>, onExit: (exit: Exit.Exit<A, E>) => void): void {
    if (!this.alive) return
    const fiber = Runtime.runFork(this.runtime, effect, { immediate: false })
    this.fibers.add(fiber)
    fiber.addObserver((exit) => {
      this.fibers.delete(fiber)
      if (this.alive) onExit(exit)
    })
  }

  /** Never settles once the process has died, so no `catch` or `finally` of its runs. */
  promise<A, E>(effect: Effect.Effect<A, E>): Promise<A> {
    return new Promise((resolve, reject) =>
      this.fork(effect, (exit) => (Exit.isSuccess(exit) ? resolve(exit.value) : reject(Cause.squash(exit.cause))))
    )
  }

  kill(): void {
    this.alive = false
    for (const fiber of this.fibers) fiber.unsafeInterruptAsFork(FiberId.none)
    this.controller?.abort(ENDED)
    this.loop.stir()
  }
}
