import { readdirSync } from "node:fs"
import type { Scenario } from "@volguard/testkit"

/** A bug that the explorer must catch, beside the correct code that it must pass. */
export interface KnownBad {
  /** Its place in the gallery in docs/testing.md. Two variants may share one. */
  readonly item: number
  /** Names its story's file in stories/. */
  readonly slug: string
  readonly bad: Scenario
  readonly twin: Scenario
  /** The rule that it must be caught by. */
  readonly rule: string
}

/** What each AREA.scenarios.ts in this folder exports. */
export interface Area {
  /** The shipped operations. */
  readonly scenarios: readonly Scenario[]
  readonly knownBad: readonly KnownBad[]
  /** The scenarios whose pairs of faults are few or cheap enough to run them all. The others run every single fault. */
  readonly allPairs: readonly Scenario[]
  /** The further schedules that the long search samples for each scenario. */
  readonly budget: number
}

/** Enough to catch every known-bad variant. A search stops at its first violation, so little of it is spent. */
export const GALLERY_BUDGET = 20_000

export const areaNames = (): string[] =>
  readdirSync(import.meta.dirname)
    .flatMap((file) => /^(.+)\.scenarios\.ts$/.exec(file)?.[1] ?? [])
    .sort()

export const loadArea = async (name: string): Promise<Area> => (await import(`./${name}.scenarios.ts`)) as Area
