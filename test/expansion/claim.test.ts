import { kinds, type ExpandClaimRequest } from "@volguard/core"
import { expandClaim, PortError } from "@volguard/runtime"
import { plan, run, step } from "@volguard/runtime/promise"
import { manifests, type SimulatedKubernetes } from "@volguard/testkit"
import { describe, expect, it } from "vitest"
import { capacities, clientWrites, clusterWithSet, quota, type WorldOptions } from "./world.js"

const scene = (options: WorldOptions = {}) => clusterWithSet({ replicas: 1, size: "20Gi", ...options })
const request = (size: string, more: Partial<ExpandClaimRequest> = {}) =>
  expandClaim({ name: "data-db-0", namespace: "default", size, ...more })
const expand = ({ cluster }: SimulatedKubernetes, size: string, more?: Partial<ExpandClaimRequest>) =>
  step(request(size, more), { cluster })
const SPARE = { objects: [manifests.claim("spare")] }

it("raises the request, follows the status, and then repeats with one read", async () => {
  const k8s = scene()
  expect(await plan(request("30Gi"), k8s)).toMatchObject({ outcome: "planned", steps: [{ action: "RaiseRequest" }] })
  k8s.actors.switchOff("resizer")
  expect(await expand(k8s, "30Gi")).toMatchObject({
    code: "ControllerResizePending",
    steps: [{ action: "RaiseRequest" }]
  })
  k8s.actors.step("resizer")
  k8s.actors.step("resizer")
  expect(await expand(k8s, "30Gi")).toMatchObject({
    code: "NodeResizePending",
    message: expect.stringContaining('"db-0"')
  })
  k8s.actors.step("resizer")

  const before = k8s.requests.length
  expect(await expand(k8s, "30Gi")).toMatchObject({
    code: "Expanded",
    steps: [],
    details: { capacityBytes: "32212254720" }
  })
  expect(k8s.requests.length - before).toBe(1)
})

it("takes a rounded-up capacity for enough, and never shrinks", async () => {
  const k8s = scene({ resizer: { roundUpTo: "8Gi" } })
  await expand(k8s, "21Gi")
  for (const size of ["24Gi", "21Gi", "1Gi"])
    expect(await expand(k8s, size)).toMatchObject({ code: "Expanded", steps: [] })
  expect(await expand(k8s, "25Gi")).toMatchObject({ code: "Expanded", steps: [{ action: "RaiseRequest" }] })
})

it("counts an unused claim as grown once only the node's part is left, but not for a later size", async () => {
  const k8s = scene(SPARE)
  expect(await expand(k8s, "2Gi", { name: "spare" })).toMatchObject({ outcome: "done", code: "ExpandedUntilMount" })
  const before = k8s.requests.length
  expect(await expand(k8s, "2Gi", { name: "spare" })).toMatchObject({ code: "ExpandedUntilMount" })
  expect(k8s.requests.slice(before).map(({ verb }) => verb)).toEqual(["get", "list"])
  expect(await expand(k8s, "3Gi", { name: "spare" })).toMatchObject({
    outcome: "waiting",
    code: "EarlierResizeNeedsMount"
  })
  k8s.admin.create(manifests.pod("user", ["spare"]))
  k8s.actors.settle()
  expect(await expand(k8s, "3Gi", { name: "spare" })).toMatchObject({ code: "Expanded", steps: [] })
})

it("asks the volume for its size where the claim shows only a condition", async () => {
  const k8s = scene(SPARE)
  k8s.actors.switchOff("resizer")
  const claim = k8s.admin.patch(k8s.admin.claim("spare"), {
    status: { conditions: [{ type: "FileSystemResizePending", status: "True" }] }
  })
  expect(await expand(k8s, "2Gi", { name: "spare" })).toMatchObject({ code: "ControllerResizePending" })
  k8s.admin.patch(k8s.admin.volume((claim.spec as { volumeName: string }).volumeName), {
    spec: { capacity: { storage: "2Gi" } }
  })
  expect(await expand(k8s, "2Gi", { name: "spare" })).toMatchObject({ code: "ExpandedUntilMount" })
})

describe("refuses with no write", () => {
  const standard = { kind: kinds.StorageClass, name: "standard" }
  const cases: [string, WorldOptions, (k8s: SimulatedKubernetes) => unknown, Partial<ExpandClaimRequest>][] = [
    ["ClassForbidsExpansion", {}, ({ admin }) => admin.patch(standard, { allowVolumeExpansion: false }), {}],
    ["ClaimHasNoClass", {}, ({ admin }) => admin.delete(standard), {}],
    [
      "ClaimNotBound",
      { objects: [manifests.claim("spare", { spec: { storageClassName: "" } })] },
      () => 0,
      { name: "spare" }
    ],
    ["ClaimTerminating", {}, ({ admin }) => admin.delete(admin.claim("data-db-0")), {}],
    ["ClaimNotFound", {}, () => 0, { name: "other" }],
    ["QuotaExceeded", { objects: [quota({ "requests.storage": "29Gi" })] }, () => 0, {}],
    [
      "QuotaExceeded",
      { objects: [quota({ "standard.storageclass.storage.k8s.io/requests.storage": "29Gi" })] },
      () => 0,
      {}
    ],
    ["GrowthLimitExceeded", {}, () => 0, { maxSize: "29Gi" }],
    ["GrowthLimitExceeded", {}, () => 0, { maxGrowth: 1.49 }],
    ["InvalidGrowthLimit", {}, () => 0, { maxGrowth: 1 }],
    ["InvalidObjectName", {}, () => 0, { name: "../x" }]
  ]
  it.each(cases)("%s", async (code, options, prepare, more) => {
    const k8s = scene(options)
    prepare(k8s)
    expect(await expand(k8s, "30Gi", more)).toMatchObject({ outcome: "refused", code })
    expect(clientWrites(k8s)).toBe(0)
  })

  it("and goes ahead at the very limits", async () => {
    const k8s = scene({
      objects: [quota({ "requests.storage": "30Gi", "fast.storageclass.storage.k8s.io/requests.storage": "0" })]
    })
    expect(await expand(k8s, "30Gi", { maxSize: "30Gi", maxGrowth: 1.5 })).toMatchObject({ code: "Expanded" })
  })
})

describe("a slip of 500Ti", () => {
  async function slipped(): Promise<SimulatedKubernetes> {
    const k8s = scene()
    expect(await expand(k8s, "500Ti")).toMatchObject({ outcome: "refused", code: "ResizeInfeasible" })
    return k8s
  }

  it("cannot be taken back to the capacity, but can be lowered to a size above it", async () => {
    const k8s = await slipped()
    expect(await expand(k8s, "20Gi")).toMatchObject({ code: "RequestMustExceedCapacity", steps: [] })
    k8s.actors.switchOff("resizer")
    expect(await expand(k8s, "50Gi")).toMatchObject({ outcome: "waiting", steps: [{ action: "LowerRequest" }] })
    k8s.actors.switchOn("resizer")
    k8s.actors.settle()
    expect(await expand(k8s, "50Gi")).toMatchObject({ code: "Expanded" })
    expect(capacities(k8s)).toEqual({ "data-db-0": "50Gi" })
  })

  it("gets the steps by hand on a cluster that lowers no request", async () => {
    const k8s = await slipped()
    k8s.beforeRequest((sent) =>
      sent.verb === "patch" ? new PortError({ reason: "Invalid", message: "less than previous value" }) : undefined
    )
    expect(await expand(k8s, "50Gi")).toMatchObject({
      code: "RequestCannotBeLowered",
      remedy: expect.stringContaining("Retain")
    })
  })
})

it("leaves a larger request that is under way as it is", async () => {
  const k8s = scene()
  k8s.actors.switchOff("resizer")
  await expand(k8s, "90Gi")
  expect(await expand(k8s, "30Gi")).toMatchObject({ code: "ControllerResizePending", steps: [] })
})

it("leaves a larger request that awaits its turn as it is", async () => {
  const k8s = scene(SPARE)
  for (const size of ["2Gi", "5Gi"]) await expand(k8s, size, { name: "spare" })
  expect(await expand(k8s, "3Gi", { name: "spare" })).toMatchObject({ code: "EarlierResizeNeedsMount", steps: [] })
})

it("refuses when the node finds the resize infeasible", async () => {
  const k8s = scene()
  k8s.actors.switchOff("resizer")
  await expand(k8s, "30Gi")
  const status = {
    allocatedResources: { storage: "30Gi" },
    allocatedResourceStatuses: { storage: "NodeResizeInfeasible" }
  }
  k8s.admin.patch(k8s.admin.claim("data-db-0"), { status })
  expect(await expand(k8s, "30Gi")).toMatchObject({ outcome: "refused", code: "NodeResizeInfeasible", canClear: true })
})

it("raises an offline driver's claim only once its pod has gone and its volume is detached", async () => {
  const k8s = scene({ resizer: { offline: true } })
  const source = { persistentVolumeName: k8s.admin.claim("data-db-0")?.spec.volumeName }
  const spec = { attacher: "csi.volguard.test", nodeName: "node-a", source }
  const attachment = k8s.admin.create({
    apiVersion: "storage.k8s.io/v1",
    kind: "VolumeAttachment",
    metadata: { name: "a" },
    spec
  })
  expect(await expand(k8s, "30Gi", { offline: true })).toMatchObject({
    code: "NeedsDetach",
    details: { pod: "db-0" },
    steps: []
  })
  k8s.admin.patch(k8s.admin.statefulSet("db"), { spec: { replicas: 0 } })
  k8s.actors.settle()
  expect(await expand(k8s, "30Gi", { offline: true })).toMatchObject({ code: "Detaching", steps: [] })
  // Only a watch of the attachment makes it go, so a run that polled would end as waiting.
  k8s.beforeRequest(({ verb, kind }) => {
    if (verb === "watch" && kind.kind === "VolumeAttachment") k8s.admin.erase(attachment)
    return undefined
  })
  expect(await run(request("30Gi", { offline: true }), { cluster: k8s.cluster, maxWaitMs: 10_000 })).toMatchObject({
    code: "ExpandedUntilMount"
  })
})
