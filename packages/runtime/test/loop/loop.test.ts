import { describe, expect, it } from "@effect/vitest"
import { act, done, InvalidInputError, refuse, wait } from "@volguard/core"
import { defineOperation, plan, PortError, requireDone, run, step } from "@volguard/runtime"
import { validated } from "@volguard/runtime/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Metric from "effect/Metric"
import * as TestClock from "effect/TestClock"
import * as Tracer from "effect/Tracer"

/** Counts up to three, one write at a time. Each entry of `errors` fails one write. */
function counter({ errors = [], ...overrides } = {}) {
  const world = { count: 0, attempts: 0 }
  const operation = defineOperation({
    name: "count",
    observe: Effect.sync(() => world.count),
    decide: (count) => (count < 3 ? act({ _tag: "Add" }, `Count to ${count + 1}`) : done("Counted", "It is three.")),
    perform: () =>
      Effect.suspend(() => {
        const reason = errors[world.attempts++]
        return reason ? new PortError({ reason, message: "No." }) : Effect.sync(() => world.count++)
      }),
    ...overrides
  })
  return { world, operation }
}

/** Runs on the test clock, and adds how long that took by it. */
const timed = (effect) =>
  Effect.gen(function* () {
    const start = yield* Clock.currentTimeMillis
    const fiber = yield* Effect.fork(Effect.zip(effect, Clock.currentTimeMillis))
    yield* TestClock.adjust("1 hour")
    const [outcome, end] = yield* Fiber.join(fiber)
    return { ...outcome, tookMs: end - start }
  })

const descriptions = (outcome) => outcome.steps.map(({ description }) => description)
const waitsForEver = { decide: () => wait("Held", "It is held.", { retryAfterMs: 60_000 }) }

describe("run", () => {
  it.effect("lists the writes that it made, and none on a repeat", () =>
    Effect.gen(function* () {
      const { operation } = counter()
      expect(descriptions(yield* run(operation))).toEqual(["Count to 1", "Count to 2", "Count to 3"])
      expect(yield* run(operation)).toEqual({ outcome: "done", code: "Counted", message: "It is three.", steps: [] })
    })
  )

  it.effect("looks again at once after a lost race", () =>
    Effect.gen(function* () {
      const { operation } = counter({ errors: ["Conflict", "AlreadyExists", "NotFound"] })
      expect(yield* timed(run(operation))).toMatchObject({ outcome: "done", tookMs: 0, steps: { length: 3 } })
    })
  )

  it.effect("rides out five outages in a row with backoff, and fails on the sixth", () =>
    Effect.gen(function* () {
      const outages = (count) => timed(run(counter({ errors: Array(count).fill("Unavailable") }).operation))
      expect(yield* outages(5)).toMatchObject({ outcome: "done", tookMs: 6200 })
      expect(yield* outages(6)).toMatchObject({ outcome: "failed", code: "Unavailable" })
    })
  )

  it.effect("counts outages afresh after each write", () =>
    Effect.gen(function* () {
      const errors = ["Unavailable", undefined, "Unavailable", undefined, "Unavailable"]
      expect(yield* timed(run(counter({ errors }).operation, { retries: 1 }))).toMatchObject({ outcome: "done" })
    })
  )

  it.effect.each([
    ["Failed", "failed"],
    ["Forbidden", "refused"],
    ["Invalid", "refused"],
    ["Refused", "refused"]
  ])("does not retry the error %s", ([reason, outcome]) =>
    Effect.gen(function* () {
      const { world, operation } = counter({ errors: [undefined, reason] })
      expect(yield* run(operation)).toMatchObject({ outcome, code: reason, steps: [{ description: "Count to 1" }] })
      expect(world.attempts).toBe(2)
    })
  )

  it.effect("gives every wait a deadline", () =>
    Effect.gen(function* () {
      const { operation } = counter(waitsForEver)
      expect(yield* timed(run(operation))).toMatchObject({ outcome: "waiting", code: "Held", tookMs: 600_000 })
      expect(yield* timed(run(operation, { maxWaitMs: 500 }))).toMatchObject({ code: "Held", tookMs: 500 })
      expect(yield* timed(run(operation, { timeoutMs: 900_000 }))).toMatchObject({ code: "Held", tookMs: 900_000 })
    })
  )

  it.effect("ends a wait when the watch fires, and by its timer when the watch fails", () =>
    Effect.gen(function* () {
      const waitUntilTenMs = (changed) =>
        counter({
          observe: Effect.map(Clock.currentTimeMillis, (now) => now % 3_600_000),
          decide: (now) => (now < 10 ? wait("Early", "Too early.") : done("Late", "Late enough.")),
          changed: () => changed
        }).operation
      expect(yield* timed(run(waitUntilTenMs(Effect.sleep(10))))).toMatchObject({ code: "Late", tookMs: 10 })
      const broken = Effect.fail(new PortError({ reason: "Forbidden", message: "No watch." }))
      expect(yield* timed(run(waitUntilTenMs(broken)))).toMatchObject({ code: "Late", tookMs: 2000 })
    })
  )

  it.effect("interrupts a step at the deadline", () =>
    Effect.gen(function* () {
      const outcome = yield* timed(run(counter({ perform: () => Effect.never }).operation, { timeoutMs: 50 }))
      expect(outcome).toMatchObject({ outcome: "waiting", code: "DeadlineExceeded", steps: [], tookMs: 50 })
    })
  )

  it.effect("does not blame the deadline on a wait that has ended", () =>
    Effect.gen(function* () {
      const decide = (_count, { now }) => (now < 1000 ? wait("Held", "It is held.") : act({ _tag: "Add" }, "Count"))
      const { operation } = counter({ decide, perform: () => Effect.never })
      expect(yield* timed(run(operation, { timeoutMs: 9000 }))).toMatchObject({ code: "DeadlineExceeded" })
    })
  )

  it.effect("fails on a step that succeeds and changes nothing", () =>
    Effect.gen(function* () {
      const outcome = yield* run(counter({ perform: () => Effect.void }).operation)
      expect(outcome).toMatchObject({ outcome: "failed", code: "NoProgress", steps: { length: 8 } })
    })
  )

  it.effect("reports each step, its bytes, and a wait only once", () =>
    Effect.gen(function* () {
      let written = false
      const events = []
      const { operation } = counter({
        decide: () => (written ? wait("Held", "It is held.") : act({ _tag: "Copy" }, "Copy")),
        perform: (_step, reportBytes) => Effect.sync(() => ((written = true), reportBytes(1n, 2n)))
      })
      yield* timed(run(operation, { maxWaitMs: 10_000, onProgress: (event) => events.push(event.type) }))
      expect(events).toEqual(["StepStarted", "Bytes", "StepFinished", "Waiting"])
    })
  )
})

describe("step", () => {
  it.effect("hands back a wait, an outage and lasting contention without sleeping", () =>
    Effect.gen(function* () {
      expect(yield* step(counter(waitsForEver).operation)).toMatchObject({
        outcome: "waiting",
        since: "1970-01-01T00:00:00.000Z",
        retryAfterMs: 60_000
      })
      expect(yield* step(counter({ errors: ["Unavailable"] }).operation)).toMatchObject({ outcome: "failed" })
      expect(yield* step(counter({ errors: Array(8).fill("Conflict") }).operation)).toMatchObject({ code: "Contended" })
    })
  )
})

describe("plan", () => {
  it.effect("goes as far as it can predict, and writes nothing", () =>
    Effect.gen(function* () {
      const blind = counter()
      const sighted = counter({ predict: (count) => count + 1, hold: () => Effect.die("A plan takes no lock.") })
      expect(descriptions(yield* plan(blind.operation))).toEqual(["Count to 1"])
      expect(yield* plan(sighted.operation)).toMatchObject({ outcome: "planned", steps: { length: 3 } })
      expect(blind.world.attempts + sighted.world.attempts).toBe(0)
    })
  )

  it.effect("shows a refusal that lies ahead", () =>
    Effect.gen(function* () {
      const { operation } = counter({
        decide: (count) => (count === 0 ? act({ _tag: "Add" }, "Add") : refuse("Full", "It is full.", "Empty it.")),
        predict: (count) => count + 1
      })
      expect(yield* plan(operation)).toMatchObject({ outcome: "refused", code: "Full" })
    })
  )
})

describe("a lock", () => {
  it.effect("is taken only for a write, is followed by a fresh look, and is released", () =>
    Effect.gen(function* () {
      const log = []
      const { world, operation } = counter({
        hold: () =>
          Effect.acquireRelease(
            // The previous holder has done all but the last step.
            Effect.sync(() => void (log.push("take"), (world.count = 2))),
            () => Effect.sync(() => log.push("release"))
          )
      })
      expect(descriptions(yield* run(operation))).toEqual(["Count to 3"])
      yield* run(operation)
      expect(log).toEqual(["take", "release"])
    })
  )

  it.effect("held by another stops every write", () =>
    Effect.gen(function* () {
      const { world, operation } = counter({ hold: () => Effect.succeed(wait("Locked", "It is locked.")) })
      expect(yield* step(operation)).toMatchObject({ outcome: "waiting", code: "Locked" })
      expect(world.attempts).toBe(0)
    })
  )
})

it.effect("refuses a malformed request, which requireDone turns into a typed error", () =>
  Effect.gen(function* () {
    const malformed = validated("count", () => {
      throw new InvalidInputError("InvalidCount", "It is no number.", "Give one.")
    })
    expect(yield* Effect.flip(requireDone(run(malformed)))).toMatchObject({
      _tag: "NotDoneError",
      outcome: { outcome: "refused", code: "InvalidCount", remedy: "Give one.", malformed: true }
    })
    expect(yield* requireDone(run(validated("count", () => counter().operation)))).toMatchObject({ code: "Counted" })
  })
)

it.effect("gives a tracer a span for the call and one for each write", () =>
  Effect.gen(function* () {
    const builtIn = yield* Effect.tracer
    const names = []
    const tracer = Tracer.make({
      span: (...args) => (names.push(args[0]), builtIn.span(...args)),
      context: (work) => work()
    })
    yield* Effect.withTracer(run(counter().operation), tracer)
    expect(names).toEqual(["volguard.count", ...Array(3).fill("volguard.count.Add")])
  })
)

it.effect("counts writes and outcomes by operation", () =>
  Effect.gen(function* () {
    yield* run(counter({ name: "metered" }).operation)
    const metered = (yield* Metric.snapshot).filter(({ metricKey }) =>
      metricKey.tags.some(({ value }) => value === "metered")
    )
    expect(
      Object.fromEntries(metered.map(({ metricKey, metricState }) => [metricKey.name, metricState.count]))
    ).toEqual({
      volguard_steps_total: 3,
      volguard_outcomes_total: 1
    })
  })
)
