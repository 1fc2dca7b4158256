// A misspelt field would be ignored, and the search would pass for having checked less than was meant.
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { ExploreOptions } from "./explore.js"
import type { AnyDefinition, Scenario } from "./scenario.js"
import { FAULT_KINDS } from "./schedule.js"

const OPTIONS: readonly (keyof ExploreOptions)[] = ["budget", "exhaustiveTo", "maxFaults", "seed"]
const REQUIRED = ["setup", "ports", "run"] as const
const FIELDS: readonly (keyof AnyDefinition | "with")[] = [
  ...(["name", ...REQUIRED, "invariants", "onAnswer", "settled", "strays", "state", "rivals", "others"] as const),
  ...(["ignoreWrite", "without", "patienceMs", "endless", "realIdleMs", "with"] as const)
]

const invalid = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidExploreOption", message, remedy)

function checkNames(what: string, given: readonly string[], known: readonly string[]): void {
  const unknown = given.find((name) => !known.includes(name))
  if (unknown !== undefined)
    throw invalid(`There is no ${what} ${quoted(unknown)}.`, `Choose from: ${known.join(", ")}.`)
}

export function checkOptions(options: ExploreOptions): void {
  checkNames("option", Object.keys(options), OPTIONS)
  for (const [name, value] of Object.entries(options) as [string, unknown][]) {
    const least = name === "budget" ? 1 : 0
    const most = name === "exhaustiveTo" ? 2 : Number.MAX_SAFE_INTEGER
    if (value === undefined || (Number.isInteger(value) && Number(value) >= least && Number(value) <= most)) continue
    const remedy = name === "exhaustiveTo" ? "Give 0, 1 or 2." : `Give a whole number of at least ${least}.`
    throw invalid(`The option ${name} is ${quoted(String(value))}.`, remedy)
  }
  if ((options.exhaustiveTo ?? 0) > (options.maxFaults ?? Infinity)) {
    throw invalid("The option exhaustiveTo is above maxFaults.", "Raise maxFaults, or lower exhaustiveTo.")
  }
}

export function definitionOf(scenario: Scenario): AnyDefinition {
  const definition = scenario as AnyDefinition
  checkNames("scenario field", Object.keys(definition), FIELDS)
  const missing = REQUIRED.find((field) => typeof definition[field] !== "function")
  if (missing) throw invalid(`The scenario has no function ${missing}.`, "Make it with defineScenario.")
  checkNames("kind of fault", definition.without ?? [], FAULT_KINDS)
  for (const rival of Object.values(definition.rivals ?? {})) {
    checkNames("rival field", Object.keys(rival), ["when", "act", "justifies"])
  }
  for (const other of Object.values(definition.others ?? {})) {
    checkNames("runner field", Object.keys(other), ["run", "justifies"])
  }
  return definition
}
