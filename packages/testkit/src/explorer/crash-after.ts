import { InvalidInputError } from "@volguard/core"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { invoke, isWrite, mapMethods, type PortPlan } from "./port-plan.js"

/** One crash, shared by the ports that it wraps. */
export interface Crash {
  /** The port, cut off from the moment of the crash. */
  wrap<Port extends object>(plan: PortPlan<Port>): Port
  /** Runs an Effect until it ends or the crash comes, in which case it gives `undefined`. */
  run<A>(effect: Effect.Effect<A, unknown>): Promise<A | undefined>
  /** Aborted at the crash. Pass it to the Promise API. */
  readonly signal: AbortSignal
  readonly happened: boolean
}

/** Plays a process that is killed once its `nth` write has landed, before it sees the reply. Real ports will do. */
export function crashAfterWrite(nth: number): Crash {
  if (!Number.isInteger(nth) || nth < 1) {
    throw new InvalidInputError("InvalidExploreOption", `There is no write number ${nth}.`, "Count writes from 1.")
  }
  const controller = new AbortController()
  const { signal } = controller
  let writes = 0
  const crash = Effect.suspend(() => {
    controller.abort()
    return Effect.interrupt
  })
  return {
    signal,
    get happened() {
      return signal.aborted
    },
    wrap: <Port extends object>(plan: PortPlan<Port>) =>
      mapMethods(plan.port, (method, args) =>
        Effect.suspend(() => {
          if (signal.aborted) return Effect.interrupt
          const number = isWrite(plan, method, args) ? ++writes : 0
          // A write beside the fatal one never leaves the process.
          if (number > nth) return Effect.never
          const reply = invoke<Effect.Effect<unknown, unknown>>(plan.port, method, args)
          return number === nth ? Effect.uninterruptible(Effect.zipRight(Effect.exit(reply), crash)) : reply
        })
      ) as Port,
    async run(effect) {
      const exit = await Effect.runPromiseExit(Effect.zipRight(Effect.yieldNow(), effect), { signal })
      if (signal.aborted) return undefined
      if (Exit.isSuccess(exit)) return exit.value
      throw Cause.squash(exit.cause)
    }
  }
}
