import { done, refuse, toCondition, wait } from "@volguard/core"
import { toOutcome } from "@volguard/core/internal"
import { expect, it } from "vitest"

const now = Date.parse("2030-01-02T03:04:05.678Z")
const waiting = toOutcome(wait("Resizing", "The claim is growing."), [], now)

it("gives a refusal's code as the reason, and its remedy in the message", () => {
  const refused = toOutcome(refuse("TooSmall", "It is too small.", "Ask for more."), [], now)
  expect(toCondition(refused, { type: "Expanded", now, observedGeneration: 3 })).toEqual({
    type: "Expanded",
    status: "False",
    reason: "TooSmall",
    message: "It is too small. Ask for more.",
    lastTransitionTime: "2030-01-02T03:04:05Z",
    observedGeneration: 3
  })
})

it("stays equal while nothing changes, so that a reconciler does not wake itself", () => {
  const previous = toCondition(waiting, { type: "Expanded", now })
  expect(toCondition(waiting, { type: "Expanded", now: now + 60_000, previous })).toEqual(previous)
})

it("moves the transition time when the status changes", () => {
  const previous = toCondition(waiting, { type: "Expanded", now })
  const finished = toOutcome(done("Expanded", "It has grown."), [], now)
  expect(toCondition(finished, { type: "Expanded", now: now + 60_000, previous })).toMatchObject({
    status: "True",
    lastTransitionTime: "2030-01-02T03:05:05Z"
  })
})

it("reports a failure as unknown, within the API's length limit", () => {
  const failed = {
    outcome: "failed",
    code: "Unavailable",
    message: "x".repeat(40_000),
    steps: [],
    retryAfterMs: 1
  } as const
  const condition = toCondition(failed, { type: "Expanded", now })
  expect([condition.status, condition.message.length]).toEqual(["Unknown", 32_768])
})
