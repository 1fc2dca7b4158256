import { messageOf } from "@volguard/runtime/internal"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { landLate, titleOf, type Call } from "./calls.js"
import { Pace } from "./pace.js"
import { show } from "./port-plan.js"
import { Process } from "./process.js"
import type { AnyDefinition, CheckResult, Rival } from "./scenario.js"
import type { Script } from "./schedule.js"
import type { Story } from "./story.js"
import { Supervisor } from "./supervisor.js"
import { VirtualLoop } from "./virtual-loop.js"

/** A rule that did not hold. */
export interface Breach {
  readonly rule: string
  readonly message: string
}

type Delay = "lateWrite" | "laterWrite"

const DEFAULT_PATIENCE_MS = 60_000
/** How long real I/O may keep a runner silent. It is generous, since only a runner that hangs meets it. */
const MAX_REAL_SILENCE_MS = 30_000
const SECOND_CHANCE_MS = 10_000
const MAX_TIMERS = 200_000

function problemOf(test: () => CheckResult): string | undefined {
  try {
    const result = test()
    return result === false ? "" : typeof result === "string" ? result : undefined
  } catch (error) {
    return messageOf(error)
  }
}

/** One world, run under one schedule. */
export class Trial {
  readonly loop = new VirtualLoop()
  readonly pace: Pace = new Pace(this)
  readonly world: unknown
  readonly patienceMs: number
  readonly supervisors: Supervisor[] = []
  /** The rivals and other runners that have acted. */
  readonly intruders: string[] = []
  breach: Breach | undefined
  /** Whether anything may have changed the world behind the first runner's back. */
  disturbed = false
  /** Set for the last run, which must write nothing. */
  repeating = false
  calls = 0
  /** Grows with every write that is asked for or made, by anyone. */
  writes = 0
  processes = 0
  private lockstep = false
  private changedAt = this.loop.now
  private delayed: { readonly call: Call; readonly delay: Delay }[] = []
  private readonly callCounts = new Map<string, number>()
  private readonly invariants: readonly [string, (world: unknown) => CheckResult][]

  constructor(
    readonly definition: AnyDefinition,
    readonly script: Script,
    readonly story: Story | undefined
  ) {
    this.world = definition.setup({ now: () => this.loop.now })
    this.expectPlain("setup", this.world)
    this.patienceMs = definition.patienceMs ?? DEFAULT_PATIENCE_MS
    this.invariants = Object.entries(definition.invariants ?? {})
  }

  /** For how much virtual time nothing has changed. */
  get quietMs(): number {
    return this.loop.now - this.changedAt
  }

  touch(): void {
    this.changedAt = this.loop.now
  }

  changed(): void {
    this.writes++
    this.touch()
    this.checkInvariants()
  }

  fail(rule: string, message: string): void {
    this.breach ??= { rule, message }
    this.script.open = false
    for (const { process } of this.supervisors) process?.kill()
  }

  /** The scenario itself is at fault, mostly in a way that would let any code pass. */
  reject(message: string): void {
    this.fail("the scenario is sound", message)
  }

  /** Nothing waits for a scenario's hooks, so one that gives a Promise or an Effect would do nothing in time. */
  expectPlain<A>(hook: string, result: A): A {
    if (typeof result !== "object" || result === null) return result
    if (result instanceof Promise) result.catch(() => undefined)
    if (result instanceof Promise || Effect.isEffect(result)) this.reject(`The ${hook} must be synchronous.`)
    return result
  }

  failOnDefect(cause: Cause.Cause<unknown>): void {
    for (const defect of Cause.defects(cause)) this.fail("it has no defect", messageOf(defect))
  }

  check(rule: string, test: () => CheckResult): void {
    const problem = this.breach ? undefined : problemOf(() => this.expectVerdict(rule, test()))
    if (problem !== undefined) this.fail(rule, problem)
  }

  /** A count, a list or `null` looks like a verdict, and would pass whatever it held. */
  private expectVerdict(rule: string, result: CheckResult): CheckResult {
    const given: unknown = this.expectPlain("check", result)
    if (given === null || typeof given === "number" || Array.isArray(given)) {
      this.reject(`The check "${rule}" gives ${show(given)}, and must give a boolean, a text or nothing.`)
    }
    return result
  }

  checkInvariants(): void {
    for (const [rule, holds] of this.invariants) this.check(rule, () => holds(this.world))
  }

  nextPoint({ port, method: name }: Call): string {
    // Once faults have stopped, no call needs a name.
    if (!this.script.open) return ""
    const method = `${port}.${name}`
    const count = (this.callCounts.get(method) ?? 0) + 1
    this.callCounts.set(method, count)
    return `${method}#${count}`
  }

  noteWrite(call: Call): void {
    this.writes++
    if (this.repeating && !this.definition.ignoreWrite?.(call)) this.fail("a repeat writes nothing", titleOf(call))
  }

  delay(call: Call, delay: Delay): void {
    this.delayed.push({ call, delay })
    this.disturbed = true
  }

  takeDelayed(only?: Delay): readonly Call[] {
    const due = this.delayed.filter(({ delay }) => delay === (only ?? delay))
    this.delayed = this.delayed.filter((each) => !due.includes(each))
    return due.map(({ call }) => call)
  }

  /** Lets rivals, actors and other runners get in ahead of a call. */
  intrude(point: string, caller: Supervisor, isWrite: boolean): void {
    const { script, story, pace } = this
    if (script.concerns(point)) {
      if (pace.behind && script.choose(point, ["hurry"])) {
        story?.fault("the actors catch up")
        pace.catchUp()
      }
      for (const [name, rival] of Object.entries(this.definition.rivals ?? {})) {
        if (!this.breach && !this.intruders.includes(name)) this.admit(point, name, rival)
      }
    }
    if (isWrite && !this.breach) this.takeTurns(point, caller)
  }

  private admit(point: string, name: string, rival: Rival<unknown>): void {
    try {
      if (rival.when && !this.expectPlain("rival", rival.when(this.world))) return
      if (!this.script.choose(point, ["rival"], name)) return
      this.story?.fault(`a rival acts: ${name}`)
      this.intruders.push(name)
      this.disturbed = true
      this.expectPlain("rival", rival.act(this.world))
    } catch (error) {
      return this.reject(`The rival "${name}" has thrown: ${messageOf(error)}`)
    }
    this.changed()
    this.pace.nudge()
  }

  private takeTurns(point: string, caller: Supervisor): void {
    const { script, story, definition, supervisors } = this
    const waiting = supervisors.find(({ held }) => held)
    if (waiting) {
      if (!this.lockstep && !(script.concerns(point) && script.choose(point, ["switch"]))) return
      if (!this.lockstep) story?.fault(`${caller.name} is held up, and ${waiting.name} goes on`)
      caller.held = true
      return waiting.release()
    }
    if (supervisors.length > 1 || !script.concerns(point)) return
    for (const [name, other] of Object.entries(definition.others ?? { "second runner": {} })) {
      const kind = script.choose(point, ["overtake", "lockstep"], name)
      if (kind === undefined) continue
      this.lockstep = kind === "lockstep"
      story?.fault(`${name} starts, and ${this.lockstep ? "takes turns with" : "overtakes"} ${caller.name}`)
      this.intruders.push(name)
      this.disturbed = true
      caller.held = true
      const supervisor = new Supervisor(name, other.run ?? definition.run, this)
      supervisors.push(supervisor)
      return supervisor.start()
    }
  }

  /** Starts the scenario's runner, and drives everything until all runners have ended. */
  async runOnce(restarts = true): Promise<Supervisor> {
    const supervisor = new Supervisor("runner", this.definition.run, this, restarts)
    this.supervisors.push(supervisor)
    supervisor.start()
    for (let timers = 0; timers < MAX_TIMERS; timers++) {
      await this.idle()
      if (this.over) return supervisor
      await this.moveOn()
    }
    this.fail("it comes to an end", `It is still busy after ${MAX_TIMERS} timers.`)
    return supervisor
  }

  private get over(): boolean {
    return this.breach !== undefined || this.supervisors.every(({ ending }) => ending)
  }

  /** Ends when every runner has ended or is waiting for something that the trial controls. */
  private async idle(): Promise<void> {
    const { loop } = this
    for (loop.drain(); !this.over; loop.drain()) {
      const busy = this.supervisors.some(({ process }) => process?.alive && process.waits === 0)
      if (await loop.stirsWithin(busy ? MAX_REAL_SILENCE_MS : (this.definition.realIdleMs ?? 0))) continue
      if (!busy) return
      this.fail("it comes to an end", `It has made no call for ${MAX_REAL_SILENCE_MS / 1000} s of real time.`)
    }
  }

  private async moveOn(): Promise<void> {
    const { loop, supervisors, definition } = this
    const held = supervisors.find((supervisor) => supervisor.held)
    if (held) return held.release()
    if (definition.endless && loop.nextAt > this.changedAt + this.patienceMs) {
      if (this.delayed.length > 0) return this.landDelayed()
      // Real I/O can outlast `realIdleMs` on a busy machine, so a world that is not yet right gets longer.
      if (definition.realIdleMs !== undefined && !this.looksSettled() && (await loop.stirsWithin(SECOND_CHANCE_MS)))
        return
      return supervisors.forEach((supervisor) => supervisor.stop())
    }
    if (loop.nextAt < Infinity) {
      loop.advance()
      return this.pace.poll()
    }
    if (definition.realIdleMs === undefined || !(await loop.stirsWithin(MAX_REAL_SILENCE_MS))) {
      this.fail(
        "it comes to an end",
        "It waits, with no timer, for something that never comes. Real I/O needs realIdleMs."
      )
    }
  }

  private looksSettled(): boolean {
    const answer = { runner: "runner", value: undefined, outcome: undefined }
    return problemOf(() => this.definition.settled?.(this.world, answer, this.intruders)) === undefined
  }

  /** Lands the writes that are still on their way, and lets the actors finish. */
  calmDown(): void {
    this.script.open = false
    if (this.breach) return
    this.landDelayed()
    this.pace.catchUp()
  }

  private landDelayed(): void {
    if (this.delayed.length === 0) return
    new Process("network", 0, this.loop).fork(landLate(this, this.takeDelayed()), () => undefined)
    this.loop.drain()
  }
}
