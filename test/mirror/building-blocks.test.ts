// The work queue, the informer and the election, on a virtual clock.
import { describe, expect, it } from "@effect/vitest"
import { kinds } from "@volguard/core"
import { makeInformer, makeWorkQueue, PortError, whileLeader, type Cluster } from "@volguard/runtime"
import { manifests, simulateKubernetes } from "@volguard/testkit"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"

const outage = new PortError({ reason: "Unavailable", message: "Down." })

describe("the work queue", () => {
  it.scoped("merges events, and works on a key once at a time", () =>
    Effect.gen(function* () {
      const queue = makeWorkQueue()
      const log: string[] = []
      for (const key of ["a", "a", "b", "a"]) queue.add(key)
      const handle = (key: string) =>
        Effect.flatMap(
          Clock.currentTimeMillis,
          (now) => (log.push(`${key}@${now}`), Effect.as(Effect.sleep(100), undefined))
        )
      yield* Effect.forkScoped(queue.run(handle, 4))
      yield* TestClock.adjust(50)
      for (const key of ["a", "a"]) queue.add(key)
      yield* TestClock.adjust(1000)
      expect([log, queue.size()]).toEqual([["a@0", "b@0", "a@100"], 0])
    })
  )

  it.scoped("backs off the failing key alone, up to a ceiling, and forgets after a success", () =>
    Effect.gen(function* () {
      const queue = makeWorkQueue()
      const tries: string[] = []
      let failing = true
      const triesIn = (ms: number) => Effect.map(TestClock.adjust(ms), () => tries.splice(0))
      yield* Effect.forkScoped(
        queue.run((key) => Effect.sync(() => (tries.push(key), key === "bad" && failing ? {} : undefined)), 1)
      )
      queue.add("bad")
      expect(yield* triesIn(1500)).toHaveLength(4)
      yield* triesIn(100_000)
      expect((yield* triesIn(120_000)).length).toBeOneOf([4, 5])

      failing = false
      for (const key of ["good", "bad"]) queue.add(key)
      expect(yield* triesIn(100_000)).toEqual(["good", "bad"])
      failing = true
      queue.add("bad")
      expect(yield* triesIn(250)).toHaveLength(2)
    })
  )
})

describe("the informer", () => {
  const query = { kind: kinds.StorageClass }

  it.scoped("keeps its cache through an outage, and then reports what it missed", () =>
    Effect.gen(function* () {
      const k8s = simulateKubernetes({ objects: ["stays", "goes"].map((name) => manifests.storageClass(name)) })
      const changes: string[] = []
      const informer = makeInformer(k8s.cluster, query, { onChange: (key) => changes.push(key) })
      yield* Effect.forkScoped(informer.run)
      yield* TestClock.adjust(5000)
      changes.length = 0

      const restore = k8s.beforeRequest(() => outage)
      k8s.endWatches("drop")
      k8s.admin.delete({ ...query, name: "goes" })
      k8s.admin.create(manifests.storageClass("comes"))
      k8s.compact()
      yield* TestClock.adjust(60_000)
      expect([[...informer.keys()].sort(), informer.error()]).toEqual([["goes", "stays"], outage])
      expect(k8s.requests.length).toBeLessThan(15)

      restore()
      yield* TestClock.adjust(31_000)
      expect([changes.sort(), [...informer.keys()].sort(), informer.error()]).toEqual([
        ["comes", "goes"],
        ["comes", "stays"],
        undefined
      ])
    })
  )

  it.scoped("takes up a closed watch where it ended, and lists again only if that has expired", () =>
    Effect.gen(function* () {
      const k8s = simulateKubernetes()
      const errors: unknown[] = []
      const informer = makeInformer(k8s.cluster, query, { onError: (error) => errors.push(error) })
      yield* Effect.forkScoped(informer.run)
      for (const name of ["resumed", "relisted"]) {
        yield* TestClock.adjust(5000)
        k8s.endWatches("close")
        k8s.admin.create(manifests.storageClass(name))
        if (name === "relisted") k8s.compact()
      }
      yield* TestClock.adjust(5000)
      expect([[...informer.keys()].sort(), errors]).toEqual([["relisted", "resumed"], []])
      expect(k8s.requests.map(({ verb }) => verb)).toEqual(["list", "watch", "watch", "watch", "list", "watch"])
    })
  )

  it.scoped("does not spin on a server that closes every watch at once", () =>
    Effect.gen(function* () {
      let watches = 0
      const cluster = { ...simulateKubernetes().cluster, watch: () => Effect.sync(() => void watches++) }
      yield* Effect.forkScoped(makeInformer(cluster, query).run)
      yield* TestClock.adjust(60_000)
      expect(watches).toBeLessThan(15)
    })
  )
})

describe("the election", () => {
  function election() {
    const k8s = simulateKubernetes()
    const working = new Set<string>()
    const cutOff = new Set<string>()
    const overlaps: string[] = []
    const stand = (identity: string) => {
      const cluster: Cluster = {
        ...k8s.cluster,
        get: (ref) => (cutOff.has(identity) ? Effect.never : k8s.cluster.get(ref))
      }
      const work = Effect.acquireUseRelease(
        Effect.sync(() => (overlaps.push(...working), working.add(identity))),
        () => Effect.never,
        () => Effect.sync(() => working.delete(identity))
      )
      return Effect.tap(
        Effect.fork(whileLeader({ cluster, namespace: "default", name: "lease", identity }, work)),
        () => TestClock.adjust(1)
      )
    }
    const leadersAfter = (seconds: number) => Effect.map(TestClock.adjust(seconds * 1000), () => [...working])
    return { k8s, cutOff, overlaps, stand, leadersAfter }
  }

  it.effect("stops a leader that is cut off before the standby starts, and lets it stand again", () =>
    Effect.gen(function* () {
      const { cutOff, overlaps, stand, leadersAfter } = election()
      const [, b] = [yield* stand("a"), yield* stand("b")]
      expect(yield* leadersAfter(60)).toEqual(["a"])
      cutOff.add("a")
      expect(yield* leadersAfter(11)).toEqual([])
      expect(yield* leadersAfter(10)).toEqual(["b"])
      cutOff.clear()
      expect(yield* leadersAfter(60)).toEqual(["b"])
      yield* Fiber.interrupt(b)
      expect([yield* leadersAfter(4), overlaps]).toEqual([["a"], []])
    })
  )

  it.effect("yields to a holder whose clock is years behind, for as long as it renews", () =>
    Effect.gen(function* () {
      const { k8s, stand, leadersAfter } = election()
      yield* stand("a")
      for (let renewal = 0; renewal < 5; renewal++) {
        const spec = { holderIdentity: "b", renewTime: `1960-01-01T00:00:0${renewal}.000000Z` }
        k8s.admin.patch({ kind: kinds.Lease, name: "lease" }, { spec })
        expect(yield* leadersAfter(10)).toEqual([])
      }
      expect(yield* leadersAfter(10)).toEqual(["a"])
    })
  )

  it.effect("ends although the Lease cannot be given up", () =>
    Effect.gen(function* () {
      const { cutOff, stand } = election()
      const a = yield* stand("a")
      cutOff.add("a")
      yield* Fiber.interruptFork(a)
      yield* TestClock.adjust(6000)
      expect(a.unsafePoll()).not.toBeNull()
    })
  )
})
