import { act, done, kinds, wait } from "@volguard/core"
import { defineOperation } from "@volguard/runtime"
import {
  clusterCachePort,
  clusterPort,
  defineScenario,
  explore,
  manifests,
  replay,
  simulateKubernetes,
  verify,
  type Scenario
} from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { ledgerPort, paying, type Books } from "./ledger.js"

const shortest = async (scenario: Scenario): Promise<string | undefined> =>
  (await explore(scenario, { budget: 200 })).violation?.schedule

const checksThenPays = paying.with({
  run: async ({ promised: { ledger } }) => {
    if ((await ledger.payments()).length === 0) await ledger.pay("rent")
  }
})

const clerk = (books: Books) => ({
  names: ["clerk"],
  step: () => (books.cleared < books.payments.length ? `clears payment ${++books.cleared}` : undefined)
})
const withClerk = paying.with({ ports: (books) => ({ ledger: { ...ledgerPort(books), actors: clerk(books) } }) })

const alone = { others: {} }
const prompt = ["lateWrite", "laterWrite"] as const

describe("each kind of fault finds its bug", () => {
  it("passes the correct code under all of them", async () => {
    expect(await verify(paying, { budget: 200 })).toMatchObject({ exhaustiveTo: 2 })
  })

  it("a crash, before a write or after it, keeps a finally block from tidying up", async () => {
    const tidy = paying.with({
      ...alone,
      run: async ({ promised: { ledger } }) => {
        if ((await ledger.payments()).length > 0) return
        try {
          await ledger.note("paying", true)
          await ledger.payOnce("rent")
        } finally {
          await ledger.note("paying", false)
        }
      }
    })
    expect((await replay(tidy, "lostReply@ledger.payOnce#1")).violation).toBeUndefined()
    for (const schedule of ["crashAfter@ledger.payOnce#1", "crashBefore@ledger.note#2"]) {
      expect((await replay(tidy, schedule)).violation).toMatchObject({
        rule: "it leaves nothing stray",
        message: "paying"
      })
    }
  })

  it("a crash keeps an Effect's finalizers from the ports too, and frees what dies with the process", async () => {
    const freed: string[] = []
    const tidy = paying.with({
      ports: (books, { signal, name }) => {
        signal.addEventListener("abort", () => freed.push(name))
        return { ledger: ledgerPort(books) }
      },
      run: ({ ports: { ledger } }) =>
        Effect.unlessEffect(
          Effect.acquireUseRelease(
            ledger.note("paying", true),
            () => ledger.payOnce("rent"),
            () => Effect.ignore(ledger.note("paying", false))
          ),
          Effect.map(ledger.payments(), ({ length }) => length > 0)
        )
    })
    await replay(tidy, "none")
    freed.length = 0
    expect((await replay(tidy, "crashAfter@ledger.payOnce#1")).violation?.rule).toBe("it leaves nothing stray")
    // Two processes of the run without faults, then the crashed one and its successor.
    expect(freed).toHaveLength(4)
  })

  it("a crash in the middle of a write", async () => {
    const torn = paying.with({
      ports: (books) => ({
        ledger: { ...ledgerPort(books), partial: { payOnce: () => Effect.sync(() => void books.notes.add("torn")) } }
      })
    })
    expect(await shortest(torn)).toBe("crashMidway@ledger.payOnce#1")
  })

  it("a lost reply", async () => {
    const retries = paying.with({
      run: async ({ promised: { ledger } }) => {
        if ((await ledger.payments()).length === 0) await ledger.pay("rent").catch(() => ledger.pay("rent"))
      }
    })
    expect(await shortest(retries.with(alone))).toBe("lostReply@ledger.pay#1")
  })

  it("a failed write", async () => {
    const shrugs = paying.with({
      run: async ({ promised: { ledger } }) => {
        if ((await ledger.payments()).length === 0) await ledger.payOnce("rent").catch(() => undefined)
      }
    })
    expect(await shortest(shrugs)).toBe("failedWrite@ledger.payOnce#1")
  })

  it("a write that lands late, or later still", async () => {
    expect(await shortest(checksThenPays.with(alone))).toBe("lateWrite@ledger.pay#1")
    expect(await shortest(checksThenPays.with({ ...alone, without: ["lateWrite"] }))).toBe("laterWrite@ledger.pay#1")
    expect(await shortest(checksThenPays.with({ ...alone, without: prompt }))).toBeUndefined()
  })

  it("a second runner", async () => {
    expect(await shortest(checksThenPays.with({ without: prompt }))).toBe("overtake(second runner)@ledger.pay#1")
  })

  it("two runners that must both be under way", async () => {
    const overlapping = paying.with({
      invariants: { "one is at work at a time": ({ notes }) => notes.size <= 1 },
      run: async ({ promised: { ledger }, name }) => {
        if ((await ledger.payments()).length > 0) return
        await ledger.note(name, true)
        await ledger.note(name, false)
        await ledger.payOnce("rent")
      },
      without: [...prompt, "crashBefore", "crashAfter", "overtake"]
    })
    expect(await shortest(overlapping)).toBe("lockstep(second runner)@ledger.note#1")
    const switched = await replay(overlapping, "overtake(second runner)@ledger.note#1; switch@ledger.note#3")
    expect(switched.violation?.rule).toBe("one is at work at a time")
    expect((await replay(overlapping, "overtake(second runner)@ledger.note#1")).violation).toBeUndefined()
  })

  it("a failed read, a partial one and a stale one", async () => {
    const paid = checksThenPays.with({
      setup: () => ({ payments: ["rent"], cleared: 0, frozen: false, notes: new Set() })
    })
    const empty = { payments: () => Effect.succeed([]) }
    const guesses = paid.with({
      run: async ({ promised: { ledger } }) => {
        if ((await ledger.payments().catch(() => [])).length === 0) await ledger.pay("rent")
      }
    })
    expect(await shortest(paid)).toBeUndefined()
    expect(await shortest(guesses)).toBe("failedRead@ledger.payments#1")
    expect(
      await shortest(paid.with({ ports: (books) => ({ ledger: { ...ledgerPort(books), partial: empty } }) }))
    ).toBe("partialRead@ledger.payments#1")
    expect(await shortest(paid.with({ ports: (books) => ({ ledger: { ...ledgerPort(books), stale: empty } }) }))).toBe(
      "staleRead@ledger.payments#1"
    )
  })

  it("a rival, whose refusal counts as right only where it is justified", async () => {
    const freezing = (justifies: string[]) =>
      paying.with({
        run: ({ ports: { ledger } }) =>
          defineOperation({
            name: "payment",
            observe: ledger.payments(),
            decide: (payments) => (payments.length > 0 ? done("Paid", "Paid.") : act({ _tag: "Pay" }, "Pay")),
            perform: () => ledger.payOnce("rent")
          }),
        rivals: { bank: { act: (books) => (books.frozen = true), justifies } },
        settled: (books, _answer, intruders) => books.payments.length === 1 || intruders.includes("bank"),
        // The refused write is tried again by every repeat.
        ignoreWrite: ({ method }) => method === "payOnce"
      })
    expect(await shortest(freezing([]))).toBe("rival(bank)@ledger.payments#1")
    expect(await shortest(freezing(["Frozen"]))).toBeUndefined()
  })

  it("slow and stalled actors expose an answer given too early", async () => {
    const hasty = withClerk.with({
      onAnswer: (books, { outcome }) => outcome?.outcome === "waiting" || books.cleared === 1
    })
    const patient = hasty.with({
      run: ({ ports: { ledger } }) =>
        defineOperation({
          name: "payment",
          observe: Effect.all([ledger.payments(), ledger.cleared()]),
          decide: ([payments, cleared]) =>
            payments.length === 0
              ? act({ _tag: "Pay" }, "Pay")
              : cleared
                ? done("Paid", "Paid.")
                : wait("Clearing", "Soon."),
          perform: () => ledger.payOnce("rent")
        })
    })
    expect(await shortest(hasty)).toBe("lag@ledger.payOnce#1")
    expect(await shortest(hasty.with({ without: ["lag"] }))).toBe("stall(clerk)@ledger.payOnce#1")
    expect(await shortest(patient)).toBeUndefined()
    const { story } = await replay(patient, "lag@ledger.payOnce#1; hurry@ledger.cleared#2")
    expect(story).toMatch(/the actors catch up\n.*clerk clears payment 1/)
  })

  it("actors that catch up between two reads expose a torn view", async () => {
    const readsTwice = withClerk.with({
      ...alone,
      run: async ({ promised: { ledger } }) => {
        if ((await ledger.payments()).length === 0) await ledger.payOnce("rent")
        return (await ledger.cleared()) - (await ledger.cleared())
      },
      onAnswer: (_books, { value }) => value === 0
    })
    expect(await shortest(readsTwice)).toBe("lag@ledger.payOnce#1; hurry@ledger.cleared#2")
    expect(await shortest(readsTwice.with({ without: ["hurry"] }))).toBeUndefined()
  })
})

describe("on a simulated cluster", () => {
  const ref = { kind: kinds.StorageClass, name: "fast" }

  it("a cache has missed the last change", async () => {
    const recreates = defineScenario({
      name: "keeps a class",
      setup: ({ now }) => simulateKubernetes({ now, objects: [manifests.storageClass("fast")] }),
      ports: (kubernetes) => ({ cache: clusterCachePort(kubernetes) }),
      run: ({ promised }) => promised.cache.get(ref),
      onAnswer: (_world, { value }) => value !== undefined
    })
    expect(await shortest(recreates)).toBe("staleRead@cache.get#1")
  })

  it("a controller that never returns misses an event, and recovers only if it lists again", async () => {
    const labeller = (relists: boolean) =>
      defineScenario({
        name: "labels every class",
        endless: true,
        setup: ({ now }) => simulateKubernetes({ now }),
        ports: (kubernetes) => ({ cluster: clusterPort(kubernetes) }),
        run: ({ ports: { cluster } }) =>
          Effect.gen(function* () {
            const { items, resourceVersion } = yield* cluster.list({ kind: ref.kind })
            for (const { metadata } of items.filter((item) => !item.metadata.labels)) {
              yield* cluster.patch(ref, { metadata: { labels: { seen: "yes" } } }, { uid: metadata.uid })
            }
            const changed = yield* Effect.makeLatch()
            const watch = cluster.watch({ kind: ref.kind }, resourceVersion, () => changed.unsafeOpen())
            const watching = Effect.catchIf(
              watch,
              ({ reason }) => reason === "Expired" && !relists,
              () => Effect.sleep("1 days")
            )
            yield* Effect.raceFirst(changed.await, watching)
          }).pipe(Effect.forever),
        rivals: { admin: { act: ({ admin }) => admin.create(manifests.storageClass("fast")) } },
        onAnswer: () => "It has returned.",
        settled: ({ admin }) => admin.list(ref.kind).every(({ metadata }) => metadata.labels),
        others: {}
      })
    expect(await shortest(labeller(false))).toBe("rival(admin)@cluster.watch#1; missedEvent@cluster.watch#1")
    expect((await verify(labeller(true), { budget: 200 })).exhaustiveTo).toBe(2)
  })
})
