import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { checkOptions, definitionOf } from "./input.js"
import { runTrial, type End } from "./judge.js"
import type { AnyDefinition, Scenario } from "./scenario.js"
import { formatSchedule, parseSchedule, type Fault, type Schedule } from "./schedule.js"
import { Story } from "./story.js"
import type { Breach } from "./trial.js"
import { explain, violationOf, type Violation } from "./violation.js"

/** How far to search. */
export interface ExploreOptions {
  /** The most schedules to try: 2,000 by default. A depth that does not fit is sampled. */
  readonly budget?: number
  /** Every schedule of up to this many faults is run, on top of the budget. */
  readonly exhaustiveTo?: 0 | 1 | 2
  /** The most faults in a schedule: 6 by default. */
  readonly maxFaults?: number
  /** Picks the samples and the deeper schedules. */
  readonly seed?: number
}

/** What a search found. It stops at its first violation. */
export interface Exploration {
  /** The distinct schedules that were run, the one without faults included. */
  readonly schedules: number
  /** How many of them had no fault, one, two and so on. */
  readonly byFaults: readonly number[]
  /** Every schedule of up to this many faults was run. */
  readonly exhaustiveTo: number
  readonly violation?: Violation
}

/** The part of what is left of the budget that goes to a depth that does not fit. The rest goes deeper. */
const SAMPLE_SHARE = 0.75
const MAX_FRUITLESS_WALKS = 200

/** Mulberry32: numbers below `bound`, the same for one seed. */
function seeded(seed: number): (bound: number) => number {
  let state = seed
  return (bound) => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * bound)
  }
}

class Search {
  readonly byFaults: number[] = []
  readonly seen = new Set<string>()
  baseline: End | undefined
  /** Whether a fault has found no call to strike, as happens when the code's calls vary from run to run. */
  strayed = false
  found: { readonly struck: Schedule; readonly breach: Breach } | undefined

  constructor(
    private readonly definition: AnyDefinition,
    private readonly random: (bound: number) => number
  ) {}

  /** Gives the faults that could follow. */
  async attempt(schedule: Schedule, recordOffers: boolean): Promise<readonly Fault[]> {
    const { baseline, definition } = this
    const { struck, offers, breach, end } = await runTrial(definition, schedule, { baseline, recordOffers })
    const line = formatSchedule(struck)
    if (!this.seen.has(line)) this.byFaults[struck.length] = (this.byFaults[struck.length] ?? 0) + 1
    this.seen.add(line)
    this.strayed ||= struck.length < schedule.length
    this.baseline ??= breach ? undefined : end
    if (breach) this.found = { struck, breach }
    return offers
  }

  /** Tries `count` of the schedules, in their order. Gives those that have one fault more. */
  async sweep(schedules: readonly Schedule[], count: number, recordOffers: boolean): Promise<Schedule[]> {
    const deeper: Schedule[] = []
    let wanted = count
    for (const [index, schedule] of schedules.entries()) {
      if (this.found) break
      if (this.random(schedules.length - index) >= wanted) continue
      wanted--
      for (const fault of await this.attempt(schedule, recordOffers)) deeper.push([...schedule, fault])
    }
    return deeper
  }

  /** Adds one random fault after another to a random pair. */
  async walk(pairs: readonly Schedule[], maxFaults: number, limit: number): Promise<void> {
    let schedule = pairs[this.random(pairs.length)] ?? []
    while (!this.found && this.seen.size < limit) {
      const offers = await this.attempt(schedule, schedule.length < maxFaults)
      // The earlier of two picks, which leaves room for further faults.
      const fault = offers[Math.min(this.random(offers.length), this.random(offers.length))]
      if (fault === undefined) return
      schedule = [...schedule, fault]
    }
  }
}

/**
 * Runs a scenario without faults, under every schedule of one fault, under every schedule of two, and then under
 * seeded random deeper ones, as far as the budget goes. A violation comes back shrunk, with its story.
 */
export async function explore(scenario: Scenario, options: ExploreOptions = {}): Promise<Exploration> {
  checkOptions(options)
  const { budget = 2000, exhaustiveTo: demanded = 0, maxFaults = 6, seed = 1 } = options
  const definition = definitionOf(scenario)
  const search = new Search(definition, seeded(seed))
  let limit = budget
  let exhaustiveTo = 0

  let schedules = await search.sweep([[]], 1, maxFaults >= 1)
  let pairs: readonly Schedule[] = []
  for (let depth = 1; depth <= Math.min(maxFaults, 2); depth++) {
    if (depth <= demanded) limit += schedules.length
    const left = limit - search.seen.size
    const fits = schedules.length <= left
    const count = fits || depth === maxFaults ? left : Math.ceil(left * SAMPLE_SHARE)
    if (depth === 2) pairs = schedules
    schedules = await search.sweep(schedules, count, depth === 1 && maxFaults >= 2)
    if (fits && exhaustiveTo === depth - 1 && !search.found && !search.strayed) exhaustiveTo = depth
  }

  let fruitless = maxFaults >= 3 && pairs.length > 0 ? 0 : MAX_FRUITLESS_WALKS
  while (!search.found && search.seen.size < limit && fruitless < MAX_FRUITLESS_WALKS) {
    const before = search.seen.size
    await search.walk(pairs, maxFaults, limit)
    fruitless = search.seen.size === before ? fruitless + 1 : 0
  }

  const violation = search.found && (await explain(definition, search.found, search.baseline))
  const byFaults = Array.from(search.byFaults.keys(), (faults) => search.byFaults[faults] ?? 0)
  return { schedules: search.seen.size, byFaults, exhaustiveTo, ...(violation && { violation }) }
}

/** As {@link explore}, but throws the story of a violation, or if a demanded depth was not reached. For tests. */
export async function verify(scenario: Scenario, options: ExploreOptions = {}): Promise<Exploration> {
  const exploration = await explore(scenario, options)
  if (exploration.violation) throw new Error(exploration.violation.story)
  if (exploration.exhaustiveTo < (options.exhaustiveTo ?? 0)) {
    throw new Error(`The calls of "${scenario.name}" vary from run to run, so not every schedule could be tried.`)
  }
  return exploration
}

/**
 * Runs one schedule, as given on the last line of a story, or `"none"`.
 *
 * @throws InvalidInputError if the schedule is malformed, or one of its faults finds no call to strike.
 */
export async function replay(
  scenario: Scenario,
  schedule: string
): Promise<{ readonly story: string; readonly violation?: Violation }> {
  const definition = definitionOf(scenario)
  const faults = parseSchedule(schedule)
  const baseline = faults.length > 0 ? (await runTrial(definition, [], {})).end : undefined
  const story = new Story()
  const { breach, struck } = await runTrial(definition, faults, { baseline, story })
  if (breach) {
    const violation = violationOf(definition, struck, breach, story)
    return { story: violation.story, violation }
  }
  const missed = faults.find((fault) => !struck.includes(fault))
  if (missed === undefined) return { story: story.told(definition.name) }
  const remedy = "The code makes other calls now. Explore the scenario again."
  throw new InvalidInputError("InvalidSchedule", `The fault ${quoted(missed)} found no call to strike.`, remedy)
}
