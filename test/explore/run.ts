// npm run explore -- [AREA...] [--depth 0|1|2] [--scale FACTOR] [--seed N] [--jobs N]: the long fault search.
import { fork } from "node:child_process"
import { availableParallelism } from "node:os"
import process from "node:process"
import { parseArgs } from "node:util"
import type { Exploration } from "@volguard/testkit"
import { bundle } from "../support/bundle.js"
import { areaNames, GALLERY_BUDGET, loadArea } from "./catalog.js"
import type { Job } from "./worker.js"

const TWIN_BUDGET = 200
const LEAST_SCHEDULES = 100_000
const GALLERY_ITEMS = 12

interface Task extends Job {
  readonly title: string
  /** The rule that a known-bad variant must be caught by. */
  readonly rule?: string
}

function usage(problem: string): never {
  console.error(problem)
  process.exit(2)
}

const text = { type: "string" } as const
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { depth: text, scale: text, seed: text, jobs: text }
})
const numberOf = (name: keyof typeof values, fallback: number): number => {
  const value = Number(values[name] ?? fallback)
  return value > 0 && (name === "scale" || Number.isInteger(value))
    ? value
    : usage(`--${name} needs a positive number.`)
}
const [scale, seed, jobs] = [numberOf("scale", 1), numberOf("seed", 1), numberOf("jobs", availableParallelism())]
const depth = ([0, 1, 2] as const).find((each) => String(each) === values.depth)
if (values.depth !== undefined && depth === undefined) usage("--depth needs 0, 1 or 2.")
const unknown = positionals.find((area) => !areaNames().includes(area))
if (unknown !== undefined) usage(`No area is called ${unknown}. Choose from: ${areaNames().join(", ")}.`)

const tasks: Task[] = []
const items = new Set<number>()
for (const area of positionals.length > 0 ? positionals : areaNames()) {
  const { scenarios, knownBad, allPairs, budget } = await loadArea(area)
  for (const [index, scenario] of scenarios.entries()) {
    const exhaustiveTo = depth ?? (allPairs.includes(scenario) ? 2 : 1)
    const options = { budget: Math.ceil(budget * scale), exhaustiveTo, seed }
    tasks.push({ area, role: "scenario", index, title: scenario.name, options })
  }
  for (const [index, { item, slug, rule }] of knownBad.entries()) {
    items.add(item)
    tasks.push({ area, role: "bad", index, title: `known-bad ${slug}`, rule, options: { budget: GALLERY_BUDGET } })
    const options = { budget: Math.ceil(TWIN_BUDGET * scale), seed }
    tasks.push({ area, role: "twin", index, title: `twin of ${slug}`, options })
  }
}

// The longest searches first, so that no process is left with one at the end.
tasks.sort((a, b) => (b.options.exhaustiveTo ?? 0) - (a.options.exhaustiveTo ?? 0))

const shortfalls: string[] = []
const total = { schedules: 0, violations: 0, caught: 0, knownBad: tasks.filter(({ role }) => role === "bad").length }

function report(
  { area, role, title, rule, options }: Task,
  { schedules, byFaults, exhaustiveTo, violation }: Exploration,
  seconds: number
): void {
  if (role === "bad") {
    const caught = violation !== undefined && violation.rule === rule
    if (caught) total.caught++
    const miss = `NOT CAUGHT by "${rule}"${violation ? `, but by another rule:\n${violation.story}` : ""}`
    console.log(`${area}: ${title}: ${caught ? `caught (faults: ${violation.schedule})` : miss}`)
    return
  }
  // A twin is often one of the scenarios, and its schedules would then be counted twice.
  if (role === "scenario") total.schedules += schedules
  if (violation) total.violations++
  else if (exhaustiveTo < (options.exhaustiveTo ?? 0)) shortfalls.push(`The calls of "${title}" vary from run to run.`)
  const reach = `all of up to ${exhaustiveTo} faults; by faults ${byFaults.join("/")}; ${seconds.toFixed(0)} s`
  console.log(
    `${area}: ${title}: ${schedules} schedules (${reach})${violation ? `\nVIOLATION in ${violation.story}` : ""}`
  )
}

const work = (): Promise<void> =>
  new Promise((resolve, reject) => {
    const worker = fork(bundle("test/explore/worker.ts"), { execArgv: ["--max-semi-space-size=64"] })
    let task: Task | undefined
    let started = 0
    const next = (): void => {
      task = tasks.shift()
      started = performance.now()
      if (task) worker.send(task)
      else worker.disconnect()
    }
    worker.on("message", (exploration: Exploration) => {
      if (task) report(task, exploration, (performance.now() - started) / 1000)
      next()
    })
    worker.on("exit", () => (task ? reject(new Error(`The search of "${task.title}" has died.`)) : resolve()))
    next()
  })

await Promise.all(Array.from({ length: Math.min(jobs, tasks.length) }, work))

if (positionals.length === 0 && scale >= 1 && (depth ?? 2) === 2) {
  if (total.schedules < LEAST_SCHEDULES) shortfalls.push(`Fewer than ${LEAST_SCHEDULES} schedules were run.`)
  if (items.size < GALLERY_ITEMS) shortfalls.push(`The gallery has only ${items.size} of its ${GALLERY_ITEMS} items.`)
}
for (const shortfall of shortfalls) console.error(shortfall)
const { schedules, violations, caught, knownBad } = total
console.log(`${schedules} schedules, ${violations} violations, ${caught} of ${knownBad} known-bad variants caught`)
if (violations > 0 || caught < knownBad || shortfalls.length > 0) process.exitCode = 1
