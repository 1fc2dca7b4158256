import { kinds, type KubeObject } from "@volguard/core"
import { unchanged } from "@volguard/core/internal"
import { configMapJournal, PortError } from "@volguard/runtime"
import { listExpansionLeftovers, readers } from "@volguard/runtime/internal"
import { call, plan, promised } from "@volguard/runtime/promise"
import { manifests, type SimulatedKubernetes } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { actionsOf, cleanup, dieAfter, expand, request, type Changes } from "./set-scene.js"
import {
  allHave,
  capacities,
  clientWrites,
  clusterWithSet,
  DELETES_CLAIMS,
  quota,
  recordsOf,
  templateSize,
  uidsOf
} from "./world.js"

function editSet(k8s: SimulatedKubernetes, patch: object): void {
  k8s.admin.patch(k8s.admin.statefulSet("db"), patch)
  k8s.actors.settle()
}

const identities = ({ admin }: SimulatedKubernetes): string[] => uidsOf([...admin.pods(), ...admin.claims()])
const leftovers = ({ cluster }: SimulatedKubernetes) =>
  call(listExpansionLeftovers({ namespace: "default" }), { cluster })
const forbid = (k8s: SimulatedKubernetes, verb: string, kind: string) =>
  k8s.beforeRequest((sent) =>
    sent.verb === verb && sent.kind.kind === kind ? new PortError({ reason: "Forbidden", message: "No." }) : undefined
  )

it("grows the claims and the template with no restart, spares a set of a longer name, and repeats with no write", async () => {
  const k8s = clusterWithSet({
    size: "3Gi",
    set: DELETES_CLAIMS,
    objects: [manifests.statefulSet("db-old", { replicas: 1 })]
  })
  const before = identities(k8s)

  const outcome = await expand(k8s, "4Gi")

  expect(outcome).toMatchObject({ code: "Expanded", details: { templateSize: "4Gi", holdOff: false } })
  expect(actionsOf(outcome).join(" ")).toBe(
    "BeginExpansion TakeLock RaiseRequest RaiseRequest RaiseRequest SaveManifest DeleteSet CreateSet " +
      "RecordProgress RestoreFieldManagers EndExpansion ReleaseLock"
  )
  expect([identities(k8s), recordsOf(k8s)]).toEqual([before, {}])
  expect(await expand(k8s, "4Gi")).toMatchObject({ code: "Expanded", steps: [] })
  editSet(k8s, { spec: { replicas: 4 } })
  expect(capacities(k8s)).toEqual({
    "data-db-0": "4Gi",
    "data-db-1": "4Gi",
    "data-db-2": "4Gi",
    "data-db-3": "4Gi",
    "data-db-old-0": "1Gi"
  })
})

it("grows claims kept from a scale-down or made by hand, but not another set's of the same spelling", async () => {
  const objects = [
    manifests.claim("data-db-7"),
    manifests.claim("data-db-8", { metadata: { labels: { app: "other" } } })
  ]
  const k8s = clusterWithSet({ objects })
  editSet(k8s, { spec: { replicas: 2 } })
  expect(await expand(k8s, "2Gi")).toMatchObject({
    code: "ExpandedUntilMount",
    details: { unmountedClaims: ["data-db-2", "data-db-7"] }
  })
  expect(k8s.admin.claim("data-db-8")?.spec.resources.requests.storage).toBe("1Gi")
})

it("lowers a kept claim's queued request after a slip, but never from a size that the others have reached", async () => {
  const k8s = clusterWithSet()
  editSet(k8s, { spec: { replicas: 2 } })
  const keptAsks = () => k8s.admin.claim("data-db-2")?.spec.resources.requests.storage
  await expand(k8s, "2Gi")
  k8s.actors.switchOff("resizer")
  await expand(k8s, "500Ti")
  k8s.actors.switchOn("resizer")
  k8s.actors.settle()
  expect(keptAsks()).toBe("500Ti")
  expect([(await expand(k8s, "5Gi")).code, keptAsks()]).toEqual(["ExpandedUntilMount", "5Gi"])
  expect(await expand(k8s, "3Gi")).toMatchObject({ code: "ExpandedUntilMount", steps: [] })
})

it("plans with no write, and says that the set is to be deleted", async () => {
  const k8s = clusterWithSet({ objects: [quota({ "requests.storage": "6Gi" })] })
  const outcome = await plan(request("2Gi"), k8s)
  expect(actionsOf(outcome)).toEqual(["BeginExpansion", "TakeLock", "RaiseRequest", "RaiseRequest", "RaiseRequest"])
  expect(outcome).toMatchObject({ outcome: "planned" })
  expect(outcome.steps[0]?.description).toContain("deleting the set")
  expect(clientWrites(k8s)).toBe(0)
})

describe("refuses before the first write", () => {
  const fixed = [
    manifests.storageClass("fixed", { allowVolumeExpansion: false }),
    manifests.claim("data-db-9", { spec: { storageClassName: "fixed" } })
  ]
  const cases: [string, () => SimulatedKubernetes, Changes][] = [
    ["ClassForbidsExpansion", () => clusterWithSet({ objects: fixed }), {}],
    ["QuotaExceeded", () => clusterWithSet({ objects: [quota({ "requests.storage": "5Gi" })] }), {}],
    ["GrowthLimitExceeded", () => clusterWithSet({ replicas: 0 }), { maxGrowth: 1.5 }],
    ["SetHasFinalizer", () => clusterWithSet({ set: { metadata: { finalizers: ["example.invalid/keep"] } } }), {}],
    ["OwnerMismatch", clusterWithSet, { ownerUid: "someone" }],
    ["TemplateNotFound", clusterWithSet, { template: "logs" }],
    ["SetNotFound", clusterWithSet, { name: "other" }],
    ["DowntimeWithoutOffline", clusterWithSet, { allowDowntime: true }]
  ]
  it.each(cases)("%s", async (code, start, more) => {
    const k8s = start()
    expect(await expand(k8s, "2Gi", more)).toMatchObject({ outcome: "refused", code })
    expect(clientWrites(k8s)).toBe(0)
  })

  it("a set that it would not be allowed to create again, unless only the claims are to grow", async () => {
    const k8s = clusterWithSet()
    forbid(k8s, "create", "StatefulSet")
    expect(await expand(k8s, "2Gi")).toMatchObject({ code: "SetCannotBeRecreated", steps: [] })
    expect(await expand(k8s, "2Gi", { claimsOnly: true })).toMatchObject({
      code: "Expanded",
      details: { templateSize: "1Gi" }
    })
  })
})

it("needs the template's name when there are several, and leaves the others alone", async () => {
  const k8s = clusterWithSet({
    objects: [manifests.statefulSet("two", { replicas: 1, claims: { data: "1Gi", logs: "1Gi" } })]
  })
  expect(await expand(k8s, "2Gi", { name: "two" })).toMatchObject({ code: "TemplateAmbiguous" })
  expect(await expand(k8s, "2Gi", { name: "two", template: "logs" })).toMatchObject({ code: "Expanded" })
  expect([capacities(k8s), templateSize(k8s, "two")]).toMatchObject([
    { "data-two-0": "1Gi", "logs-two-0": "2Gi" },
    "1Gi"
  ])
})

it("never gives the template an infeasible size, frees the lock, and lets a size in between supersede it", async () => {
  const k8s = clusterWithSet()
  expect(await expand(k8s, "500Ti")).toMatchObject({ outcome: "refused", code: "ResizeInfeasible" })
  expect([templateSize(k8s), recordsOf(k8s)]).toEqual(["1Gi", {}])
  expect(await expand(k8s, "5Gi")).toMatchObject({ code: "Expanded" })
  expect([templateSize(k8s), allHave(k8s, "5Gi")]).toEqual(["5Gi", true])
})

it("waits out a rollout, but not for a pod that is merely unready", async () => {
  const k8s = clusterWithSet()
  const template = { metadata: { annotations: { version: "2" } } }
  editSet(k8s, { spec: { updateStrategy: { rollingUpdate: { partition: 2 } }, template } })
  expect(await expand(k8s, "2Gi")).toMatchObject({ outcome: "waiting", code: "RolloutInProgress", steps: [] })
  editSet(k8s, { spec: { updateStrategy: { rollingUpdate: { partition: 0 } } } })
  k8s.actors.switchOff("kubelet")
  k8s.admin.patch(k8s.admin.pod("db-1"), { status: { conditions: [{ type: "Ready", status: "False" }] } })
  k8s.actors.settle()
  expect(await expand(k8s, "2Gi")).toMatchObject({ code: "Expanded" })
})

it("does not delete a set that owns its claims while the controller may still be adopting them", async () => {
  const k8s = clusterWithSet({ set: DELETES_CLAIMS })
  k8s.actors.switchOff("statefulset-controller")
  editSet(k8s, { status: { readyReplicas: 2 } })
  expect(await expand(k8s, "2Gi")).toMatchObject({ code: "SetNotSettled" })
  k8s.actors.switchOn("statefulset-controller")
  k8s.actors.settle()
  expect(await expand(k8s, "2Gi")).toMatchObject({ code: "Expanded" })
})

it("waits for the workload's lock", async () => {
  const k8s = clusterWithSet()
  const journal = promised(configMapJournal(k8s.cluster, "default"))
  const record = await journal.create("rebuild/r", { lockToken: "t" })
  const holder = { operation: "rebuild", id: "r", recordKey: "rebuild/r", token: "t" }
  await journal.create("lock/StatefulSet/db", { format: 1, workload: { kind: "StatefulSet", name: "db" }, holder })
  expect(await expand(k8s, "2Gi")).toMatchObject({ code: "WorkloadLocked", steps: [] })
  await journal.remove(record.key, record.version)
  expect(await expand(k8s, "2Gi")).toMatchObject({ code: "Expanded" })
})

describe("a set with a controlling owner", () => {
  function owned(): { k8s: SimulatedKubernetes; ownerUid: string } {
    const k8s = clusterWithSet()
    const { uid } = k8s.admin.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: "owner" } }).metadata
    editSet(k8s, {
      metadata: { ownerReferences: [{ apiVersion: "v1", kind: "Namespace", name: "owner", uid, controller: true }] }
    })
    return { k8s, ownerUid: uid }
  }

  it("is refused, unless only its claims are to grow", async () => {
    const { k8s } = owned()
    expect(await expand(k8s, "2Gi")).toMatchObject({ code: "SetHasController", steps: [] })
    expect(actionsOf(await expand(k8s, "2Gi", { claimsOnly: true }))).not.toContain("DeleteSet")
    expect(allHave(k8s, "2Gi")).toBe(true)
  })

  it("tells that owner which size to apply and when to hold off, and comes back as it was", async () => {
    const { k8s, ownerUid } = owned()
    const managedFields = [{ manager: "helm", operation: "Apply", fieldsV1: { "f:spec": {} } }]
    editSet(k8s, { metadata: { managedFields, labels: { team: "a" } }, spec: { fieldOfTheFuture: 1 } })
    const before = k8s.admin.statefulSet("db") as KubeObject
    k8s.actors.switchOff("resizer", "garbage-collector")
    const carryOn = async (actor: string) => {
      const { code, details } = await expand(k8s, "2Gi", { ownerUid })
      k8s.actors.switchOn(actor)
      k8s.actors.settle()
      return [code, details?.templateSize, details?.holdOff]
    }
    expect(await carryOn("resizer")).toEqual(["ControllerResizePending", "1Gi", false])
    expect(await carryOn("garbage-collector")).toEqual(["SetDeleting", "2Gi", true])
    expect(await carryOn("resizer")).toEqual(["Expanded", "2Gi", false])
    const { ownerReferences, labels } = before.metadata
    expect(k8s.admin.statefulSet("db")).toMatchObject({
      metadata: { ownerReferences, labels, managedFields },
      spec: { fieldOfTheFuture: 1 }
    })
  })
})

describe("after a crash", () => {
  it("lists the deleted set, and a cleanup puts it back", async () => {
    const k8s = clusterWithSet()
    await dieAfter("DeleteSet", k8s, "2Gi")
    expect(await leftovers(k8s)).toMatchObject([
      { name: "expand/sts/db", message: expect.stringContaining("may be deleted") }
    ])
    expect(await cleanup(k8s)).toMatchObject({ code: "CleanedUp" })
    expect([templateSize(k8s), await leftovers(k8s)]).toEqual(["2Gi", []])
    expect(await cleanup(k8s)).toMatchObject({ code: "NothingToClean", steps: [] })
  })

  it("a new request puts the set back first, even one that is then refused", async () => {
    const k8s = clusterWithSet()
    await dieAfter("DeleteSet", k8s, "2Gi")
    const outcome = await expand(k8s, "500Ti", { maxSize: "1Ti" })
    expect([outcome.code, actionsOf(outcome)[0], templateSize(k8s), recordsOf(k8s)]).toEqual([
      "GrowthLimitExceeded",
      "CreateSet",
      "2Gi",
      {}
    ])
  })

  it("a cleanup drops the manifest only once a delete that is still on its way can no longer land", async () => {
    const k8s = clusterWithSet()
    await dieAfter("SaveManifest", k8s, "2Gi")
    const pinned = unchanged(k8s.admin.statefulSet("db") as KubeObject)
    await cleanup(k8s)
    const late = promised(k8s.cluster).delete(readers.statefulSets.ref("db", "default"), pinned, {
      propagation: "Orphan"
    })
    await expect(late).rejects.toMatchObject({ reason: "Conflict" })
  })

  it("does not bring back a set that was back already, and that someone has since deleted", async () => {
    const k8s = clusterWithSet()
    await dieAfter("RestoreFieldManagers", k8s, "2Gi")
    k8s.admin.delete(k8s.admin.statefulSet("db"))
    k8s.actors.settle()
    expect(await expand(k8s, "2Gi")).toMatchObject({ code: "SetNotFound" })
    expect([k8s.admin.statefulSet("db"), recordsOf(k8s)]).toEqual([undefined, {}])
  })

  it.each([false, true])("puts the set back though the claims cannot be listed, offline: %s", async (offline) => {
    const k8s = clusterWithSet()
    await dieAfter("DeleteSet", k8s, "2Gi")
    k8s.beforeRequest(({ verb }) =>
      verb === "list" ? new PortError({ reason: "Unavailable", message: "Busy." }) : undefined
    )
    expect(await expand(k8s, "2Gi", { offline })).toMatchObject({ outcome: "failed", message: "Busy." })
    expect(templateSize(k8s)).toBe("2Gi")
  })

  it.each([
    ["Forbidden", "refused"],
    ["Unavailable", "failed"]
  ] as const)(
    "says that the set is deleted when its create ends as %s, and keeps the manifest",
    async (reason, outcome) => {
      const k8s = clusterWithSet()
      await dieAfter("DeleteSet", k8s, "2Gi")
      let broken = true
      k8s.beforeRequest(({ verb }) =>
        broken && verb === "create" ? new PortError({ reason, message: "No" }) : undefined
      )
      expect(await expand(k8s, "2Gi")).toMatchObject({
        outcome,
        message: expect.stringMatching(/^No\. StatefulSet "db" may be deleted.*"expand\/sts\/db"/)
      })
      broken = false
      expect([(await expand(k8s, "2Gi")).code, templateSize(k8s)]).toEqual(["Expanded", "2Gi"])
    }
  )

  it("saves again a set that was edited since", async () => {
    const k8s = clusterWithSet()
    await dieAfter("SaveManifest", k8s, "2Gi")
    editSet(k8s, { metadata: { labels: { edited: "yes" } } })
    await expand(k8s, "2Gi")
    expect(k8s.admin.statefulSet("db")?.metadata.labels).toEqual({ edited: "yes" })
  })

  it.each([
    ["1Gi", "SetRecreatedByOther", ["expand/sts/db"]],
    ["2Gi", "Expanded", []]
  ])("never overwrites a set of %s that someone made in the gap", async (size, code, records) => {
    const k8s = clusterWithSet()
    await dieAfter("DeleteSet", k8s, "2Gi")
    const theirs = k8s.admin.create(manifests.statefulSet("db", { claims: { data: size } }))
    k8s.actors.settle()
    for (let time = 0; time < 2; time++) expect((await expand(k8s, "2Gi")).code).toBe(code)
    expect(k8s.admin.statefulSet("db")?.metadata.uid).toBe(theirs.metadata.uid)
    expect(Object.keys(recordsOf(k8s))).toEqual(records)
  })

  it.each([
    ["of a newer format", (value: string) => value.replace('"format":1', '"format":2')],
    ["that holds another set", (value: string) => value.replace('"namespace":"default"', '"namespace":"kube-system"')]
  ])("leaves a record %s alone", async (_what, tamper) => {
    const k8s = clusterWithSet()
    await dieAfter("DeleteSet", k8s, "2Gi")
    const record = k8s.admin.list(kinds.ConfigMap).find(({ metadata }) => metadata.name.includes("expand"))
    k8s.admin.patch(record, { data: { value: tamper(recordsOf(k8s)["expand/sts/db"] ?? "") } })
    expect(await expand(k8s, "2Gi")).toMatchObject({ code: "UnreadableRecord", steps: [] })
  })
})

it("frees the lock when the delete turns out to be forbidden", async () => {
  const k8s = clusterWithSet()
  forbid(k8s, "delete", "StatefulSet")
  expect(await expand(k8s, "2Gi")).toMatchObject({ outcome: "refused", code: "Forbidden" })
  expect(recordsOf(k8s)).toEqual({})
})
