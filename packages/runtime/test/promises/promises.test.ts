import { act, done } from "@volguard/core"
import { Journal, PortError } from "@volguard/runtime"
import { call, defineOperation, fromPromises, plan, promised, run, step } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"

function greeting(write = async (_signal) => undefined) {
  let greeted = false
  return defineOperation({
    name: "greet",
    observe: async () => greeted,
    decide: (seen) => (seen ? done("Greeted", "It is said.") : act({ _tag: "Greet" }, "Say hello")),
    perform: (_step, { signal }) => write(signal).then(() => (greeted = true))
  })
}

it("plans and runs an operation made of async functions", async () => {
  const operation = greeting()
  expect(await plan(operation, {})).toMatchObject({ outcome: "planned", steps: [{ action: "Greet" }] })
  expect(await run(operation, {})).toMatchObject({ outcome: "done", steps: [{ action: "Greet" }] })
})

it.each([{ dryRun: true }, { timeout: 5000 }, { timeoutMs: "90s" }, { maxWaitMs: null }, { retries: NaN }])(
  "refuses the options %o, and writes nothing",
  async (options) => {
    const operation = greeting()
    expect(await run(operation, options)).toMatchObject({ code: "InvalidOption", malformed: true, steps: [] })
    expect(await run(operation, { dryRun: false, timeoutMs: Infinity })).toMatchObject({ outcome: "done", steps: [{}] })
  }
)

it.each([undefined, {}, { journal: Promise.resolve({}) }])("names the port that %o lacks", async (ports) => {
  const read = Effect.flatMap(Journal, (port) => port.get("a"))
  await expect(call(read, ports)).rejects.toMatchObject({
    code: "PortNeeded",
    message: expect.stringContaining("journal")
  })
})

it("takes a plain throw for an outage, and a PortError at its word", async () => {
  const throwing = (error) =>
    step(
      greeting(() => Promise.reject(error)),
      {}
    )
  expect(await throwing(new Error("reset"))).toMatchObject({ outcome: "failed", code: "Unavailable", message: "reset" })
  expect(await throwing(new PortError({ reason: "Forbidden", message: "no" }))).toMatchObject({ outcome: "refused" })
})

it("cancels the step under way, and rejects with the signal's reason", async () => {
  const controller = new AbortController()
  let stepSignal
  const operation = greeting((signal) => {
    stepSignal = signal
    setImmediate(() => controller.abort("enough"))
    return new Promise(() => undefined)
  })
  await expect(run(operation, { signal: controller.signal })).rejects.toBe("enough")
  expect(stepSignal.aborted).toBe(true)
})

it("starts nothing under a signal that is already aborted", async () => {
  const operation = greeting()
  await expect(run(operation, { signal: AbortSignal.abort("late") })).rejects.toBe("late")
  expect(await plan(operation, {})).toMatchObject({ outcome: "planned" })
})

class OneRecord {
  readonly capacity = 1
  #record = { key: "a", value: 1, version: "1" }
  async get(key) {
    if (key !== "a") throw new PortError({ reason: "Forbidden", message: "Only a." })
    return this.#record
  }
}

it("turns a class of async methods into a port, and back", async () => {
  const journal = fromPromises(new OneRecord())
  const read = Effect.flatMap(Journal, (port) => port.get("a"))
  expect(await call(read, { journal })).toMatchObject({ value: 1 })
  expect(promised(journal).capacity).toBe(1)
  await expect(promised(journal).get("b")).rejects.toBeInstanceOf(PortError)
})

it("hands each call of an async port its own cancellation signal", async () => {
  const controller = new AbortController()
  const aborted = []
  const journal = fromPromises((signal) => ({
    get: (key) =>
      new Promise(() => {
        signal.addEventListener("abort", () => aborted.push(key))
        setImmediate(() => controller.abort("enough"))
      })
  }))
  await expect(promised(journal, { signal: controller.signal }).get("a")).rejects.toBe("enough")
  expect(aborted).toEqual(["a"])
})
