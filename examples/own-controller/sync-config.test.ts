import { KubeConfig } from "@kubernetes/client-node"
import { kinds } from "volguard/core"
import { serveKubernetes, simulateKubernetes } from "volguard/testkit"
import { expect, it, onTestFinished } from "vitest"
import { syncConfig } from "./sync-config.js"

const where = { namespace: "default", name: "settings" }

async function cluster() {
  const k8s = simulateKubernetes()
  const server = await serveKubernetes(k8s)
  onTestFinished(() => server.close())
  const kubeConfig = new KubeConfig()
  kubeConfig.loadFromString(server.kubeconfig)
  return { admin: k8s.admin, sync: (data) => syncConfig(kubeConfig, where, data) }
}

it("creates, updates and deletes its own object", async () => {
  const { admin, sync } = await cluster()
  await sync({ mode: "a" })
  await sync({ mode: "b" })
  expect(admin.get(kinds.ConfigMap, "settings").data).toEqual({ mode: "b" })
  await sync("absent")
  expect(admin.get(kinds.ConfigMap, "settings")).toBeUndefined()
})

it("spares it once an admin has taken it over", async () => {
  const { admin, sync } = await cluster()
  await sync({ mode: "a" })
  admin.patch({ kind: kinds.ConfigMap, ...where }, { metadata: { annotations: { "volguard/owner": null } } })
  expect(await sync({ mode: "b" })).toMatchObject({ _tag: "Refuse", code: "Unmarked" })
  await sync("absent")
  expect(admin.get(kinds.ConfigMap, "settings").data).toEqual({ mode: "a" })
})
