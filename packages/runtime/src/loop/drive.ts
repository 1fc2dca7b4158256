import { refuse, wait, type Outcome, type StepReport } from "@volguard/core"
import { toOutcome } from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Metric from "effect/Metric"
import * as Option from "effect/Option"
import { isRejection, isStale, type PortError } from "../ports/port-error.js"
import { validated } from "./define.js"
import { passOf, type Operation } from "./operation.js"
import { checkOptions, type RunOptions, type StepOptions } from "./options.js"
import { firstOf, within } from "./race.js"
import { openSession } from "./session.js"

export type { RunOptions, StepOptions }

const DEFAULT_MAX_WAIT_MS = 600_000
const DEFAULT_RETRIES = 5
const FAILURE_RETRY_AFTER_MS = 5000

const outcomeCounter = Metric.counter("volguard_outcomes_total", { description: "Calls ended", incremental: true })

const backoffMs = (attempt: number): number => Math.min(200 * 2 ** attempt, 30_000)

/** The outcome of a call that a port's error has ended. */
export function outcomeOfError(error: PortError, steps: readonly StepReport[]): Outcome {
  const { reason, message, remedy } = error
  const code = error.code ?? reason
  if (isRejection(error)) {
    const fallback = reason === "Forbidden" ? "Grant the access that the message names." : "Correct the request."
    return toOutcome(refuse(code, message, remedy ?? fallback), steps, 0)
  }
  const retryAfterMs = error.retryAfterMs ?? FAILURE_RETRY_AFTER_MS
  return { outcome: "failed", code, message, steps, ...(remedy && { remedy }), retryAfterMs }
}

function planned(name: string, steps: readonly StepReport[]): Outcome {
  const count = steps.length === 1 ? "1 step" : `${steps.length} steps`
  return { outcome: "planned", code: "Planned", message: `The ${name} would go on with ${count}.`, steps }
}

const drive = <R>(operation: Operation<R>, dryRun: boolean, options: RunOptions): Effect.Effect<Outcome, never, R> =>
  Effect.gen(function* () {
    const { timeoutMs, retries = DEFAULT_RETRIES, onProgress = () => undefined } = options
    const maxWaitMs = options.maxWaitMs ?? timeoutMs ?? DEFAULT_MAX_WAIT_MS
    /** Whether a step has begun since the last wait, which is then over. */
    let resumed = false
    const session = openSession(operation.name, dryRun, (event) => {
      if (event.type === "StepStarted") resumed = true
      onProgress(event)
    })
    const { steps } = session
    const pass = passOf(
      validated(operation.name, () => {
        checkOptions(options)
        return operation
      })
    )
    /** The wait or outage that the call last met. */
    let stall: { readonly outcome: Outcome; readonly since: number; readonly stepCount: number } | undefined

    const passes = Effect.gen(function* () {
      for (let outages = 0; ;) {
        const result = yield* Effect.either(pass(session))
        const now = yield* Clock.currentTimeMillis
        const stalled = stall?.stepCount === steps.length ? stall : undefined
        if (Either.isLeft(result)) {
          const error = result.left
          const outcome = outcomeOfError(error, steps)
          outages = stalled?.outcome.outcome === "failed" ? outages + 1 : 0
          if ((error.reason !== "Unavailable" && !isStale(error)) || outages >= retries) return outcome
          stall = { outcome, since: stalled?.since ?? now, stepCount: steps.length }
          onProgress({ type: "Retrying", code: outcome.code, message: outcome.message })
          yield* Effect.sleep(Math.max(backoffMs(outages), error.retryAfterMs ?? 0))
          continue
        }
        const { verdict, changed = Effect.never } = result.right
        if (verdict === undefined || (dryRun && steps.length > 0 && verdict._tag !== "Refuse")) {
          return { ...planned(operation.name, steps), ...(verdict?.details && { details: verdict.details }) }
        }
        // Counted from the last write, so that two waits that take turns cannot go on for ever.
        const since = stalled?.since ?? now
        const outcome = toOutcome(verdict, steps, since)
        const leftMs = since + maxWaitMs - now
        if (verdict._tag !== "Wait" || leftMs <= 0) return outcome
        if (stalled?.outcome.message !== verdict.message) {
          onProgress({ type: "Waiting", code: verdict.code, message: verdict.message })
        }
        stall = { outcome, since, stepCount: steps.length }
        resumed = false
        // A watch that fails only costs promptness: the timer still ends the wait.
        const woken = Effect.orElse(changed, () => Effect.never)
        yield* firstOf([woken, Effect.sleep(Math.min(verdict.retryAfterMs, leftMs))])
      }
    })

    if (timeoutMs === undefined || !Number.isFinite(timeoutMs)) return yield* passes
    const started = yield* Clock.currentTimeMillis
    return Option.getOrElse(yield* within(passes, timeoutMs), () =>
      stall?.stepCount === steps.length && !(resumed && stall.outcome.outcome === "waiting")
        ? stall.outcome
        : toOutcome(
            wait("DeadlineExceeded", `The ${operation.name} was still at work at its deadline.`),
            steps,
            started
          )
    )
  }).pipe(
    Effect.tap(({ outcome, code }) =>
      Effect.zipRight(
        Effect.annotateCurrentSpan({ outcome, code }),
        Metric.increment(Metric.tagged(Metric.tagged(outcomeCounter, "operation", operation.name), "outcome", outcome))
      )
    ),
    Effect.withSpan(`volguard.${operation.name}`, { captureStackTrace: false })
  )

/** Drives an operation to its end, sitting out waits and riding out outages. For scripts. */
export const run = <R>(operation: Operation<R>, options: RunOptions = {}): Effect.Effect<Outcome, never, R> =>
  drive(operation, false, options)

/** Acts until the operation ends or would have to wait, then says when to come back. For reconcilers. */
export const step = <R>(operation: Operation<R>, options: StepOptions = {}): Effect.Effect<Outcome, never, R> =>
  drive(operation, false, { ...options, maxWaitMs: 0, retries: 0 })

/** Lists the steps up to the first unknown, and writes nothing. It also gives the status of work under way. */
export const plan = <R>(operation: Operation<R>, options: StepOptions = {}): Effect.Effect<Outcome, never, R> =>
  drive(operation, true, { ...options, maxWaitMs: 0, retries: 0 })
