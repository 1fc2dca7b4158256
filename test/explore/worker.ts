// One of the processes that run.ts shares the search among. It answers each job that it is sent.
import process from "node:process"
import { explore, type Exploration, type ExploreOptions } from "@volguard/testkit"
import { loadArea } from "./catalog.js"

export interface Job {
  readonly area: string
  readonly role: "scenario" | "bad" | "twin"
  readonly index: number
  readonly options: ExploreOptions
}

async function search({ area, role, index, options }: Job): Promise<Exploration> {
  const { scenarios, knownBad } = await loadArea(area)
  const scenario = role === "scenario" ? scenarios[index] : knownBad[index]?.[role]
  if (!scenario) throw new Error(`${area} has no ${role} number ${index}.`)
  return explore(scenario, options)
}

process.on("message", (job: Job) => void search(job).then((exploration) => process.send?.(exploration)))
process.on("disconnect", () => process.exit())
