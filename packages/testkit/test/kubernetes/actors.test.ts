// The simulator's own controls, and the parts that have no real counterpart in the test control plane.
import { kinds } from "@volguard/core"
import { promised } from "@volguard/runtime/promise"
import { CONTENT_ANNOTATION, manifests, simulateKubernetes } from "@volguard/testkit"
import { describe, expect, it } from "vitest"

const objects = [manifests.storageClass("standard"), manifests.statefulSet("db", { replicas: 1 })]

describe("the actors", () => {
  it("can be switched off, stepped and added to", () => {
    const { admin, actors } = simulateKubernetes({ objects })
    actors.switchOff("kubelet")
    admin.delete(admin.pod("db-0"))
    actors.settle()
    expect(admin.pod("db-0")?.metadata.deletionTimestamp).toBeDefined()
    expect(actors.step("kubelet")).toBe("stops pod db-0")
    actors.add({
      name: "labeller",
      step: (view) =>
        view.pod("db-0")?.metadata.labels?.seen
          ? undefined
          : view.patch(view.pod("db-0"), { metadata: { labels: { seen: "yes" } } }).kind
    })
    actors.switchOn("kubelet")
    actors.settle()
    expect(admin.pod("db-0")?.status.phase).toBe("Running")
    expect(admin.history.filter(({ by }) => by === "labeller")).toHaveLength(1)
    expect(() => actors.switchOff("kublet")).toThrow(/Choose from: .*kubelet/)
    actors.add({ name: "labeller", step: () => "fidgets" })
    expect(() => actors.settle()).toThrow(/does not settle/)
  })

  it("wait to be told where the test asks for that", async () => {
    const { admin, actors, cluster } = simulateKubernetes({ objects, settleAfterWrites: false })
    await promised(cluster).create(
      kinds.PersistentVolumeClaim,
      manifests.claim("data", { metadata: { namespace: "default" } })
    )
    expect(admin.claim("data")?.status.phase).toBe("Pending")
    actors.settle()
    expect(admin.claim("data")?.status.phase).toBe("Bound")
  })

  it("leave a pod on a dead node terminating until it is forced", () => {
    const { admin, actors } = simulateKubernetes({ objects, podFate: () => "Unready" })
    const node = { kind: kinds.Node, name: admin.pod("db-0")?.spec.nodeName ?? "" }
    admin.patch(node, { status: { conditions: [{ type: "Ready", status: "Unknown" }] } })
    admin.delete(admin.pod("db-0"))
    actors.settle()
    expect(admin.pod("db-0")?.spec.nodeName).toBe(node.name)
    admin.delete(admin.pod("db-0"), { gracePeriodSeconds: 0 })
    actors.settle()
    expect(admin.pod("db-0")?.spec.nodeName).not.toBe(node.name)
    expect(admin.pod("db-0")?.status.conditions).toContainEqual(
      expect.objectContaining({ type: "Ready", status: "False" })
    )
  })

  it("do not see that a Pending pod's claim has gone until something else changes", () => {
    const { admin, actors } = simulateKubernetes({ objects, nodes: [] })
    admin.delete(admin.claim("data-db-0"))
    actors.settle()
    expect(admin.claim("data-db-0")).toBeUndefined()
    admin.patch(admin.pod("db-0"), { metadata: { annotations: { nudged: "yes" } } })
    actors.settle()
    expect(admin.claim("data-db-0")?.status.phase).toBe("Bound")
  })

  it("fill a claim from a snapshot that is ready and fits, or from another claim", () => {
    const from = (kind: string, name: string) => ({ spec: { dataSource: { kind, name } } })
    const { admin, actors } = simulateKubernetes({
      objects: [
        manifests.storageClass("standard", { parameters: { roundUpTo: "4Gi" } }),
        manifests.snapshot("nightly", {
          metadata: { annotations: { [CONTENT_ANNOTATION]: "orders" } },
          status: { readyToUse: false }
        }),
        manifests.snapshot("large", { status: { restoreSize: "2Gi" } }),
        manifests.claim("restored", from("VolumeSnapshot", "nightly")),
        manifests.claim("small", from("VolumeSnapshot", "large"))
      ]
    })
    expect(admin.volumes()).toEqual([])
    admin.patch({ kind: kinds.VolumeSnapshot, name: "nightly" }, { status: { readyToUse: true } })
    admin.create(
      manifests.claim("clone", {
        spec: { ...from("PersistentVolumeClaim", "restored").spec, resources: { requests: { storage: "4Gi" } } }
      })
    )
    actors.settle()
    const held = admin
      .volumes()
      .map(({ spec, metadata }) => [
        spec.claimRef?.name,
        spec.capacity.storage,
        metadata.annotations?.[CONTENT_ANNOTATION]
      ])
    expect(held).toEqual([
      ["restored", "4Gi", "orders"],
      ["clone", "4Gi", "orders"]
    ])
  })

  it("give a classless claim the newest default class, even one that comes later", () => {
    let now = 0
    const { admin, actors } = simulateKubernetes({ now: () => (now += 1000) })
    const isDefault = { metadata: { annotations: { "storageclass.kubernetes.io/is-default-class": "true" } } }
    const classless = { spec: { storageClassName: null } }
    admin.create(manifests.claim("early", classless))
    admin.create(manifests.storageClass("a", isDefault))
    actors.settle()
    admin.create(manifests.storageClass("b", isDefault))
    admin.create(manifests.claim("late", classless))
    expect(admin.claims().map(({ spec }) => spec.storageClassName)).toEqual(["a", "b"])
  })
})

it("clusters that start alike share nothing, and those with two names have two identities", () => {
  const now = (): number => 0
  const [first, second] = [simulateKubernetes({ now, objects }), simulateKubernetes({ now, objects })]
  expect(second.admin.history).toEqual(first.admin.history)
  first.admin.erase(first.admin.pod("db-0"))
  expect(second.admin.pod("db-0")).toBeDefined()
  const identity = (name: string) =>
    simulateKubernetes({ name, now }).admin.get(kinds.Namespace, "kube-system")?.metadata.uid
  expect(identity("host")).not.toBe(identity("guest"))
})
