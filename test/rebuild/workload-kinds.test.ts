import { kinds, type InstanceSet, type Kind, type KubeObject, type WorkloadKind } from "@volguard/core"
import { parseRebuildRequest } from "@volguard/core/internal"
import { manifests } from "@volguard/testkit"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { isRebuilt } from "../explore/rebuild/world.js"
import { instanceSet, NODE_ONCE } from "../support/instance-set.js"
import { actions, namespace, simulation } from "./simulated.js"

describe("an InstanceSet", () => {
  const [kind] = parseRebuildRequest({ namespace, name: "db-1", id: "r", workloadKind: "InstanceSet" }).workloadKinds
  const setWith = (spec: object, rest: object = {}) =>
    ({ ...instanceSet("db", "standard", spec), ...rest }) as InstanceSet
  const ordered = { podManagementPolicy: "OrderedReady" }

  it.each([
    [{ replicas: 3, offlineInstances: ["db-1"] }, {}, ["db-2", "db-3"]],
    [{ replicas: 3, instances: [{ name: "big", replicas: 2 }] }, {}, ["db-big-0", "db-big-1"]],
    [{ replicas: 3, ordinals: { discrete: [0], ranges: [{ start: 7, end: 9 }] } }, {}, ["db-7", "db-8"]],
    [
      { replicas: 2, flatInstanceOrdinal: true, instances: [{ name: "big" }] },
      { status: { assignedOrdinals: { "": { discrete: [0] }, big: { discrete: [4] } } } },
      ["db-4"]
    ]
  ])("with %j has the right peers", (spec, rest, peers) => {
    expect(kind.describe(setWith(spec, rest), "db-0")?.peers).toEqual(peers)
  })

  it("names claims by prefix or by template, and lets an instance template override and add to them", () => {
    const volumeClaimTemplates = [
      manifests.claim("data", { spec: { storageClassName: "fast" } }),
      manifests.claim("log")
    ]
    const set = setWith({ ...ordered, instances: [{ name: "big", volumeClaimTemplates }] })
    expect(kind.describe(set, "db-0")).toMatchObject({
      claims: [{ name: "disk-0" }],
      healthLabel: "kubeblocks.io/role"
    })
    expect(kind.describe(set, "db-big-0")).toMatchObject({
      startsAfter: ["db-0"],
      claims: [{ name: "data-db-big-0", spec: { storageClassName: "fast" } }, { name: "log-db-big-0" }]
    })
    expect(kind.describe(set, "db-1")).toBeUndefined()
    expect(kind.describe(setWith({ paused: true }), "db-0")?.halted).toBe("is paused")
  })

  const wanted = { pod: "db-1", node: "node-a", hostname: "node-a", currentNode: "node-b" }
  const annotated = (text: string) => setWith({}, { metadata: { name: "db", annotations: { [NODE_ONCE]: text } } })

  it("adds the wanted node to the choices of others", () => {
    const both = '{"db-0":"node-c","db-1":"node-a"}'
    expect(kind.place?.(annotated('{"db-0":"node-c"}'), wanted)).toEqual({
      metadata: { annotations: { [NODE_ONCE]: both } }
    })
    expect(kind.place?.(annotated(both), wanted)).toBe("Placed")
  })

  it("keeps the choices of others, or promises nothing, whatever the annotation holds", () => {
    const choices = fc.dictionary(fc.constantFrom("db-0", "db-1", "__proto__"), fc.constantFrom("node-a", "node-c"))
    const texts = fc.oneof(fc.string(), fc.json(), choices.map(JSON.stringify))
    fc.assert(
      fc.property(texts, (text) => {
        const answer = kind.place?.(annotated(text), wanted)
        if (answer === undefined) return
        const written = answer === "Placed" ? text : answer.metadata.annotations[NODE_ONCE]
        expect(JSON.parse(written)).toEqual(JSON.parse(JSON.stringify({ ...JSON.parse(text), "db-1": "node-a" })))
      }),
      { numRuns: 1000 }
    )
  })

  it.each([
    ["the Instance API is on", setWith({ enableInstanceAPI: true }), wanted],
    ["the annotation is broken", annotated("{"), wanted],
    ["the hostname label is not the node's name", setWith({}), { ...wanted, hostname: "pool-2" }],
    ["the old pod is on that node", setWith({}), { ...wanted, currentNode: "node-a" }]
  ])("promises no node when %s", (_when, set, placement) => {
    expect(kind.place?.(set, placement)).toBeUndefined()
  })
})

describe("a caller's own kind of workload", () => {
  const kind: Kind = { apiVersion: "example.test/v1", kind: "Pair", plural: "pairs", namespaced: true }
  const metadata = { labels: { pair: "p" } }
  const nodeOf = (pair: KubeObject | undefined): string | undefined => pair?.metadata.annotations?.node

  const pairKind: WorkloadKind = {
    kind,
    describe: (_pair, pod) => ({
      selector: "pair=p",
      peers: ["left", "right"].filter((name) => name !== pod),
      startsAfter: [],
      claims: [
        {
          template: "data",
          name: `${pod}-disk`,
          ...metadata,
          spec: { storageClassName: "standard", resources: { requests: { storage: "1Gi" } } }
        }
      ],
      podSpec: {}
    }),
    place: (pair, { node }) => (nodeOf(pair) === node ? "Placed" : { metadata: { annotations: { node } } })
  }

  it.each([
    ["keeps", "Rebuilt"],
    ["breaks", "WrongNode"]
  ])("is told the node before any delete, and if it %s its promise the answer is %s", async (promise, code) => {
    const world = simulation({
      kinds: [kind],
      set: { replicas: 0 },
      objects: [{ apiVersion: kind.apiVersion, kind: "Pair", metadata: { name: "p" } }]
    })
    world.k8s.actors.add({
      name: "pair-controller",
      step(admin) {
        const pod = ["left", "right"].find((name) => !admin.pod(name) && !admin.claim(`${name}-disk`))
        if (!pod) return undefined
        const hostname = (promise === "keeps" && nodeOf(admin.get(kind, "p"))) || "node-a"
        admin.create(manifests.claim(`${pod}-disk`, { metadata }))
        admin.create(
          manifests.pod(pod, [`${pod}-disk`], {
            metadata,
            spec: { nodeSelector: { "kubernetes.io/hostname": hostname } }
          })
        )
        return `makes ${pod}`
      }
    })
    world.k8s.actors.settle()
    const before = [...world.admin.pods(), ...world.admin.list(kinds.PersistentVolumeClaim)]

    const outcome = await world.rebuild({ name: "right", workload: "p", workloadKind: pairKind, node: "node-c" })

    expect(outcome.code).toBe(code)
    expect(actions(outcome).slice(2, 6)).toEqual(["RecordCommit", "PlaceReplica", "DeleteClaim", "DeletePod"])
    expect(isRebuilt({ ...world, before }, undefined, "right")).toBe(true)
  })
})
