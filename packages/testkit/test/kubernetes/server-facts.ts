// What the API server does for the kinds that the operations touch. The simulator and the real one both have to agree.
import { kinds, type KubeObject } from "@volguard/core"
import { manifests, type SimulatedClaim } from "@volguard/testkit"
import { expect } from "vitest"
import { eventually, type ClusterBench } from "../../src/contracts/cluster-bench.js"
import { failureOf } from "../../src/contracts/failures.js"
import { PROVISIONER } from "../../../../test/support/stand-ins.js"

export type Fact = (bench: ClusterBench) => Promise<void>

export const sized = (storage: string): object => ({ spec: { resources: { requests: { storage } } } })

/** A class named after the bench's namespace. */
export const addClass = (bench: ClusterBench, changes: object = {}): Promise<KubeObject> =>
  bench.create(manifests.storageClass(bench.namespace, { provisioner: PROVISIONER, ...changes }))

export const addClaim = (bench: ClusterBench, name: string, spec: object = {}): Promise<KubeObject> =>
  bench.create(manifests.claim(name, { spec: { storageClassName: bench.namespace, ...spec } }))

export const bound = (bench: ClusterBench, name: string): Promise<SimulatedClaim> =>
  eventually(async () => {
    const claim = await bench.get<SimulatedClaim>(kinds.PersistentVolumeClaim, name)
    if (claim?.status.phase !== "Bound") throw new Error(`Claim ${name} is ${claim?.status.phase}.`)
    return claim
  })

export const serverFacts: Readonly<Record<string, Fact>> = {
  async "a class gets defaults, loses empty fields, and keeps four fields fixed"(bench) {
    const created = await addClass(bench, { parameters: {}, mountOptions: [], allowVolumeExpansion: null })
    expect(created).toMatchObject({ reclaimPolicy: "Delete", volumeBindingMode: "Immediate" })
    expect(Object.keys(created).filter((key) => /^(parameters|mountOptions|allowVolume)/.test(key))).toEqual([])
    const fixed = {
      provisioner: "other.test",
      parameters: { a: "1" },
      reclaimPolicy: "Retain",
      volumeBindingMode: "WaitForFirstConsumer"
    }
    for (const [field, value] of Object.entries(fixed)) {
      expect(await failureOf(bench.patch(created, { [field]: value }))).toMatchObject({
        reason: "Invalid",
        fields: [field]
      })
    }
    const free = { mountOptions: ["noatime"], allowVolumeExpansion: false }
    expect(await bench.patch(created, free)).toMatchObject(free)
  },

  async "sizes are rewritten or refused"(bench) {
    const stored = async (size: string): Promise<string> => {
      const claim = await bench.create(manifests.claim("sized", sized(size)), { dryRun: true })
      return (claim as SimulatedClaim).spec.resources.requests.storage
    }
    const rewritten = {
      ...{ "1024Mi": "1Gi", "1.5Gi": "1536Mi", "1000000000": "1G", "0.1Gi": "107374182400m", "1500M": "1500M" },
      ...{ "9Ei": "9223372036854775807", "1073741824": "1073741824", "1e9": "1e9", "100m": "100m", "0.5G": "500M" }
    }
    for (const [sent, kept] of Object.entries(rewritten)) expect([sent, await stored(sent)]).toEqual([sent, kept])
    for (const size of ["1gi", "1GB", "1K"]) expect((await failureOf(stored(size))).status).toBe(400)
    expect((await failureOf(stored("0"))).status).toBe(422)
  },

  async "a claim grows only once bound and where its class allows, and is lowered only to above its capacity"(bench) {
    const claim = await addClaim(bench, "data")
    expect(await failureOf(bench.patch(claim, { spec: { accessModes: ["ReadWriteMany"] } }))).toMatchObject({
      status: 422,
      fields: ["spec"]
    })
    const storageClass = await addClass(bench)
    await bound(bench, "data")
    await eventually(() => bench.patch(claim, sized("5Gi")))
    await bench.patch(claim, sized("2Gi"))
    expect((await failureOf(bench.patch(claim, sized("1Gi")))).status).toBe(422)
    expect((await bound(bench, "data")).status.capacity).toEqual({ storage: "1Gi" })
    const failed = { status: { allocatedResourceStatuses: { storage: "ControllerResizeFailed" } } }
    expect((await failureOf(bench.patch(claim, failed, { subresource: "status" }))).status).toBe(422)
    await bench.patch(storageClass, { allowVolumeExpansion: false })
    await eventually(async () => {
      expect((await failureOf(bench.patch(claim, sized("3Gi"), { dryRun: true }))).reason).toBe("Forbidden")
    })
  },

  async "an unbound claim cannot grow"(bench) {
    await addClass(bench, { volumeBindingMode: "WaitForFirstConsumer" })
    const claim = await addClaim(bench, "data")
    expect(await failureOf(bench.patch(claim, sized("2Gi")))).toMatchObject({ status: 422, fields: ["spec"] })
  },

  async "a quota counts claims, and stops growth past it"(bench) {
    await addClass(bench)
    const spec = { hard: { "requests.storage": "3Gi" } }
    await addClaim(bench, "data")
    const claim = await bound(bench, "data")
    const quota = await bench.create({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "storage" }, spec })
    await eventually(async () => {
      expect((await bench.reread(quota))?.status).toEqual({ ...spec, used: { "requests.storage": "1Gi" } })
      expect((await failureOf(bench.patch(claim, sized("4Gi"), { dryRun: true }))).message).toContain("exceeded quota")
    })
    await bench.patch(claim, sized("3Gi"))
  },

  async "a set's claim templates are fixed, and its generation counts changes of spec alone"(bench) {
    const set = await bench.create(manifests.statefulSet("db", { replicas: 0 }))
    const grown = manifests.statefulSet("db", { replicas: 0, claims: { data: "2Gi" } })
    expect(await failureOf(bench.patch(set, { spec: grown.spec }))).toMatchObject({
      reason: "Invalid",
      fields: ["spec"]
    })
    expect((await bench.patch(set, { metadata: { labels: { a: "1" } } })).metadata.generation).toBe(1)
    expect((await bench.patch(set, { spec: { minReadySeconds: 1 } })).metadata.generation).toBe(2)
    expect(set.spec).toMatchObject({
      podManagementPolicy: "OrderedReady",
      updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 0 } },
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Retain", whenScaled: "Retain" },
      volumeClaimTemplates: [{ spec: { volumeMode: "Filesystem" }, status: { phase: "Pending" } }]
    })
  },

  async "only a gated pod can be given a node selector"(bench) {
    const steer = { spec: { nodeSelector: { zone: "none" }, schedulingGates: null } }
    const gated = await bench.create(manifests.pod("gated", [], { spec: { schedulingGates: [{ name: "hold" }] } }))
    const free = await bench.create(manifests.pod("free"))
    expect((await bench.patch(gated, steer)).spec).toMatchObject({ nodeSelector: { zone: "none" } })
    expect((await failureOf(bench.patch(free, steer))).status).toBe(422)
    expect((await failureOf(bench.patch(free, { spec: { schedulingGates: [{ name: "hold" }] } }))).status).toBe(422)
  },

  async "a Lease needs times with six fraction digits, and a duration"(bench) {
    const lease = (spec: object): Promise<KubeObject> =>
      bench.create({ apiVersion: kinds.Lease.apiVersion, kind: "Lease", metadata: { name: "leader" }, spec })
    expect((await failureOf(lease({ renewTime: "2026-01-01T00:00:00.000Z" }))).status).toBe(400)
    expect((await failureOf(lease({ leaseDurationSeconds: 0 }))).status).toBe(422)
    await lease({ renewTime: "2026-01-01T00:00:00.000000Z", leaseDurationSeconds: 15 })
  }
}
