import { runTrial, type End } from "./judge.js"
import type { AnyDefinition } from "./scenario.js"
import { formatSchedule, type Schedule } from "./schedule.js"
import { Story, withoutPorts } from "./story.js"
import type { Breach } from "./trial.js"

/** A schedule under which a rule did not hold. */
export interface Violation {
  /** The name of an invariant, or one of the explorer's own rules, such as `a repeat writes nothing`. */
  readonly rule: string
  readonly message: string
  /** The faults, as `replay` takes them. */
  readonly schedule: string
  /** What happened, numbered, ending with the line that replays it. */
  readonly story: string
}

const MAX_EARLIER_CALLS = 30

/** Schedules with one fault fewer, then with one fault at an earlier call. */
function* simpler(schedule: Schedule): Generator<Schedule> {
  for (const index of schedule.keys()) yield schedule.toSpliced(index, 1)
  for (const [index, fault] of schedule.entries()) {
    const stem = fault.slice(0, fault.lastIndexOf("#") + 1)
    const calls = Math.min(Number(fault.slice(stem.length)), MAX_EARLIER_CALLS)
    for (let call = 1; call < calls; call++) yield schedule.with(index, `${stem}${call}`)
  }
}

export async function shrink(
  definition: AnyDefinition,
  schedule: Schedule,
  baseline: End | undefined
): Promise<Schedule> {
  for (const candidate of simpler(schedule)) {
    const { breach, struck } = await runTrial(definition, candidate, { baseline })
    if (breach) return shrink(definition, struck, baseline)
  }
  return schedule
}

export function violationOf(definition: AnyDefinition, schedule: Schedule, breach: Breach, story: Story): Violation {
  const line = formatSchedule(schedule)
  const verdict = `Broken: "${breach.rule}".${breach.message && ` ${withoutPorts(breach.message)}`}`
  const replay = `Replay: await replay(scenario, ${JSON.stringify(line)})`
  return { ...breach, schedule: line, story: story.told(definition.name, verdict, replay) }
}

/** Shrinks a failing schedule, and runs it again to write down what happens. */
export async function explain(
  definition: AnyDefinition,
  found: { readonly struck: Schedule; readonly breach: Breach },
  baseline: End | undefined
): Promise<Violation> {
  const schedule = await shrink(definition, found.struck, baseline)
  const story = new Story()
  const { breach } = await runTrial(definition, schedule, { baseline, story })
  const elusive = `${found.breach.message} It did not happen again, so the scenario is not deterministic.`
  return violationOf(definition, schedule, breach ?? { rule: found.breach.rule, message: elusive }, story)
}
