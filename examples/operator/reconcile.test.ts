import { KubeConfig } from "@kubernetes/client-node"
import { manifests, resizerActor, serveKubernetes, simulateKubernetes } from "volguard/testkit"
import { expect, it, onTestFinished } from "vitest"
import { storageReconciler } from "./reconcile.js"

const kind = { apiVersion: "example.com/v1", kind: "Database", plural: "databases", namespaced: true }

async function operator() {
  const k8s = simulateKubernetes({
    kinds: [kind],
    objects: [manifests.storageClass("standard", { allowVolumeExpansion: true })]
  })
  k8s.actors.add(resizerActor())
  const { metadata } = k8s.admin.create({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { name: "db", namespace: "default" }
  })
  const owner = { apiVersion: kind.apiVersion, kind: kind.kind, name: "db", uid: metadata.uid, controller: true }
  k8s.admin.create(manifests.statefulSet("db", { replicas: 2 }, { metadata: { ownerReferences: [owner] } }))
  k8s.actors.settle()

  const server = await serveKubernetes(k8s)
  const kubeConfig = new KubeConfig()
  kubeConfig.loadFromString(server.kubeconfig)
  const reconciler = storageReconciler(kubeConfig)
  onTestFinished(() => reconciler.close().then(() => server.close()))
  return { k8s, reconcile: (spec, status?) => reconciler.reconcile({ metadata, spec, status }) }
}

it("grows its set, rebuilds a replica at the new size, and then rests", async () => {
  const { k8s, reconcile } = await operator()
  const broken = k8s.admin.claim("data-db-1")
  const spec = { size: "5Gi", rebuild: { id: "disk-1", pod: "db-1" } }

  const status = await reconcile(spec)

  expect(status.conditions).toMatchObject([
    { type: "StorageExpanded", status: "True" },
    { type: "ReplicaRebuilt", status: "True" }
  ])
  expect(k8s.admin.claim("data-db-1").metadata.uid).not.toBe(broken.metadata.uid)
  expect(k8s.admin.claim("data-db-1").status.capacity.storage).toBe("5Gi")
  const changes = k8s.admin.history.length
  expect(await reconcile(spec, status)).toEqual(status)
  expect(k8s.admin.history).toHaveLength(changes)
})

it("reports what it awaits, and asks to be called again", async () => {
  const { k8s, reconcile } = await operator()
  k8s.actors.switchOff(resizerActor().name)
  const { conditions, requeueAfterMs } = await reconcile({ size: "5Gi" })
  expect(conditions).toMatchObject([{ status: "False", message: expect.stringContaining("data-db-0") }])
  expect(requeueAfterMs).toBeGreaterThan(0)
})
