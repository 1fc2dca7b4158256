import { explore, replay, verify } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { areaNames, GALLERY_BUDGET, loadArea } from "./catalog.js"

/** The samples of the long search, `npm run explore`, that run here. */
const BUDGETS = { cheap: 50, costly: 10 }
const seed = Number(process.env.VOLGUARD_TEST_SEED ?? 1)
const only = process.env.VOLGUARD_EXPLORE_AREA

for (const name of only ? [only] : areaNames()) {
  const area = await loadArea(name)

  describe(name, () => {
    for (const scenario of area.scenarios) {
      it(scenario.name, async () => {
        const budget = area.allPairs.includes(scenario) ? BUDGETS.cheap : BUDGETS.costly
        expect((await verify(scenario, { budget, seed })).schedules).toBe(budget)
      })
    }

    for (const { item, slug, bad, twin, rule } of area.knownBad) {
      it(`catches ${slug} and passes its twin`, async () => {
        const { violation } = await explore(bad, { budget: GALLERY_BUDGET })
        expect(violation?.rule).toBe(rule)
        await expect(violation?.story).toMatchFileSnapshot(`stories/${String(item).padStart(2, "0")}-${slug}.txt`)
        expect((await replay(bad, violation?.schedule ?? "")).story).toBe(violation?.story)
        await verify(twin, { budget: BUDGETS.costly, seed })
      })
    }
  })
}
