import type { Outcome } from "@volguard/core"
import { run, type Operation } from "@volguard/runtime"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { intercept } from "./calls.js"
import { invoke, mapMethods, show, type PortPlans } from "./port-plan.js"
import { Process } from "./process.js"
import type { Answer, RunContext, Runner } from "./scenario.js"
import type { Trial } from "./trial.js"

/** How a runner's last process ended: with an answer, or with an error. */
export type Ending = Answer | { readonly error: unknown }

const FIRST_RESTART_MS = 1000
const MAX_STARTS = 200

const mapValues = <A, B>(record: Readonly<Record<string, A>>, map: (value: A, key: string) => B): Record<string, B> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]))

function asOutcome(value: unknown): Outcome | undefined {
  const shaped =
    typeof value === "object" && value !== null && "outcome" in value && "code" in value && "steps" in value
  return shaped ? (value as Outcome) : undefined
}

function canChange(ending: Ending): boolean {
  if ("error" in ending) return true
  const { outcome } = ending
  return outcome?.outcome === "refused"
    ? outcome.canClear
    : outcome?.outcome === "waiting" || outcome?.outcome === "failed"
}

export function describeEnding(ending: Ending): string {
  if ("error" in ending) return `fails: ${show(ending.error)}`
  const { outcome, value } = ending
  if (outcome) return `answers ${outcome.outcome} (${outcome.code}): ${outcome.message}`
  return value === undefined ? "returns" : `returns ${show(value)}`
}

/** Keeps one runner going as a kubelet would: it starts it again, with backoff, until it has a final answer. */
export class Supervisor {
  process: Process | undefined
  /** Set once it will not be started again. */
  ending: Ending | undefined
  /** Whether its calls wait for another runner to have its turn. */
  held = false
  private queued: (() => void)[] = []
  private starts = 0
  private restartMs = FIRST_RESTART_MS

  constructor(
    readonly name: string,
    readonly runner: Runner<unknown, PortPlans>,
    private readonly trial: Trial,
    private readonly restarts = true
  ) {}

  start(): void {
    const { trial, name } = this
    if (++this.starts > MAX_STARTS) trial.fail("it comes to an end", `It has been started ${MAX_STARTS} times.`)
    if (trial.breach) return
    const process = new Process(name, ++trial.processes, trial.loop)
    this.process = process
    if (this.starts === 1) trial.touch()
    const plans = trial.definition.ports(trial.world, process)
    for (const [key, plan] of Object.entries(plans)) {
      if (!("port" in plan && "writes" in plan)) {
        return trial.reject(`Give ${key} as { port, writes }, or through a function such as clusterPort.`)
      }
      const { port, writes, actors } = plan
      const unknown = typeof writes === "function" ? undefined : writes.find((method) => !(method in port))
      if (unknown !== undefined) return trial.reject(`The writes of ${key} name "${unknown}", which it does not have.`)
      if (actors) trial.pace.casts.add(actors)
    }
    const ports = mapValues(plans, (plan, port) =>
      mapMethods(plan.port, (method, args) => intercept(trial, { port, method, args, plan, process, supervisor: this }))
    )
    const context: RunContext<unknown, PortPlans> = {
      name,
      ports,
      world: trial.world,
      now: process.now,
      sleep: process.sleep,
      get signal() {
        return process.signal
      },
      get promised() {
        return mapValues(ports, (port) =>
          mapMethods(port, (method, args) => process.promise(invoke<Effect.Effect<unknown>>(port, method, args)))
        )
      }
    }
    const services = Context.unsafeMake<unknown>(
      new Map(Object.entries(ports).map(([key, port]) => [`volguard/${key}`, port]))
    )
    process.fork(
      Effect.provide(
        Effect.suspend(() => this.work(context)),
        services
      ),
      (exit) => this.ended(exit)
    )
  }

  private work(context: RunContext<unknown, PortPlans>): Effect.Effect<unknown, unknown, unknown> {
    const work = this.runner(context)
    if (Effect.isEffect(work)) return work
    if (work instanceof Promise) return Effect.tryPromise({ try: () => work, catch: (error) => error })
    if (typeof work !== "object") return Effect.dieMessage("A runner must give a Promise, an Effect or an operation.")
    return run(work as Operation<unknown>, { maxWaitMs: this.trial.patienceMs })
  }

  private ended(exit: Exit.Exit<unknown, unknown>): void {
    const { trial, name } = this
    if (Exit.isFailure(exit)) trial.failOnDefect(exit.cause)
    if (trial.breach) return
    const ending = Exit.isSuccess(exit)
      ? { runner: name, value: exit.value, outcome: asOutcome(exit.value) }
      : { error: Cause.squash(exit.cause) }
    this.process?.kill()
    trial.story?.event(`${name} ${describeEnding(ending)}`)
    if (!("error" in ending)) trial.check("its answer is true", () => trial.definition.onAnswer?.(trial.world, ending))
    if (!this.restarts || !canChange(ending) || trial.quietMs >= trial.patienceMs) return void (this.ending = ending)
    this.restartMs = trial.quietMs < FIRST_RESTART_MS ? FIRST_RESTART_MS : this.restartMs * 2
    trial.loop.after(this.restartMs, () => this.start())
  }

  crash(): void {
    this.process?.kill()
    this.release()
    this.trial.loop.after(FIRST_RESTART_MS, () => this.start())
  }

  /** Ends a controller that would never return. */
  stop(): void {
    this.process?.kill()
    this.ending ??= { runner: this.name, value: undefined, outcome: undefined }
  }

  inTurn<A, E>(process: Process, next: () => Effect.Effect<A, E>): Effect.Effect<A, E> {
    if (!process.alive) return Effect.interrupt
    if (!this.held) return next()
    return Effect.async((resume) => {
      this.queued.push(() => resume(Effect.suspend(() => this.inTurn(process, next))))
    })
  }

  release(): void {
    this.held = false
    for (const resume of this.queued.splice(0)) resume()
  }
}
