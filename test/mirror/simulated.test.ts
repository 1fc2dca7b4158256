import { kinds, type ClassDraft, type MirrorPolicy } from "@volguard/core"
import { makeMirrorController, mirrorStorageClasses, PortError, type Cluster } from "@volguard/runtime"
import { cleanupMirror, listMirrorLeftovers } from "@volguard/runtime/internal"
import { call, plan, run, startMirrorController } from "@volguard/runtime/promise"
import { manifests, simulateKubernetes, type SimulatedKubernetes } from "@volguard/testkit"
import { it as effectIt } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import { describe, expect } from "vitest"
import { describeRules } from "./behaviour.js"
import { eventually, stagedTest, type Pair } from "./stage.js"
import { describeWatching } from "./watching.js"

const simulate = (name: string, classes: readonly string[] = []): SimulatedKubernetes =>
  simulateKubernetes({ name, nodes: [], objects: classes.map((each) => manifests.storageClass(each)) })
const namesIn = ({ admin }: SimulatedKubernetes): string[] =>
  admin
    .list(kinds.StorageClass)
    .map(({ metadata }) => metadata.name)
    .sort()
const remove = ({ admin }: SimulatedKubernetes, name: string): void => admin.delete({ kind: kinds.StorageClass, name })
const mirrorOnce = (host: SimulatedKubernetes, { cluster }: SimulatedKubernetes) =>
  run(mirrorStorageClasses({ host: host.cluster, owner: "team" }), { cluster })
const outage = new PortError({ reason: "Unavailable", message: "Down." })

function pair(): Pair {
  const [host, guest] = [simulate("host").cluster, simulate("guest").cluster]
  return { host: { admin: host, mirror: host }, guest: { admin: guest, mirror: guest } }
}

const it = stagedTest(pair)

describeRules(pair, "pass")
describeRules(pair, "watchOnce")
describeWatching(pair)

describe("a single pass", () => {
  it("plans every write and makes none", async ({ stage }) => {
    const { host, guest } = stage
    await Promise.all(["gone", "reborn"].map((name) => host.add(name)))
    await stage.pass()
    await Promise.all([host.remove("gone"), host.remove("reborn"), host.add("new")])
    await host.add("reborn", { reclaimPolicy: "Retain" })
    guest.calls.length = 0

    const operation = mirrorStorageClasses(stage.request({ allowReplace: true }))
    const planned = await plan(operation, { cluster: guest.port })
    expect(planned.steps.map(({ action }) => action)).toEqual(["Delete", "Create", "Delete", "Create"])
    expect([planned.outcome, guest.calls]).toEqual(["planned", ["list"]])
    expect((await run(operation, { cluster: guest.port })).steps).toEqual(expect.arrayContaining([...planned.steps]))
  })

  it("makes no write in 100 passes over a copy that the guest has annotated", async ({ stage }) => {
    await stage.host.add("fast")
    await stage.pass()
    for (let pass = 0; pass < 100; pass++) {
      await stage.guest.annotate("fast", { "example.com/seen": String(pass) })
      await stage.pass()
    }
    expect(stage.guest.writes).toEqual(["create fast"])
  })

  it("reports a field that the guest's admission undoes, after one write", async () => {
    const [host, guest] = [simulate("host", ["fast"]), simulate("guest")]
    const cluster: Cluster = {
      ...guest.cluster,
      create: (kind, manifest) => guest.cluster.create(kind, { ...manifest, allowVolumeExpansion: false })
    }
    const outcome = await run(mirrorStorageClasses({ host: host.cluster, owner: "team" }), { cluster })
    expect(outcome).toMatchObject({ outcome: "refused", code: "FieldContested", steps: [{ action: "Create" }] })
  })

  it("deletes nothing when another cluster takes the host's address during the pass", async () => {
    const [host, rebuilt, guest] = [simulate("host", ["fast"]), simulate("rebuilt"), simulate("guest")]
    await run(mirrorStorageClasses({ host: host.cluster, owner: "team" }), { cluster: guest.cluster })
    let answering = host
    const moved: Cluster = {
      ...host.cluster,
      get: (ref) => answering.cluster.get(ref),
      list: (query) => (answering = rebuilt).cluster.list(query)
    }

    const outcome = await run(mirrorStorageClasses({ host: moved, owner: "team" }), { cluster: guest.cluster })
    expect([outcome.code, namesIn(guest)]).toEqual(["OtherSource", ["fast"]])
  })

  it("gives up early on a guest that answers no write", async () => {
    const [host, guest] = [
      simulate(
        "host",
        Array.from({ length: 200 }, (_, index) => `c${index}`)
      ),
      simulate("guest")
    ]
    guest.beforeRequest(({ isWrite }) =>
      isWrite ? new PortError({ reason: "Unavailable", message: "Down." }) : undefined
    )
    const outcome = await run(mirrorStorageClasses({ host: host.cluster, owner: "team" }), {
      cluster: guest.cluster,
      retries: 0
    })
    expect(outcome.outcome).toBe("failed")
    expect(guest.requests.filter(({ isWrite }) => isWrite).length).toBeLessThan(32)
  })

  it("still creates the replacement when it is cancelled after the delete", async ({ stage }) => {
    const { host, guest } = stage
    await host.add("fast")
    await stage.pass()
    await host.remove("fast").then(() => host.add("fast", { reclaimPolicy: "Retain" }))
    const cancel = new AbortController()
    guest.justBefore("create", () => new Promise(() => setImmediate(() => cancel.abort())))

    const operation = mirrorStorageClasses(stage.request({ allowReplace: true }))
    await expect(run(operation, { cluster: guest.port, signal: cancel.signal })).rejects.toThrow(/abort/)
    expect(await guest.get("fast")).toMatchObject({ reclaimPolicy: "Retain" })
  })

  it("leaves no rejection unhandled when it is cancelled just as a transform fails", async ({ stage }) => {
    await stage.host.add("fast")
    const cancel = new AbortController()
    const transform = () => (cancel.abort(), Promise.reject(new Error("late")))
    const operation = mirrorStorageClasses(stage.request({ transforms: [transform] }))
    await expect(run(operation, { cluster: stage.guest.port, signal: cancel.signal })).rejects.toThrow(/abort/)
    await new Promise(setImmediate)
  })

  it.for<[string, (draft: ClassDraft) => unknown]>([
    ["changed the name", (draft) => ({ ...draft, metadata: { name: "other" } })],
    ["something other than a class", () => null],
    ["finalizers", (draft) => ({ ...draft, metadata: { ...draft.metadata, finalizers: ["a"] } })],
    ["not text", (draft) => ({ ...draft, parameters: { replicas: 2 } })],
    ["circular", (draft) => void (draft.self = draft)],
    ["larger than 1 MiB", (draft) => void (draft.parameters.big = "x".repeat(2 ** 20))],
    ["nests deeper", (draft) => void (draft.deep = JSON.parse("[".repeat(40) + "]".repeat(40)))],
    ["later", () => Promise.reject(new Error("later"))]
  ])("refuses a transform's result: %s", async ([cause, transform], { stage }) => {
    await stage.host.add("fast")
    const outcome = await stage.pass({ transforms: [transform as () => void] })
    expect(outcome).toMatchObject({ code: "TransformFailed", message: expect.stringContaining(cause), steps: [] })
  })

  it.for<object>([
    { owner: "" },
    { owner: "two\nlines" },
    { markerKey: "volguard/source" },
    { markerKey: "not a key" },
    { selector: "a in (" },
    { selector: { matchLabel: { a: "b" } } },
    { selector: null },
    { maxDeletes: -1 },
    { maxDeletes: NaN },
    { allowAdopt: "false" },
    { transforms: ["x"] },
    { host: undefined }
  ])("refuses %o without any request", async (policy, { stage }) => {
    expect(await stage.pass(policy as MirrorPolicy)).toMatchObject({ outcome: "refused", malformed: true })
    expect([...stage.host.calls, ...stage.guest.calls]).toEqual([])
  })
})

describe("the controller", () => {
  it("keeps 49 guests up while one hangs, on one watch of the host", async ({ onTestFinished }) => {
    const host = simulate("host", ["a", "b"])
    const guests = Array.from({ length: 50 }, (_, index) => simulate(`guest-${index}`))
    const mirror = startMirrorController({ host: host.cluster, owner: "team" })
    onTestFinished(() => mirror.stop())
    for (const [index, { cluster }] of guests.entries()) {
      mirror.addGuest({
        name: `guest-${index}`,
        cluster: index === 0 ? { ...cluster, create: () => Effect.never } : cluster
      })
    }
    const allHold = (names: string[]) =>
      eventually(() => expect(guests.slice(1).map(namesIn)).toEqual(Array(49).fill(names)))

    await allHold(["a", "b"])
    host.admin.create(manifests.storageClass("c"))
    remove(host, "a")
    await allHold(["b", "c"])
    await eventually(() =>
      expect(mirror.status().guests.map(({ outcome }) => outcome.code)).toEqual([
        "Syncing",
        ...Array(49).fill("Mirrored")
      ])
    )
    expect(host.requests.filter(({ verb }) => verb === "watch" || verb === "list")).toHaveLength(2)
    await mirror.removeGuest("guest-0")
    expect(mirror.status().guests).toHaveLength(49)
  })

  it("takes guests on and off while it runs, each with its own policy and its own copy", async ({ onTestFinished }) => {
    const [host, first, second] = [simulate("host"), simulate("first"), simulate("second")]
    host.admin.create(manifests.storageClass("a", { metadata: { labels: { a: "1" } }, parameters: { a: "1" } }))
    const mirror = startMirrorController({ host: host.cluster, owner: "team", selector: "!private" })
    onTestFinished(() => mirror.stop())
    const vandal = (draft: ClassDraft): void => {
      draft.metadata.labels.spoilt = "yes"
      draft.parameters.spoilt = "yes"
    }
    mirror.addGuest({ name: "first", cluster: first.cluster, transforms: [vandal] })
    await eventually(() => expect(namesIn(first)).toEqual(["a"]))
    expect(() => mirror.addGuest({ name: "first", cluster: second.cluster })).toThrow(/is taken/)
    expect(() => mirror.addGuest({ name: "other", cluster: second.cluster, selecter: "a" })).toThrow(/"selecter"/)

    await mirror.removeGuest("first")
    host.admin.create(manifests.storageClass("b"))
    host.admin.create(manifests.storageClass("secret", { metadata: { labels: { private: "" } } }))
    mirror.addGuest({ name: 'se"cond', cluster: second.cluster, selector: undefined })
    await eventually(() => expect(mirror.status().guests[0]?.outcome.outcome).toBe("done"))
    expect([namesIn(first), namesIn(second)]).toEqual([["a"], ["a", "b"]])
    expect(JSON.stringify(second.admin.list(kinds.StorageClass))).not.toContain("spoilt")
    expect(mirror.metrics()).toContain('volguard_mirror_writes_total{guest="se\\"cond",action="Create"} 2\n')
    expect(mirror.metrics()).not.toContain("first")

    await mirror.stop()
    expect(mirror.status()).toMatchObject({ leading: false, ready: false })
    expect(() => mirror.addGuest({ name: "late", cluster: first.cluster })).toThrow(/has stopped/)
  })

  it("stops at whatever moment of its start it is told to", async () => {
    const [host, guest] = [simulate("host", ["a"]), simulate("guest")]
    for (let ticks = 0; ticks < 40; ticks++) {
      const mirror = startMirrorController({ host: host.cluster, owner: "team", transforms: [async () => undefined] })
      mirror.addGuest({ name: "guest", cluster: guest.cluster })
      for (let tick = 0; tick < ticks; tick++) await Promise.resolve()
      await mirror.stop()
    }
    host.admin.create(manifests.storageClass("later"))
    await new Promise(setImmediate)
    expect(namesIn(guest)).not.toContain("later")
  })

  effectIt.scoped("does not create a replacement twice while its watch shows only the delete", () =>
    Effect.gen(function* () {
      const [host, guest] = [simulate("host", ["a"]), simulate("guest")]
      yield* Effect.promise(() => mirrorOnce(host, guest))
      const lagging: Cluster = {
        ...guest.cluster,
        watch: (query, version, onEvent) =>
          guest.cluster.watch(query, version, (event) => void (event.type === "Deleted" && onEvent(event)))
      }
      const transforms = [(draft: ClassDraft) => void (draft.reclaimPolicy = "Retain")]
      const mirror = yield* makeMirrorController({ host: host.cluster, owner: "team", allowReplace: true, transforms })
      yield* mirror.addGuest({ name: "guest", cluster: lagging })
      yield* TestClock.adjust("1 second")
      // The first copy, the dry run and the replacement.
      expect(guest.requests.filter(({ verb }) => verb === "create")).toHaveLength(3)
    })
  )

  it("throws at once for malformed options", () => {
    const { cluster } = simulate("host")
    expect(() => startMirrorController({ host: cluster, owner: "team", deleteWindowMs: 0 })).toThrow(/deleteWindowMs/)
    expect(() => startMirrorController({ host: cluster, owner: "team", selecter: "a" })).toThrow(/"selecter"/)
    const leaderElection = { cluster, namespace: "default", name: "mirror", leaseDurationMs: 10 }
    expect(() => startMirrorController({ host: cluster, owner: "team", leaderElection })).toThrow(/Lease/)
  })

  it("bounds the writes of a transform that never gives the same result", async ({ stage }) => {
    await stage.host.add("fast")
    let calls = 0
    const { outcome } = stage.watch({ transforms: [(draft) => void (draft.metadata.labels.call = String(calls++))] })
    await eventually(() => expect(outcome()?.code).toBe("FieldContested"))
    expect(stage.guest.writes).toHaveLength(4)
  })

  effectIt.scoped("makes a held delete once the window has passed", () =>
    Effect.gen(function* () {
      const [host, guest] = [simulate("host", ["a", "b"]), simulate("guest")]
      const mirror = yield* makeMirrorController({
        host: host.cluster,
        owner: "team",
        maxDeletes: 1,
        deleteWindowMs: 300_000
      })
      yield* mirror.addGuest({ name: "guest", cluster: guest.cluster })
      for (const name of ["a", "b"]) {
        yield* TestClock.adjust("1 second")
        remove(host, name)
      }
      yield* TestClock.adjust("4 minutes")
      expect(namesIn(guest)).toEqual(["b"])
      yield* TestClock.adjust("2 minutes")
      expect(namesIn(guest)).toEqual([])
    })
  )
})

describe("the controller's count of deletes", () => {
  effectIt.scoped("lets held deletes through once few enough are due", () =>
    Effect.gen(function* () {
      const [host, guest] = [simulate("host", ["a", "b"]), simulate("guest")]
      yield* Effect.promise(() => mirrorOnce(host, guest))
      for (const name of ["a", "b"]) remove(host, name)
      const mirror = yield* makeMirrorController({ host: host.cluster, owner: "team", maxDeletes: 1 })
      yield* mirror.addGuest({ name: "guest", cluster: guest.cluster })
      yield* TestClock.adjust("1 minute")
      expect(namesIn(guest)).toEqual(["a", "b"])
      host.admin.create(manifests.storageClass("a"))
      yield* TestClock.adjust("1 minute")
      expect(namesIn(guest)).toEqual(["a"])
    })
  )

  effectIt.scoped("forgets classes that went while it was not the leader", () =>
    Effect.gen(function* () {
      const [host, guest, leases] = [simulate("host", ["a", "b", "c"]), simulate("guest"), simulate("leases")]
      yield* Effect.promise(() => mirrorOnce(host, guest))
      for (const name of ["a", "b"]) remove(host, name)
      let isCutOff = false
      leases.beforeRequest(() => (isCutOff ? outage : undefined))
      const leaderElection = { cluster: leases.cluster, namespace: "default", name: "mirror" }
      const mirror = yield* makeMirrorController({ host: host.cluster, owner: "team", maxDeletes: 1, leaderElection })
      yield* mirror.addGuest({ name: "guest", cluster: guest.cluster })
      yield* TestClock.adjust("5 seconds")
      expect(mirror.status().guests[0]?.outcome.code).toBe("TooManyDeletes")

      isCutOff = true
      yield* TestClock.adjust("15 seconds")
      expect(mirror.status().leading).toBe(false)
      for (const name of ["a", "b"]) remove(guest, name)
      remove(host, "c")
      isCutOff = false
      yield* TestClock.adjust("15 seconds")
      expect(namesIn(guest)).toEqual([])
    })
  )
})

describe.each(["run", "watch"] as const)("a replacement under %s keeps what the guest added", (mode) => {
  it.for(["its create fails", "the reply to its delete is lost"])("when %s", async (fault, { stage }) => {
    const { host, guest } = stage
    await host.add("fast")
    await stage.pass()
    await guest.annotate("fast", { mine: "1" })
    await host.remove("fast").then(() => host.add("fast", { reclaimPolicy: "Retain" }))
    const verb = fault === "its create fails" ? "create" : "delete"
    const meanwhile = async () => (guest.intercept(verb), verb === "delete" && guest.remove("fast"))
    guest.intercept(verb, Effect.zipRight(Effect.promise(meanwhile), outage))

    if (mode === "watch") stage.watch({ allowReplace: true })
    else await run(mirrorStorageClasses(stage.request({ allowReplace: true })), { cluster: guest.port })
    await eventually(async () => expect(await guest.get("fast")).toMatchObject({ reclaimPolicy: "Retain" }))
    expect((await guest.get("fast"))?.metadata.annotations?.mine).toBe("1")
  })
})

describe("leftovers", () => {
  const lease = (name: string, renewTime: string) => ({
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    metadata: { name, labels: { "volguard/lease": "mirror" } },
    spec: { holderIdentity: "pod", leaseDurationSeconds: 15, renewTime }
  })

  it("lists and clears a killed leader's Lease, and no other", async () => {
    const foreign = { ...lease("foreign", "2001-01-01T00:00:00.000000Z"), metadata: { name: "foreign" } }
    const objects = [
      lease("dead", "2001-01-01T00:00:00.000000Z"),
      lease("alive", "2999-01-01T00:00:00.000000Z"),
      foreign
    ]
    const { cluster, admin } = simulateKubernetes({ objects })
    const cleanup = (id: string) => run(cleanupMirror({ id, namespace: "default" }), { cluster })

    expect(await call(listMirrorLeftovers("default"), { cluster })).toMatchObject([{ name: "mirror/dead" }])
    expect(await cleanup("mirror/alive")).toMatchObject({ outcome: "refused", code: "LeaseHeld" })
    for (const id of ["mirror/foreign", "dead", "mirror/"])
      expect(await cleanup(id)).toMatchObject({ code: "NothingToClean", steps: [] })
    expect(await cleanup("mirror/dead")).toMatchObject({ outcome: "done", steps: [{ action: "DeleteLease" }] })
    expect(
      admin
        .list(kinds.Lease)
        .map(({ metadata }) => metadata.name)
        .sort()
    ).toEqual(["alive", "foreign"])
  })
})
