import { PortError } from "@volguard/runtime"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { describeCall, invoke, isWrite, show, type PortPlan } from "./port-plan.js"
import type { Process } from "./process.js"
import type { Supervisor } from "./supervisor.js"
import type { PortCall } from "./scenario.js"
import type { FaultKind } from "./schedule.js"
import type { Trial } from "./trial.js"

type Reply = Effect.Effect<unknown, unknown>

/** A call on its way to a port. */
export interface Call extends PortCall {
  readonly plan: PortPlan
  readonly process: Process
  readonly supervisor: Supervisor
}

const MAX_CALLS = 50_000
const WRITE_FAULTS = ["crashBefore", "crashAfter", "lostReply", "failedWrite", "lateWrite", "laterWrite"] as const
const READ_VARIANTS = { staleRead: "stale", partialRead: "partial", missedEvent: "deaf" } as const
const READ_STORIES = {
  failedRead: "fails",
  staleRead: "is answered from a cache that is behind",
  partialRead: "gets only part of its answer",
  missedEvent: "misses an event"
}

export const titleOf = ({ process, port, plan, method, args }: Call): string =>
  `${process.name}: ${port} ${describeCall(plan, method, args)}`

const outage = ({ port }: Call): Reply =>
  Effect.fail(new PortError({ reason: "Unavailable", message: `No reply came from the simulated ${port}.` }))

function replyOf(call: Call, port: object): Reply {
  const reply = invoke<Reply>(port, call.method, call.args)
  if (Effect.isEffect(reply)) return reply
  return Effect.dieMessage(`${call.port}.${call.method} gives no Effect. Make the port with fromPromises.`)
}

const perform = (call: Call, port: object = call.plan.port): Reply => Effect.suspend(() => replyOf(call, port))

function reasonOf(cause: Cause.Cause<unknown>): string {
  const error = Cause.squash(cause)
  return error instanceof PortError ? error.reason : show(error)
}

/** Makes a write, then checks the invariants. */
export function land(trial: Trial, call: Call, note = "", port?: object): Reply {
  return Effect.flatMap(Effect.exit(perform(call, port)), (exit) => {
    trial.story?.event(`${titleOf(call)}${note}${Exit.isSuccess(exit) ? "" : ` → ${reasonOf(exit.cause)}`}`)
    if (Exit.isSuccess(exit) && !trial.definition.ignoreWrite?.(call)) trial.changed()
    else trial.checkInvariants()
    return exit
  })
}

export const landLate = (trial: Trial, calls: readonly Call[]): Effect.Effect<void> =>
  Effect.forEach(
    calls,
    (call) => Effect.map(Effect.exit(land(trial, call, " (the delayed write lands)")), () => trial.pace.nudge()),
    { discard: true }
  )

function write(trial: Trial, call: Call, point: string): Reply {
  const { script, story, pace } = trial
  const { partial } = call.plan
  const kinds: readonly FaultKind[] =
    partial && call.method in partial ? [...WRITE_FAULTS, "crashMidway"] : WRITE_FAULTS
  const fault = script.concerns(point) ? script.choose(point, kinds) : undefined
  if (fault) trial.touch()
  const crash = (when: string): Reply => {
    story?.fault(`${call.process.name} crashes ${when}`)
    call.supervisor.crash()
    return Effect.interrupt
  }
  if (fault === "crashBefore")
    return crash(`just before: ${story ? describeCall(call.plan, call.method, call.args) : ""}`)
  if (fault === "failedWrite" || fault === "lateWrite" || fault === "laterWrite") {
    story?.fault(`${titleOf(call)} ${fault === "failedWrite" ? "fails" : "times out, but is still on its way"}`)
    if (fault !== "failedWrite") trial.delay(call, fault)
    return outage(call)
  }
  return Effect.flatMap(Effect.exit(land(trial, call, "", fault === "crashMidway" ? partial : undefined)), (exit) => {
    if (trial.breach) return Effect.interrupt
    if (fault === "lostReply") story?.fault("the reply is lost")
    const crashed = fault === "crashAfter" || fault === "crashMidway"
    const reply = crashed
      ? crash(fault === "crashAfter" ? "just after it" : "halfway through it")
      : fault
        ? outage(call)
        : exit
    pace.afterWrite(point)
    return reply
  })
}

function read(trial: Trial, call: Call, point: string): Reply {
  if (!trial.script.concerns(point)) return replyOf(call, call.plan.port)
  const variants = (["staleRead", "partialRead", "missedEvent"] as const).filter(
    (kind) => call.method in (call.plan[READ_VARIANTS[kind]] ?? {})
  )
  const fault = trial.script.choose(point, ["failedRead", ...variants])
  if (fault === undefined) return perform(call)
  trial.story?.fault(`${titleOf(call)} ${READ_STORIES[fault]}`)
  trial.touch()
  return fault === "failedRead" ? outage(call) : perform(call, call.plan[READ_VARIANTS[fault]])
}

/** Takes a runner's call through whatever the schedule has in store for it. */
export function intercept(trial: Trial, call: Call): Reply {
  const { process, supervisor } = call
  return Effect.suspend(() => {
    if (!process.alive) return Effect.interrupt
    process.waits++
    trial.loop.stir()
    const attempt = (): Reply => {
      if (++trial.calls > MAX_CALLS) trial.fail("it comes to an end", `It is still busy after ${MAX_CALLS} calls.`)
      const writes = isWrite(call.plan, call.method, call.args)
      const point = trial.nextPoint(call)
      if (writes) trial.noteWrite(call)
      trial.intrude(point, supervisor, writes)
      return supervisor.inTurn(process, () => {
        if (!writes) return read(trial, call, point)
        const late = trial.takeDelayed("lateWrite")
        if (late.length === 0) return write(trial, call, point)
        return Effect.flatMap(landLate(trial, late), () =>
          process.alive ? write(trial, call, point) : Effect.interrupt
        )
      })
    }
    const reply = Effect.suspend(() => supervisor.inTurn(process, attempt))
    return Effect.onExit(reply, (exit) => {
      process.waits--
      // Seen here, since the code under test may swallow it.
      if (Exit.isFailure(exit)) trial.failOnDefect(exit.cause)
      return Effect.void
    })
  })
}
