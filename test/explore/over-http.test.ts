// The cluster port gives a whole list or fails, so only here does a shipped operation meet a reply that breaks off.
import { connectCluster } from "@volguard/kubernetes"
import { mirrorStorageClasses } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { defineScenario, kubernetesApiPort, replay, serveKubernetes, verify } from "@volguard/testkit"
import { expect, it } from "vitest"
import { copyOf, invariants, noWrite, OWNER, state, storageClass, worldOf } from "./mirror/world.js"

const mirror = defineScenario({
  name: "mirror: through the Kubernetes adapter",
  setup: ({ now }) =>
    worldOf(now, [storageClass("kept")], (hostId) => [copyOf(hostId, "kept"), copyOf(hostId, "gone")]),
  ports: ({ host, guest }) => ({ host: kubernetesApiPort(host), guest: kubernetesApiPort(guest) }),
  async run({ promised, signal }) {
    const connect = async (api: typeof promised.host) => {
      const { url } = await serveKubernetes(api, { signal })
      const cluster = connectCluster({
        kubeConfig: { getCurrentCluster: () => ({ server: url }), getCurrentUser: () => null }
      })
      signal.addEventListener("abort", () => void cluster.close())
      return cluster
    }
    const operation = mirrorStorageClasses({ host: await connect(promised.host), owner: OWNER })
    // The explorer restarts it in virtual time, where a retry would wait in real time.
    return run(operation, { cluster: await connect(promised.guest), signal, retries: 0 })
  },
  invariants: {
    ...invariants,
    "leaves a class that is in sync alone": (world) => noWrite(world, ({ object }) => object.metadata.name === "kept")
  },
  state
})

it("the mirror survives every single fault on the wire", async () => {
  expect(await verify(mirror, { maxFaults: 1 })).toMatchObject({ exhaustiveTo: 1 })
  expect((await replay(mirror, "partialRead@host.read#2")).story).toMatch(
    /storageclasses.* gets only part of its answer/
  )
})

it("tells the same story each time, whatever ports its servers get", async () => {
  const failing = mirror.with({
    run: async ({ promised, signal }) => {
      const { url } = await serveKubernetes(promised.host, { signal })
      throw new Error(`No reply from ${url}.`)
    }
  })
  expect((await replay(failing, "none")).story).toBe((await replay(failing, "none")).story)
})
