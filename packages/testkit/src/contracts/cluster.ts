import { kinds, type Manifest, type Metadata } from "@volguard/core"
import type { Cluster, WatchEvent } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { manifests } from "../kubernetes/manifests.js"
import { eventually, openBench, pinned, refTo, type ClusterBench } from "./cluster-bench.js"
import { failureOf, raceOutcomes } from "./failures.js"

/** A cluster for {@link clusterContract}. */
export interface ClusterUnderTest {
  readonly cluster: Cluster
  /** Called after the last test. */
  readonly close?: () => unknown
}

type Case = (bench: ClusterBench, port: Cluster) => Promise<void>

const kind = kinds.ConfigMap
/** More than the page size that clients commonly use. */
const MANY = 520

const note = (name: string, metadata: Partial<Metadata> = {}, data: object = { a: "1" }): Manifest => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data
})

const reasonOf = async (call: Promise<unknown>): Promise<string> => (await failureOf(call)).reason

const cases: Readonly<Record<string, Case>> = {
  async "stores an object with an identity, and gives undefined only for an absent one"(bench) {
    const created = await bench.create(note("one"))
    expect(created).toMatchObject({ apiVersion: "v1", kind: "ConfigMap", data: { a: "1" } })
    expect(created.metadata.uid).not.toBe("")
    expect(await bench.reread(created)).toEqual(created)
    expect(await bench.get(kind, "other")).toBeUndefined()
  },

  async "does not take a kind that is not served for an absent object"(bench) {
    const unknown = { apiVersion: "absent.volguard.test/v1", kind: "Absent", plural: "absents", namespaced: true }
    expect(await failureOf(bench.get(unknown, "one"))).toMatchObject({ reason: "Refused", code: "KindNotServed" })
  },

  async "refuses a create in a missing namespace, and an invalid name"({ cluster, namespace, create }) {
    expect(await reasonOf(cluster.create(kind, note("one", { namespace: `${namespace}-x` })))).toBe("Refused")
    expect(await failureOf(create(note("Not_A_Name")))).toMatchObject({ reason: "Invalid", fields: ["metadata.name"] })
  },

  async "lets one of ten racing creates win"(bench) {
    const outcomes = await raceOutcomes(10, (racer) => bench.create(note("one", {}, { racer: `${racer}` })))
    expect(outcomes.filter((outcome) => outcome === "AlreadyExists")).toHaveLength(9)
    expect((await bench.get(kind, "one"))?.data).toEqual({ racer: `${outcomes.indexOf("won")}` })
  },

  async "lets one of ten racing replacements win"({ cluster, create }) {
    const read = await create(note("one"))
    const outcomes = await raceOutcomes(10, (racer) => cluster.replace(kind, { ...read, data: { racer: `${racer}` } }))
    expect(outcomes.filter((outcome) => outcome === "Conflict")).toHaveLength(9)
  },

  async "merges a patch, and keeps the version of an object that did not change"(bench) {
    const created = await bench.create(note("one", {}, { a: "1", b: "2" }))
    const patched = await bench.patch(created, { data: { a: null, c: "3" } })
    expect(patched.data).toEqual({ b: "2", c: "3" })
    expect(patched.metadata.resourceVersion).not.toBe(created.metadata.resourceVersion)
    expect(await bench.cluster.replace(kind, patched)).toEqual(patched)
  },

  async "spares an object whose marker changed, if the write names the version"(bench) {
    const read = await bench.create(note("one", { annotations: { owner: "us" } }))
    const changed = await bench.patch(read, { metadata: { annotations: { owner: null } } })
    expect(await reasonOf(bench.cluster.delete(refTo(read), pinned(read)))).toBe("Conflict")
    expect(await reasonOf(bench.cluster.patch(refTo(read), { data: null }, pinned(read)))).toBe("Conflict")
    expect(await bench.reread(read)).toEqual(changed)
    await bench.delete(read)
    expect(await bench.reread(read)).toBeUndefined()
  },

  async "spares a new object under the old name, and does not bring a deleted one back"(bench) {
    const old = await bench.create(note("one"))
    await bench.delete(old)
    const writes = [
      () => bench.delete(old),
      () => bench.patch(old, { data: { a: "2" } }),
      () => bench.cluster.replace(kind, old)
    ]
    for (const write of writes) expect(await reasonOf(write())).toBe("NotFound")
    const successor = await bench.create(note("one"))
    for (const write of writes) expect(await reasonOf(write())).toBe("Conflict")
    expect(await bench.reread(old)).toEqual(successor)
  },

  async "never turns an empty precondition into a blind write"(bench) {
    const created = await bench.create(note("one"))
    const { uid } = created.metadata
    for (const onlyIf of [{ uid: "" }, { uid, resourceVersion: "" }, { uid, resourceVersion: "0" }]) {
      await failureOf(bench.cluster.delete(refTo(created), onlyIf))
      await failureOf(bench.cluster.patch(refTo(created), { data: null }, onlyIf))
    }
    expect(await bench.reread(created)).toEqual(created)
  },

  async "keeps a deleted object, and its name, until its finalizers have gone"(bench) {
    const held = await bench.create(note("one", { finalizers: ["volguard.test/hold"] }))
    await bench.delete(held)
    expect((await bench.reread(held))?.metadata.deletionTimestamp).toBeDefined()
    expect(await reasonOf(bench.create(note("one")))).toBe("AlreadyExists")
    const more = { metadata: { finalizers: ["volguard.test/hold", "volguard.test/more"] } }
    expect(await reasonOf(bench.patch(held, more))).toBe("Invalid")
    await bench.patch(held, { metadata: { finalizers: null } })
    expect(await bench.reread(held)).toBeUndefined()
  },

  async "vets a dry run and stores nothing"(bench) {
    const dryRun = { dryRun: true }
    const created = await bench.create(note("one"))
    expect((await bench.create(note("two"), dryRun)).metadata.name).toBe("two")
    expect((await bench.patch(created, { data: { a: "2" } }, dryRun)).data).toEqual({ a: "2" })
    await bench.cluster.replace(kind, { ...created, data: { a: "3" } }, dryRun)
    expect(await reasonOf(bench.create(note("one"), dryRun))).toBe("AlreadyExists")
    expect(await reasonOf(bench.create(note("one", { labels: { a: "not valid" } }), dryRun))).toBe("Invalid")
    expect([await bench.reread(created), await bench.get(kind, "two")]).toEqual([created, undefined])
  },

  async "writes the status only through its subresource"(bench) {
    const pod = await bench.create(manifests.pod("one", [], { spec: { schedulerName: "nobody" } }))
    const change = { metadata: { labels: { seen: "yes" } }, status: { phase: "Running" } }
    expect(await bench.patch(pod, change)).toMatchObject({ ...change, status: { phase: "Pending" } })
    expect(await bench.patch(pod, change, { subresource: "status" })).toMatchObject(change)
  },

  async "evicts a pod only by its own UID"(bench) {
    const pod = await bench.create(manifests.pod("one", [], { spec: { schedulerName: "nobody" } }))
    const stranger = { uid: "00000000-0000-4000-8000-000000000000" }
    expect(await reasonOf(bench.cluster.evict(refTo(pod), stranger))).toBe("Conflict")
    expect(await bench.cluster.evict(refTo(pod), { uid: pod.metadata.uid })).toBe("Evicted")
    expect(await bench.reread(pod)).toBeUndefined()
  },

  async "lists every page, by label and by name"({ cluster, namespace, create }) {
    const names = Array.from({ length: MANY }, (_, index) => `n-${String(index).padStart(3, "0")}`)
    for (let start = 0; start < MANY; start += 20) {
      const batch = names.slice(start, start + 20)
      await Promise.all(batch.map((name) => create(note(name, { labels: { last: name.slice(-1) } }))))
    }
    const { items } = await cluster.list({ kind, namespace, labelSelector: "last" })
    expect(items.map(({ metadata }) => metadata.name)).toEqual(names)
    expect(items[MANY - 1]).toMatchObject({ apiVersion: "v1", kind: "ConfigMap" })
    expect((await cluster.list({ kind, namespace, labelSelector: "last in (1,2)" })).items).toHaveLength(MANY / 5)
    expect((await cluster.list({ kind, namespace, name: "n-007" })).items).toEqual([items[7]])
  },

  async "watches from a list's version with no gap, and reports leaving the selector as a deletion"(bench, port) {
    const query = { kind, namespace: bench.namespace, labelSelector: "watched" }
    await bench.create(note("before", { labels: { watched: "yes" } }))
    const { resourceVersion } = await bench.cluster.list(query)
    const early = await bench.create(note("early", { labels: { watched: "yes" } }))
    const events: WatchEvent[] = []
    const stop = new AbortController()
    const watch = promised(port, stop).watch(query, resourceVersion, (event) => events.push(event))
    const ended = watch.catch((error: unknown) => expect(error).toBe(stop.signal.reason))
    const late = await bench.create(note("late"))
    await bench.patch(early, { data: { a: "2" } })
    await bench.patch(late, { metadata: { labels: { watched: "yes" } } })
    await bench.patch(early, { metadata: { labels: null } })
    await bench.delete(late)
    const expected = ["Added early", "Modified early", "Added late", "Deleted early", "Deleted late"]
    const seen = (): string[] =>
      events.flatMap((event) => (event.type === "Bookmark" ? [] : `${event.type} ${event.object.metadata.name}`))
    await eventually(() => expect(seen()).toEqual(expected)).finally(() => stop.abort())
    await ended
  }
}

/**
 * Declares the tests that every implementation of the cluster port must pass. Use a throwaway cluster: each test
 * makes a namespace `contract-…` and leaves it there.
 *
 * @param name - Names the cluster in the test report.
 * @param open - Called once, before the first test.
 */
export function clusterContract(name: string, open: () => ClusterUnderTest | Promise<ClusterUnderTest>): void {
  describe.concurrent(`the cluster contract on ${name}`, () => {
    let opened: ClusterUnderTest
    beforeAll(async () => void (opened = await open()))
    afterAll(async () => void (await opened?.close?.()))
    for (const [title, check] of Object.entries(cases)) {
      it(title, async () => check(await openBench(opened.cluster), opened.cluster))
    }
  })
}
