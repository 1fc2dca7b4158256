import { execFile } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { kinds, type ExpandStatefulSetRequest, type Outcome } from "@volguard/core"
import { Cluster, expandClaim, expandStatefulSet, run as runEffect, type Operation } from "@volguard/runtime"
import { readers } from "@volguard/runtime/internal"
import { promised, run } from "@volguard/runtime/promise"
import { clusterPort, crashAfterWrite, manifests } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { cliJson } from "../support/cli.js"
import { tool } from "../support/tools.js"
import { startRealStage, until, type Contents, type RealStage } from "./real-stage.js"
import { DELETES_CLAIMS, quota, uidsOf } from "./world.js"

let stage: RealStage
beforeAll(async () => void (stage = await startRealStage()))
afterAll(() => stage.stop())

const finish = (operation: Operation<Cluster>): Promise<Outcome> =>
  run(operation, { cluster: stage.plane.admin, timeoutMs: 400_000 })

/** Gives `undefined` if the process got as far as its `nth` write. */
function killedAfter(nth: number, operation: Operation<Cluster>): Promise<Outcome | undefined> {
  const crash = crashAfterWrite(nth)
  const cluster = crash.wrap(clusterPort(stage.plane.admin))
  return crash.run(Effect.provideService(runEffect(operation, { timeoutMs: 400_000 }), Cluster, cluster))
}

const expandDb = (namespace: string, size: string, more: Partial<ExpandStatefulSetRequest> = {}): Operation<Cluster> =>
  expandStatefulSet({ name: "db", namespace, size, ...more })

async function startSet(storageClass = "standard", changes: object = {}, replicas = 3) {
  const namespace = await stage.plane.createNamespace("expand")
  await stage.create(namespace, manifests.statefulSet("db", { replicas, storageClass }, changes))
  return { namespace, before: await stage.ready(namespace, replicas) }
}

async function scale(namespace: string, replicas: number): Promise<Contents> {
  const uid = (await stage.read(namespace)).set?.metadata.uid ?? ""
  await promised(stage.plane.admin).patch(readers.statefulSets.ref("db", namespace), { spec: { replicas } }, { uid })
  return stage.ready(namespace, replicas)
}

const sizesOf = ({ set, claims }: Contents) => ({
  template: set?.spec.volumeClaimTemplates?.[0]?.spec.resources?.requests?.storage,
  claims: claims.map(({ status }) => status?.capacity?.storage)
})
const allAt = (size: string, replicas = 3) => ({ template: size, claims: Array<string>(replicas).fill(size) })
const PARALLEL = { spec: { ...DELETES_CLAIMS.spec, podManagementPolicy: "Parallel" } }
const OFFLINE = { offline: true, allowDowntime: true }

describe.concurrent("on a real control plane with external-resizer", () => {
  it("stops one replica at a time for an offline driver, killed after every write, and keeps every claim", async () => {
    const { namespace, before } = await startSet("offline", DELETES_CLAIMS)
    const refused = await run(expandDb(namespace, "2Gi", { offline: true }), {
      cluster: stage.plane.admin,
      maxWaitMs: 0
    })
    expect(refused).toMatchObject({ outcome: "waiting", code: "NeedsDetach", details: { pod: "db-0" }, steps: [] })

    let kills = 0
    let outcome: Outcome | undefined
    for (; (outcome = await killedAfter(1, expandDb(namespace, "2Gi", OFFLINE))) === undefined; kills++) {
      const { pods, claims } = await stage.read(namespace)
      expect(
        pods.filter(({ metadata, status }) => !metadata.deletionTimestamp && status?.phase === "Running").length
      ).toBeGreaterThan(1)
      expect(uidsOf(claims.filter(({ metadata }) => !metadata.deletionTimestamp))).toEqual(uidsOf(before.claims))
    }

    expect(outcome).toMatchObject({ code: "Expanded", steps: [] })
    expect(kills).toBeGreaterThanOrEqual(30)
    const after = await stage.ready(namespace, 3)
    expect({ ...sizesOf(after), records: after.records }).toEqual({ ...allAt("2Gi"), records: 0 })
    expect(uidsOf(after.claims)).toEqual(uidsOf(before.claims))
    expect(after.claims.map(({ metadata }) => stage.offlineDriver.volume(metadata.uid).usableBytes)).toEqual(
      Array(3).fill(2n ** 31n)
    )
    expect(stage.offlineDriver.violations).toEqual([])
  })

  it("honours a maxUnavailable budget, which allows no eviction while the set is deleted", async () => {
    const { namespace, before } = await startSet("offline", DELETES_CLAIMS, 2)
    const budget = (await stage.create(namespace, manifests.disruptionBudget("db", { maxUnavailable: 0 }))) as {
      metadata: { uid: string }
    }
    const cluster = stage.plane.admin
    const blocked = await until(
      "the budget blocks",
      () => run(expandDb(namespace, "2Gi", OFFLINE), { cluster, maxWaitMs: 0 }),
      ({ code }) => code === "DisruptionBudgetBlocks"
    )
    expect(blocked.details).toMatchObject({ pod: "db-1", holdOff: false })
    expect(uidsOf((await stage.ready(namespace, 2)).pods)).toEqual(uidsOf(before.pods))

    const kind = {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      plural: "poddisruptionbudgets",
      namespaced: true
    }
    await promised(cluster).patch(
      { kind, namespace, name: "db" },
      { spec: { maxUnavailable: 1 } },
      { uid: budget.metadata.uid }
    )
    const kubeconfig = await stage.plane.kubeconfigFor("deploy/rbac/expand.yaml", { namespace })
    const { json } = await cliJson([
      "expand",
      "sts/db",
      "--to",
      "2Gi",
      "--offline",
      "--allow-downtime",
      "--kubeconfig",
      kubeconfig
    ])

    expect(json).toMatchObject({ outcome: "done", code: "Expanded" })
    const after = await stage.ready(namespace, 2)
    expect(sizesOf(after)).toEqual(allAt("2Gi", 2))
    expect(after.pods.flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([])
    expect(stage.offlineDriver.violations).toEqual([])
  })

  it("grows a set, refuses an infeasible size, and then reaches a size in between", async () => {
    const { namespace, before } = await startSet("standard", PARALLEL)
    expect(await finish(expandDb(namespace, "2Gi"))).toMatchObject({ code: "Expanded" })

    const infeasible = await finish(expandDb(namespace, "500Ti"))
    expect(infeasible).toMatchObject({ outcome: "refused", code: "ResizeInfeasible", details: { templateSize: "2Gi" } })
    expect(infeasible.message).toContain("exceeds maximum allowed")
    expect(await finish(expandDb(namespace, "2Gi"))).toMatchObject({ code: "RequestMustExceedCapacity", steps: [] })

    const between = await finish(expandDb(namespace, "5Gi"))
    expect(between.code).toBe("Expanded")
    expect(between.steps.map(({ action }) => action)).toContain("LowerRequest")
    const after = await stage.ready(namespace, 3)
    expect(sizesOf(after)).toEqual(allAt("5Gi"))
    expect(uidsOf([...after.pods, ...after.claims])).toEqual(uidsOf([...before.pods, ...before.claims]))
  })

  it("grows a claim kept from a scale-down twice, though no pod mounts it in between", async () => {
    const { namespace } = await startSet("standard", { spec: { podManagementPolicy: "Parallel" } }, 2)
    await scale(namespace, 1)
    for (const size of ["2Gi", "3Gi"]) {
      expect(await finish(expandDb(namespace, size))).toMatchObject({
        code: "ExpandedUntilMount",
        details: { unmountedClaims: ["data-db-1"], templateSize: size }
      })
    }
    await scale(namespace, 2)
    expect(await finish(expandDb(namespace, "3Gi"))).toMatchObject({ code: "Expanded", steps: [] })
    expect(sizesOf(await stage.read(namespace))).toEqual(allAt("3Gi", 2))
  })

  it("lets Helm upgrade the release afterwards", async () => {
    const namespace = await stage.plane.createNamespace("helm")
    const chart = join(stage.plane.dir, "chart")
    mkdirSync(join(chart, "templates"), { recursive: true })
    writeFileSync(join(chart, "Chart.yaml"), "apiVersion: v2\nname: db\nversion: 1.0.0\n")
    const set = manifests.statefulSet("db", { replicas: 2, claims: { data: "{{ .Values.size }}" } }, PARALLEL)
    writeFileSync(
      join(chart, "templates/db.yaml"),
      JSON.stringify(set, null, 1).replace('"replicas": 2', '"replicas": {{ .Values.replicas }}')
    )
    const helm = (...args: string[]) =>
      promisify(execFile)(
        tool("kubernetes/bin/helm"),
        [...args, "db", chart, "-n", namespace, "--kubeconfig", stage.plane.kubeconfig],
        {
          env: { HOME: chart }
        }
      )
    const managersOf = ({ set }: Contents) =>
      (set?.metadata.managedFields as { manager: string; operation: string }[])
        .map((each) => `${each.manager} ${each.operation}`)
        .sort()
    await helm("install", "--set", "size=1Gi,replicas=2")
    const before = await stage.ready(namespace, 2)

    expect(await finish(expandDb(namespace, "2Gi"))).toMatchObject({ code: "Expanded" })

    const expanded = await stage.ready(namespace, 2)
    expect(managersOf(expanded)).toEqual(managersOf(before))
    expect(expanded.set?.metadata.annotations).toEqual(before.set?.metadata.annotations)
    await expect(helm("upgrade", "--set", "size=1Gi,replicas=2")).rejects.toThrow(/Forbidden|immutable/)
    await helm("upgrade", "--set", "size=2Gi,replicas=3")
    const upgraded = await stage.ready(namespace, 3)
    expect(sizesOf(upgraded)).toEqual(allAt("2Gi"))
    expect(uidsOf(upgraded.pods)).toEqual(expect.arrayContaining(uidsOf(before.pods)))
  })

  it("grows a claim in use and one that is not, from the command line with the least rights", async () => {
    const { namespace } = await startSet("standard", {}, 1)
    await stage.create(namespace, manifests.claim("spare"))
    await until(
      "spare is bound",
      () => stage.read(namespace),
      ({ claims }) => claims.every(({ status }) => status?.phase === "Bound")
    )
    const kubeconfig = await stage.plane.kubeconfigFor("deploy/rbac/expand.yaml", { namespace })
    const expand = (target: string) => cliJson(["expand", target, "--to", "2Gi", "--kubeconfig", kubeconfig])

    expect(await expand("pvc/data-db-0")).toMatchObject({
      status: 0,
      json: { code: "Expanded", steps: [{ action: "RaiseRequest" }] }
    })
    expect(await expand("pvc/spare")).toMatchObject({ status: 0, json: { code: "ExpandedUntilMount" } })
    for (const name of ["data-db-0", "spare"]) {
      expect(await finish(expandClaim({ name, namespace, size: "2Gi" }))).toMatchObject({ outcome: "done", steps: [] })
    }
  })

  it("writes nothing when a quota or a limit range would stop some of the claims", async () => {
    const { namespace, before } = await startSet("standard", PARALLEL)
    await stage.create(namespace, quota({ "requests.storage": "8Gi" }))
    await until(
      "the quota is counted",
      () => promised(stage.plane.admin).get({ kind: kinds.ResourceQuota, namespace, name: "storage" }),
      (found) => JSON.stringify(found?.status).includes('"3Gi"')
    )
    expect(await finish(expandDb(namespace, "3Gi"))).toMatchObject({ code: "QuotaExceeded", steps: [] })

    const limits = [{ type: "PersistentVolumeClaim", max: { storage: "1500Mi" } }]
    await stage.create(namespace, {
      apiVersion: "v1",
      kind: "LimitRange",
      metadata: { name: "small" },
      spec: { limits }
    })
    const patch = { spec: { resources: { requests: { storage: "2Gi" } } } }
    const vet = () =>
      promised(stage.plane.admin)
        .patch(
          readers.claims.ref("data-db-0", namespace),
          patch,
          { uid: before.claims[0]?.metadata.uid ?? "" },
          { dryRun: true }
        )
        .then(
          () => "allowed",
          () => "denied"
        )
    await until("the limit range holds", vet, (answer) => answer === "denied")
    expect(await finish(expandDb(namespace, "2Gi"))).toMatchObject({ outcome: "refused", code: "Forbidden", steps: [] })
    expect(await finish(expandDb(namespace, "1500Mi"))).toMatchObject({ code: "Expanded" })
  })

  // A run with no lost race makes twelve writes.
  it.each(Array.from({ length: 12 }, (_, index) => index + 1))(
    "finishes a set killed after write %i, with no restart",
    async (nth) => {
      const { namespace, before } = await startSet("standard", PARALLEL)

      expect(await killedAfter(nth, expandDb(namespace, "2Gi"))).toBeUndefined()
      expect(await finish(expandDb(namespace, "2Gi"))).toMatchObject({ outcome: "done", code: "Expanded" })

      expect(await killedAfter(1, expandDb(namespace, "2Gi"))).toMatchObject({ code: "Expanded", steps: [] })
      const after = await scale(namespace, 4)
      expect({ ...sizesOf(after), records: after.records }).toEqual({ ...allAt("2Gi", 4), records: 0 })
      const kept = [...after.pods, ...after.claims].filter(({ metadata }) => !metadata.name.endsWith("-3"))
      expect(uidsOf(kept)).toEqual(uidsOf([...before.pods, ...before.claims]))
    }
  )
})
