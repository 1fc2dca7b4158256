import type { Outcome } from "@volguard/core"
import type { Operation } from "@volguard/runtime"
import type { Promised } from "@volguard/runtime/promise"
import type * as Effect from "effect/Effect"
import type { FaultKind } from "./schedule.js"
import type { PortPlans, PortsOf } from "./port-plan.js"

/** One life of a runner, from its start until it returns or crashes. */
export interface RunnerProcess {
  /** `runner`, or the name of one of the `others`. */
  readonly name: string
  /** Aborted when the process ends, however it does. Whatever dies with a process, such as a lock, can listen. */
  readonly signal: AbortSignal
  /** The virtual time, in epoch milliseconds. */
  now(): number
  /** Waits in virtual time. */
  sleep(ms: number): Promise<void>
}

/** What the code under test is given. After a crash, nothing that it calls has any effect. */
export interface RunContext<World, Plans extends PortPlans> extends RunnerProcess {
  /** The faulty ports. */
  readonly ports: PortsOf<Plans>
  /** The same, with methods that give Promises. */
  readonly promised: { readonly [K in keyof Plans]: Promised<Plans[K]["port"]> }
  /** For building the request. What is done to the world directly meets no faults. */
  readonly world: World
}

/** The code under test. It is started again after a crash, an error, or an outcome that can still change. */
export type Runner<World, Plans extends PortPlans> = (
  context: RunContext<World, Plans>
) => Operation<unknown> | Effect.Effect<unknown, unknown, unknown> | Promise<unknown>

/** Nothing or `true` passes. `false`, a text that says what is wrong, or a throw does not. */
export type CheckResult = boolean | string | undefined | void

/** What a runner returned. */
export interface Answer {
  readonly runner: string
  readonly value: unknown
  /** The value, if it is an operation's outcome. */
  readonly outcome: Outcome | undefined
}

/** Another writer, who acts once, at any point. */
export interface Rival<World> {
  /** Whether it could act now. By default it always can. */
  readonly when?: (world: World) => boolean
  readonly act: (world: World) => unknown
  /** The codes of outcomes that are right once it has acted, besides the outcome of a run without faults. */
  readonly justifies?: readonly string[]
}

/** Another process, which starts just ahead of any one write. */
export interface OtherRunner<World, Plans extends PortPlans> {
  /** By default the scenario's own `run`. */
  readonly run?: Runner<World, Plans>
  /** As for a rival. */
  readonly justifies?: readonly string[]
}

/** A call that a runner has made. */
export interface PortCall {
  readonly port: string
  readonly method: string
  readonly args: readonly unknown[]
}

/** A world, the code to run in it, and what must hold whatever goes wrong. */
export interface ScenarioDefinition<World, Plans extends PortPlans> {
  readonly name: string
  /** Makes the same world afresh for each schedule. Simulators take their time from `now`. */
  readonly setup: (clock: { readonly now: () => number }) => World
  /** Called for each process. */
  readonly ports: (world: World, process: RunnerProcess) => Plans
  readonly run: Runner<World, Plans>
  /** Checked after every write: a runner's, a rival's or an actor's. Never call the decision under test here. */
  readonly invariants?: Readonly<Record<string, (world: World) => CheckResult>>
  /** Checked the moment that any runner returns, which catches a success reported too early. */
  readonly onAnswer?: (world: World, answer: Answer) => CheckResult
  /** Checked once faults have stopped and all is quiet. `intruders` names the rivals and other runners that acted. */
  readonly settled?: (world: World, answer: Answer, intruders: readonly string[]) => CheckResult
  /** What should not be left at the end. */
  readonly strays?: (world: World, answer: Answer, intruders: readonly string[]) => readonly string[]
  /** The end state as plain data, without ids. It must equal a fault-free run's, unless a rival has acted. */
  readonly state?: (world: World) => unknown
  readonly rivals?: Readonly<Record<string, Rival<World>>>
  /** By default one, `second runner`, with the same code. */
  readonly others?: Readonly<Record<string, OtherRunner<World, Plans>>>
  /** Writes that a repeat may make, such as those of Leases and Events. */
  readonly ignoreWrite?: (call: PortCall) => boolean
  /** Kinds of fault to leave out. */
  readonly without?: readonly FaultKind[]
  /** The virtual time with nothing changing after which a runner is not tried again. A minute by default. */
  readonly patienceMs?: number
  /** For a controller that never returns: it is stopped once nothing has changed for `patienceMs`. */
  readonly endless?: boolean
  /** For code that does real I/O while it watches or sleeps: the real silence after which it counts as idle. */
  readonly realIdleMs?: number
}

/** Ready for `explore`. */
export interface Scenario {
  readonly name: string
}

/** A scenario that others can be derived from. */
export interface DefinedScenario<World, Plans extends PortPlans> extends Scenario {
  /** The same with some parts replaced, such as `run` with a known-bad variant. */
  with(changes: Partial<ScenarioDefinition<World, Plans>>): DefinedScenario<World, Plans>
}

export type AnyDefinition = ScenarioDefinition<unknown, PortPlans>

/** Describes a scenario for the explorer. */
export function defineScenario<World, Plans extends PortPlans>(
  definition: ScenarioDefinition<World, Plans>
): DefinedScenario<World, Plans> {
  return { ...definition, with: (changes) => defineScenario({ ...definition, ...changes }) }
}
