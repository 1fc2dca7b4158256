import { isDeepStrictEqual } from "node:util"
import { show } from "./port-plan.js"
import type { Answer, AnyDefinition } from "./scenario.js"
import { Script, type Fault, type Schedule } from "./schedule.js"
import type { Story } from "./story.js"
import { describeEnding, type Ending } from "./supervisor.js"
import { Trial, type Breach } from "./trial.js"

/** How a run ended. That of the run without faults is what all others are held to. */
export interface End {
  readonly answer: Answer
  readonly state: unknown
}

export interface TrialResult {
  /** The faults that did strike, in order. */
  readonly struck: Schedule
  /** The faults that could have struck after the last of those. */
  readonly offers: readonly Fault[]
  readonly breach: Breach | undefined
  readonly end: End | undefined
}

export interface TrialOptions {
  readonly baseline?: End
  readonly recordOffers?: boolean
  readonly story?: Story
}

function isAsExpected(trial: Trial, ending: Ending, baseline: End | undefined): boolean {
  if ("error" in ending) return false
  const { outcome } = ending
  const expected = baseline?.answer.outcome
  if (!outcome || !expected) return baseline !== undefined || outcome?.outcome !== "failed"
  if (outcome.outcome === expected.outcome && (outcome.outcome === "done" || outcome.code === expected.code))
    return true
  const { rivals, others } = trial.definition
  return trial.intruders.some((name) => (rivals?.[name] ?? others?.[name])?.justifies?.includes(outcome.code))
}

function judgeEnding(trial: Trial, ending: Ending | undefined, baseline: End | undefined): void {
  if (trial.breach || !ending || isAsExpected(trial, ending, baseline)) return
  const expected = baseline ? ` Without faults it ${describeEnding(baseline.answer)}` : ""
  trial.fail("it ends as a run without faults does", `It ${describeEnding(ending)}${expected}`)
}

function judgeWorld(trial: Trial, answer: Answer, baseline: End | undefined): End {
  const { definition, world, intruders } = trial
  trial.check("it settles", () => definition.settled?.(world, answer, intruders))
  trial.check("it leaves nothing stray", () => definition.strays?.(world, answer, intruders).join(", ") || true)
  const state = trial.expectPlain("state", definition.state?.(world))
  const alone = intruders.every((name) => !definition.rivals?.[name] && !definition.others?.[name]?.run)
  if (baseline && alone && !isDeepStrictEqual(state, baseline.state)) {
    trial.fail("it ends in the state that a run without faults does", `${show(state)} is not ${show(baseline.state)}`)
  }
  return { answer, state }
}

async function conduct(trial: Trial, baseline: End | undefined): Promise<End | undefined> {
  trial.checkInvariants()
  let { ending } = await trial.runOnce()
  if (trial.calls === 0 && ending && !("error" in ending)) {
    trial.reject("The runner has made no call through `ports` or `promised`, so no fault can reach it.")
  }
  for (const supervisor of trial.supervisors) {
    if (supervisor.runner === trial.definition.run) judgeEnding(trial, supervisor.ending, baseline)
  }
  trial.calmDown()
  let repeatedIdly = false
  // An endless controller has to notice for itself: a fresh start would hide an event that it had missed.
  if (trial.disturbed && !trial.definition.endless && !trial.breach) {
    trial.story?.event("faults have stopped, and the request is repeated")
    const { writes, loop } = trial
    const started = loop.now
    ending = (await trial.runOnce()).ending
    judgeEnding(trial, ending, baseline)
    trial.calmDown()
    repeatedIdly = trial.writes === writes && loop.now === started
  }
  if (trial.breach || !ending || "error" in ending) return undefined
  const end = judgeWorld(trial, ending, baseline)
  if (trial.breach) return undefined
  // That run met the settled world and wrote nothing, which is what one more would show.
  if (repeatedIdly) return end
  trial.story?.event("all is settled, and the request is repeated")
  trial.repeating = true
  judgeEnding(trial, (await trial.runOnce(false)).ending, baseline ?? end)
  return end
}

/** Runs a scenario under one schedule, then without faults until it has settled, then once more. */
export async function runTrial(
  definition: AnyDefinition,
  schedule: Schedule,
  options: TrialOptions
): Promise<TrialResult> {
  const script = new Script(schedule, options.recordOffers ?? false, definition.without ?? [])
  const trial = new Trial(definition, script, options.story)
  try {
    const end = await conduct(trial, options.baseline)
    return { struck: script.struck, offers: script.offers, breach: trial.breach, end }
  } finally {
    for (const { process } of trial.supervisors) process?.kill()
    trial.loop.drain()
  }
}
