import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { openCluster, openStore, promised } from "volguard"
import { afterEach, expect, it, vi } from "vitest"
import { scratch } from "../packages/local/test/workshop.js"

afterEach(() => vi.unstubAllEnvs())

it.each([undefined, "store", { dir: "store" }, { directory: "store", controllers: "http://127.0.0.1:1" }])(
  "opens no store for %j",
  (options) => expect(openStore(options)).rejects.toMatchObject({ code: "InvalidOption" })
)

it("opens the store in a directory, and none for a directory that is undefined", async () => {
  const store = await openStore({ directory: scratch(), node: "node-a" })
  expect(await promised(store).listDefinitions({})).toEqual([])
  await store.close()
  await expect(openStore({ directory: undefined })).rejects.toMatchObject({ code: "InvalidRequest" })
})

it("never takes the default cluster for one that was named wrongly", async () => {
  const kubeconfig = join(scratch(), "kubeconfig")
  const clusters = [{ name: "c", cluster: { server: "http://127.0.0.1:1" } }]
  const contexts = [{ name: "c", context: { cluster: "c", namespace: "shop" } }]
  writeFileSync(kubeconfig, JSON.stringify({ clusters, contexts, "current-context": "c" }))
  vi.stubEnv("KUBECONFIG", kubeconfig)
  for (const options of ["staging", { kubeConfig: "staging" }, { path: "staging" }]) {
    await expect(openCluster(options)).rejects.toMatchObject({ code: "InvalidOption" })
  }
  const cluster = await openCluster({ kubeconfig })
  expect(cluster.namespace).toBe("shop")
  await cluster.close()
})
