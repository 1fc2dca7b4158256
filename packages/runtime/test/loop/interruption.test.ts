// Callers run these side by side in `Effect.all`, which adopts the fibers that its tasks fork.
import { describe, expect, it } from "@effect/vitest"
import { act, kinds, wait } from "@volguard/core"
import { defineOperation, makeInformer, run, whileLeader, type Cluster } from "@volguard/runtime"
import { awaitChange } from "@volguard/runtime/internal"
import { simulateKubernetes } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"

const query = { kind: kinds.StorageClass }

/** `endless` counts how many of it are under way, and stands for every watch of `cluster`. */
function world() {
  const open = { count: 0 }
  const endless = Effect.acquireUseRelease(
    Effect.sync(() => open.count++),
    () => Effect.never,
    () => Effect.sync(() => open.count--)
  )
  const { cluster, admin } = simulateKubernetes({ nodes: [] })
  return { open, endless, admin, cluster: { ...cluster, watch: () => endless } satisfies Cluster }
}
type World = ReturnType<typeof world>

const sightings = ["a", "b"].map((name) => ({ query: { ...query, name }, seen: [] }))
const watching = ({ cluster }: World) =>
  defineOperation({
    name: "watch",
    observe: Effect.void,
    decide: () => wait("Held", "It is held.", { retryAfterMs: 60_000 }),
    perform: () => Effect.void,
    changed: () => awaitChange(cluster, sightings)
  })
const writing = ({ endless }: World) =>
  defineOperation({
    name: "write",
    observe: Effect.void,
    decide: () => act({ _tag: "Write" }, "Write"),
    perform: () => endless
  })
const election = ({ cluster }: World) => ({ cluster, namespace: "default", name: "lease" })

describe.each<[string, (world: World) => Effect.Effect<unknown, unknown>]>([
  ["awaitChange", ({ cluster }) => awaitChange(cluster, sightings)],
  ["a run that waits on a watch", (given) => run(watching(given))],
  ["a run that writes under a deadline", (given) => run(writing(given), { timeoutMs: 60_000 })],
  ["an informer", ({ cluster }) => makeInformer(cluster, query).run],
  ["a leader's work", (given) => whileLeader(election(given), given.endless)]
])("%s", (_name, task) => {
  it.scoped("has stopped by the time a sibling's failure is seen", () =>
    Effect.gen(function* () {
      const given = world()
      let openAfterwards: number | undefined
      const both = Effect.all([task(given), Effect.delay(Effect.fail("sibling"), 1000)], { concurrency: 2 })
      yield* Effect.forkScoped(Effect.catchAll(both, () => Effect.sync(() => (openAfterwards = given.open.count))))
      yield* TestClock.adjust(500)
      expect(given.open.count).toBeGreaterThan(0)
      yield* TestClock.adjust(500)
      expect(openAfterwards).toBe(0)
    })
  )

  it.effect("stops at whatever moment of its start it is told to", () =>
    Effect.gen(function* () {
      for (let turns = 0; turns < 20; turns++) {
        const given = world()
        const fiber = yield* Effect.fork(Effect.all([task(given), Effect.never], { concurrency: 2 }))
        for (let turn = 0; turn < turns; turn++) yield* Effect.yieldNow()
        yield* Fiber.interrupt(fiber)
        expect(given.open.count).toBe(0)
      }
    })
  )
})

it.effect("keeps the Lease until the leader's work has wound down", () =>
  Effect.gen(function* () {
    const given = world()
    const holder = () => given.admin.list(kinds.Lease)[0]?.spec
    const work = Effect.ensuring(Effect.never, Effect.sleep(2000))
    const fiber = yield* Effect.fork(whileLeader({ ...election(given), identity: "me" }, work))
    yield* TestClock.adjust(1000)
    yield* Fiber.interruptFork(fiber)
    yield* TestClock.adjust(1000)
    const windingDown = holder()
    yield* TestClock.adjust(1000)
    expect([windingDown, holder()]).toMatchObject([{ holderIdentity: "me" }, { holderIdentity: "" }])
  })
)
