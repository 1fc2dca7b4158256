import { KubeConfig } from "@kubernetes/client-node"
import {
  defineScenario,
  explore,
  kubernetesApiPort,
  serveKubernetes,
  simulateKubernetes,
  verify
} from "volguard/testkit"
import { expect, it } from "vitest"
import { derivedName, generatedName, reconcileAll, type NameClaim } from "./controller.js"

const SCRATCH = { apiVersion: "example.com/v1", kind: "Scratch", plural: "scratches", namespaced: true }
const scratch = { apiVersion: "example.com/v1", kind: "Scratch", metadata: { name: "build" }, spec: { size: "1Gi" } }

const scenario = (nameClaim: NameClaim) =>
  defineScenario({
    name: "a Scratch gets its claim",
    setup: ({ now }) => simulateKubernetes({ now, kinds: [SCRATCH], objects: [scratch] }),
    ports: (kubernetes) => ({ api: kubernetesApiPort(kubernetes) }),
    async run({ promised, signal }) {
      const kubeConfig = new KubeConfig()
      kubeConfig.loadFromString((await serveKubernetes(promised.api, { signal })).kubeconfig)
      await reconcileAll(kubeConfig, nameClaim)
    },
    invariants: { "a Scratch has at most one claim": ({ admin }) => admin.claims().length <= 1 },
    rivals: { "a user deletes the Scratch": { act: ({ admin }) => admin.delete({ kind: SCRATCH, name: "build" }) } },
    settled: ({ admin }) =>
      expect(admin.list(SCRATCH).map(({ status }) => status)).toEqual(
        admin.claims().map(({ metadata }) => ({ claim: metadata.name }))
      )
  })

it("finds the planted bug", async () => {
  const { violation } = await explore(scenario(generatedName))
  await expect(violation?.story).toMatchFileSnapshot("story.txt")
  expect(violation?.rule).toBe("a Scratch has at most one claim")
})

it("passes the fix", async () => {
  expect((await verify(scenario(derivedName), { budget: 60 })).exhaustiveTo).toBe(1)
})
