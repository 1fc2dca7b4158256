import type { StepReport } from "@volguard/core"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as DefaultServices from "effect/DefaultServices"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as MetricKey from "effect/MetricKey"
import * as Random from "effect/Random"
import * as Tracer from "effect/Tracer"
import type { Session } from "./operation.js"

/** What an operation reports as it goes. */
export type ProgressEvent =
  | { readonly type: "StepStarted" | "StepFinished"; readonly step: StepReport }
  | { readonly type: "Bytes"; readonly step: StepReport; readonly doneBytes: bigint; readonly totalBytes: bigint }
  | { readonly type: "Waiting" | "Retrying"; readonly code: string; readonly message: string }

/** A session, and the steps that it has seen through so far. */
export interface RecordingSession extends Session {
  readonly steps: readonly StepReport[]
}

/** Tagged by its key: `Metric.tagged` would look the counter up again at every step. */
const stepCounterOf = (operation: string): Metric.Metric.Counter<number> =>
  Metric.fromMetricKey(
    MetricKey.tagged(
      MetricKey.counter("volguard_steps_total", { description: "Writes made", incremental: true }),
      "operation",
      operation
    )
  )

const hex = (digits: number): Effect.Effect<string> =>
  Effect.map(Random.nextIntBetween(0, 16 ** digits), (value) => value.toString(16).padStart(digits, "0"))

/** Drawn from Effect's `Random`, so that a seeded simulation replays with the same ids. */
const freshId: Effect.Effect<string> = Effect.map(
  Effect.all([hex(4), hex(4), hex(4), hex(3), hex(3), hex(6), hex(6)]),
  ([a, b, c, d, e, f, g]) => `${a}${b}-${c}-4${d}-8${e}-${f}${g}`
)

const inSpan = <A, E, R>(operation: string, step: StepReport, write: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.withSpan(write, `volguard.${operation}.${step.action}`, {
    attributes: { description: step.description },
    captureStackTrace: false
  })

export function openSession(
  operation: string,
  dryRun: boolean,
  onProgress: (event: ProgressEvent) => void
): RecordingSession {
  const steps: StepReport[] = []
  const countStep = Metric.increment(stepCounterOf(operation))
  const builtInTracer = Context.get(DefaultServices.liveServices, Tracer.Tracer)
  return {
    dryRun,
    steps,
    moment: Effect.all({ now: Clock.currentTimeMillis, freshId }),
    act: (decision, write) =>
      Effect.tracerWith((tracer) => {
        const step = { action: decision.step._tag, description: decision.description }
        if (dryRun) return Effect.sync(() => void steps.push(step))
        onProgress({ type: "StepStarted", step })
        const writing = write((doneBytes, totalBytes) => onProgress({ type: "Bytes", step, doneBytes, totalBytes }))
        // The built-in tracer exports nothing, and a span costs more than deciding a small step does.
        const traced = tracer === builtInTracer ? writing : inSpan(operation, step, writing)
        return Effect.flatMap(traced, () => {
          steps.push(step)
          onProgress({ type: "StepFinished", step })
          return countStep
        })
      })
  }
}
