import { act, done, InvalidInputError } from "@volguard/core"
import { defineOperation } from "@volguard/runtime"
import { crashAfterWrite, explore, replay, verify, type Scenario } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { definitionOf } from "../../src/explorer/input.js"
import { formatSchedule, parseSchedule } from "../../src/explorer/schedule.js"
import { shrink } from "../../src/explorer/violation.js"
import { ledgerPort, paying, type Books } from "./ledger.js"

const ruleBroken = async (scenario: Scenario): Promise<string | undefined> =>
  (await explore(scenario, { budget: 200 })).violation?.rule

describe("the search", () => {
  it("tries every schedule of one and two faults, once each", async () => {
    const counted = paying.with({ others: {}, without: ["lateWrite", "laterWrite"] })
    // One read and one write give 1 + 4 faults. A restart then meets both calls (5), or the read alone if the write landed.
    expect(await explore(counted, { maxFaults: 2 })).toEqual({ schedules: 23, byFaults: [1, 5, 17], exhaustiveTo: 2 })
  })

  it("keeps to its budget, and says how far it was exhaustive", async () => {
    const found = await Promise.all([1, 5, 30, 400].map((budget) => explore(paying, { budget })))
    expect(found.map(({ schedules }) => schedules)).toEqual([1, 5, 30, 400])
    expect(found.map(({ exhaustiveTo }) => exhaustiveTo)).toEqual([0, 0, 1, 2])
    expect(found[3]?.byFaults).toHaveLength(7)
  })

  it("runs a demanded depth whole, on top of the budget", async () => {
    const [, singles = 0, pairs = 0] = (await explore(paying, { maxFaults: 2 })).byFaults
    expect(await explore(paying, { budget: 4, exhaustiveTo: 1 })).toMatchObject({
      schedules: singles + 4,
      exhaustiveTo: 1
    })
    const whole = await explore(paying, { budget: 4, exhaustiveTo: 2 })
    expect(whole).toMatchObject({ schedules: singles + pairs + 4, exhaustiveTo: 2 })
    expect(whole.byFaults.slice(0, 3)).toEqual([1, singles, pairs])
  })

  it("neither counts a schedule whose fault did not strike, nor calls that search exhaustive", async () => {
    let starts = 0
    const fickle = paying.with({
      run: async ({ promised: { ledger } }) => {
        if (starts++ === 0) await ledger.frozen()
        if ((await ledger.payments()).length === 0) await ledger.payOnce("rent")
      }
    })
    const steady = await explore(paying, { maxFaults: 1 })
    expect(steady.exhaustiveTo).toBe(1)
    expect(await explore(fickle, { maxFaults: 1 })).toEqual({ ...steady, exhaustiveTo: 0 })
    starts = 0
    await expect(verify(fickle, { maxFaults: 1, exhaustiveTo: 1 })).rejects.toThrow(/vary from run to run/)
    await verify(paying, { maxFaults: 1, exhaustiveTo: 1 })
  })

  it("finds a bug that takes three faults, and shrinks it to them", async () => {
    const givesUp = paying.with({
      others: {},
      run: async ({ promised: { ledger }, sleep }) => {
        for (let attempt = 0; attempt < 3; attempt++) {
          const payments = await ledger.payments().catch(() => sleep(10_000))
          if (payments) return payments.length > 0 ? undefined : ledger.payOnce("rent")
        }
      }
    })
    expect((await explore(givesUp, { maxFaults: 2 })).violation).toBeUndefined()
    for (const seed of [1, 2, 3]) {
      const { violation } = await explore(givesUp, { seed })
      expect(violation?.schedule).toBe([1, 2, 3].map((call) => `failedRead@ledger.payments#${call}`).join("; "))
    }
  })

  it("tells a failure as a numbered story that its last line replays", async () => {
    const blind = paying.with({
      others: {},
      run: async ({ promised: { ledger } }) =>
        void ((await ledger.payments()).length === 0 && (await ledger.pay("rent")))
    })
    const story = [
      "pays the rent",
      '  1. FAULT: runner: ledger pay "rent" times out, but is still on its way',
      "  2. runner fails: No reply came from the simulated ledger.",
      '  3. runner: ledger pay "rent" (the delayed write lands)',
      '  4. runner: ledger pay "rent"',
      'Broken: "it is paid at most once".',
      'Replay: await replay(scenario, "lateWrite@ledger.pay#1")\n'
    ].join("\n")
    await expect(verify(blind)).rejects.toThrow(new Error(story))
    expect((await replay(blind, "lateWrite@ledger.pay#1")).story).toBe(story)
  })

  it("gives each process ids of its own, and the same ones on a replay", async () => {
    const noting = paying.with({
      run: ({ ports: { ledger } }) =>
        defineOperation({
          name: "payment",
          observe: ledger.payments(),
          decide: (payments, { freshId, now }) =>
            payments.length > 0 ? done("Paid", "Paid.") : act({ _tag: "Pay", id: `${freshId} at ${now}` }, "Pay"),
          perform: ({ id }) => ledger.payOnce(id)
        })
    })
    const { story } = await replay(noting, "crashBefore@ledger.payOnce#1")
    const [first, second] = [...story.matchAll(/"(\S+) at (\d+)"/g)]
    expect(first?.[1]).not.toBe(second?.[1])
    expect(Number(second?.[2]) - Number(first?.[2])).toBe(1000)
    expect((await replay(noting, "crashBefore@ledger.payOnce#1")).story).toBe(story)
  })
})

describe("the explorer's own rules", () => {
  it("a repeat writes nothing, unless the write is to be ignored", async () => {
    const chatty = paying.with({ run: ({ ports }) => ports.ledger.payOnce("rent") })
    expect(await ruleBroken(chatty)).toBe("a repeat writes nothing")
    expect(await ruleBroken(chatty.with({ ignoreWrite: ({ method }) => method === "payOnce" }))).toBeUndefined()
  })

  it("after a rival, a repeat may write once more, and the next one may not", async () => {
    const thaws = (writes: (notes: number) => boolean) =>
      paying.with({
        run: async ({ promised: { ledger }, world }) => {
          if ((await ledger.payments()).length === 0) await ledger.payOnce("rent")
          else if (writes(world.notes.size)) await ledger.note("seen", true)
        },
        rivals: { bank: { act: ({ notes }) => notes.add("letter") } },
        strays: undefined
      })
    const ruleOf = async (scenario: Scenario) =>
      (await replay(scenario, "rival(bank)@ledger.payments#1")).violation?.rule
    expect(await ruleOf(thaws((notes) => notes === 1))).toBeUndefined()
    expect(await ruleOf(thaws((notes) => notes >= 1))).toBe("a repeat writes nothing")
  })

  it("shrinks away the faults that a failure does not need, and moves the rest to earlier calls", async () => {
    const guesses = paying.with({
      setup: (): Books => ({ payments: ["rent"], cleared: 0, frozen: false, notes: new Set() }),
      run: async ({ promised: { ledger } }) => {
        await ledger.frozen()
        for (let look = 0; look < 3; look++) await ledger.payments().catch(() => ledger.pay("rent"))
      }
    })
    const long = ["failedRead@ledger.frozen#1", "failedRead@ledger.payments#3"]
    expect((await replay(guesses, formatSchedule(long))).violation?.schedule).toBe(formatSchedule(long))
    expect(await shrink(definitionOf(guesses), long, undefined)).toEqual(["failedRead@ledger.payments#1"])
  })

  it("the end state is that of a run without faults", async () => {
    const stamped = paying.with({
      run: async ({ promised: { ledger }, now }) =>
        void ((await ledger.payments()).length === 0 && (await ledger.payOnce(`${now()}`))),
      others: {},
      without: ["lateWrite", "laterWrite"]
    })
    expect(await ruleBroken(stamped)).toBeUndefined()
    expect(await ruleBroken(stamped.with({ state: ({ payments }) => payments }))).toMatch(/^it ends in the state/)
  })

  it("code that always fails, spins, waits for ever or has a defect is reported, and does not hang the search", async () => {
    expect(await ruleBroken(paying.with({ run: () => Promise.reject(new Error("No.")) }))).toMatch(/^it ends as a run/)
    expect(await ruleBroken(paying.with({ run: () => Effect.die("Bug.") }))).toBe("it has no defect")
    const spins = paying.with({ run: ({ ports }) => Effect.forever(ports.ledger.frozen()) })
    expect(await ruleBroken(spins)).toBe("it comes to an end")
    const stuck = paying.with({
      ports: (books) => ({
        ledger: { ...ledgerPort(books), port: { ...ledgerPort(books).port, payments: () => Effect.never } }
      })
    })
    expect(await ruleBroken(stuck)).toBe("it comes to an end")
  })

  it("an invariant that throws has failed, with its message", async () => {
    const { violation } = await explore(
      paying.with({ invariants: { empty: ({ payments }) => expect(payments).toEqual([]) } })
    )
    expect(violation).toMatchObject({ rule: "empty", schedule: "none", message: expect.stringContaining("rent") })
  })
})

describe("a scenario that would let any code pass", () => {
  const later = (async () => false) as unknown as () => boolean
  const throws = (): never => {
    throw new Error("No such account.")
  }
  const mistakes: [string, Parameters<typeof paying.with>[0], RegExp][] = [
    ["goes round the ports", { run: async ({ world }) => void (world.payments = ["rent"]) }, /no call/],
    ["has an async invariant", { invariants: { late: later } }, /check must be synchronous/],
    ["has an invariant that gives a count", { invariants: { paid: () => 0 as never } }, /"paid" gives 0/],
    ["has an async end condition", { settled: later }, /check must be synchronous/],
    ["has an async state", { state: later }, /state must be synchronous/],
    ["has a rival that gives an Effect", { rivals: { bank: { act: () => Effect.void } } }, /rival must be synchronous/],
    ["has a rival that throws", { rivals: { bank: { act: throws } } }, /"bank" has thrown: No such account/],
    ["gives a bare port", { ports: (books) => ({ ledger: ledgerPort(books).port as never }) }, /{ port, writes }/],
    ["misspells a write", { ports: (books) => ({ ledger: { ...ledgerPort(books), writes: ["payonce"] } }) }, /payonce/]
  ]

  it.each(mistakes)("is reported if it %s", async (_title, changes, message) => {
    const { violation } = await explore(paying.with(changes), { budget: 30 })
    expect(violation).toMatchObject({ rule: "the scenario is sound", message: expect.stringMatching(message) })
  })
})

describe("bad input", () => {
  it.each([{ budget: 0 }, { budget: NaN }, { seed: 0.5 }, { maxFaults: -1 }, { exhaustiveTo: 3 as 2 }])(
    "refuses the options %o",
    async (options) => {
      await expect(explore(paying, options)).rejects.toMatchObject({ code: "InvalidExploreOption" })
    }
  )

  it.each([{ budgett: 5 }, { exhaustiveTo: 2, maxFaults: 1 }])("will not ignore the options %o", async (options) => {
    await expect(explore(paying, options as never)).rejects.toMatchObject({ code: "InvalidExploreOption" })
  })

  it.each([
    [{ invariant: {} }, /"invariant"/],
    [{ run: undefined }, /function run/],
    [{ without: ["latewrite"] }, /"latewrite"/],
    [{ rivals: { bank: { act: () => undefined, justify: [] } } }, /"justify"/],
    [{ others: { auditor: { runs: () => Effect.void } } }, /"runs"/]
  ])("refuses a scenario with %o", async (changes, message) => {
    await expect(explore(paying.with(changes as never))).rejects.toThrow(message)
    await expect(replay(paying.with(changes as never), "none")).rejects.toThrow(message)
  })

  it.each(["", "crash@ledger.pay#1", "lostReply@ledger.payOnce#0", "lostReply@ledger.payOnce#2"])(
    "will not replay %j",
    async (line) => {
      await expect(replay(paying, line)).rejects.toMatchObject({ code: "InvalidSchedule" })
    }
  )

  it("reads back any schedule that it can print, and refuses other text in good order", () => {
    const fault = fc
      .tuple(
        fc.string().filter((name) => !name.includes("#")),
        fc.integer({ min: 1, max: 99 })
      )
      .map(([name, call]) => `rival(${name})@ledger.pay#${call}`)
    fc.assert(
      fc.property(fc.array(fault), (schedule) => void expect(parseSchedule(formatSchedule(schedule))).toEqual(schedule))
    )
    fc.assert(
      fc.property(fc.string(), (line) => void expect(() => parseSchedule(`x${line}`)).toThrow(InvalidInputError))
    )
  })
})

describe("crashAfterWrite", () => {
  const attempt = async (nth: number) => {
    const books: Books = { payments: [], cleared: 0, frozen: false, notes: new Set() }
    const crash = crashAfterWrite(nth)
    const ledger = crash.wrap(ledgerPort(books))
    const work = Effect.all([ledger.payments(), ledger.pay("a"), ledger.pay("b")])
    const result = await crash.run(Effect.as(Effect.ensuring(work, Effect.ignore(ledger.pay("tidy"))), "finished"))
    return [result, crash.happened, books.payments.join()]
  }

  it("lets the nth write land, and nothing after it", async () => {
    expect(await attempt(1)).toEqual([undefined, true, "a"])
    expect(await attempt(2)).toEqual([undefined, true, "a,b"])
    expect(await attempt(4)).toEqual(["finished", false, "a,b,tidy"])
    expect(() => crashAfterWrite(0)).toThrow(InvalidInputError)
  })
})
