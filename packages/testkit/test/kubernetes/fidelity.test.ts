import { connectCluster } from "@volguard/kubernetes"
import { serveKubernetes, simulateJournal, simulateKubernetes } from "@volguard/testkit"
import { journalContract } from "@volguard/testkit/contracts"
import { afterAll } from "vitest"
import { fidelitySuite } from "./fidelity.js"
import { sender, WIDGET } from "./wire-facts.js"

journalContract("memory", () => ({ journal: simulateJournal() }))

const direct = simulateKubernetes()
fidelitySuite("the simulator", () => direct.cluster)

const absent = { apiVersion: "absent.volguard.test/v1", kind: "Absent", plural: "absents", namespaced: true }
const server = await serveKubernetes(simulateKubernetes({ kinds: [WIDGET], notInstalled: [absent] }))
const adapter = connectCluster({
  kubeConfig: { getCurrentCluster: () => ({ server: server.url }), getCurrentUser: () => null }
})
fidelitySuite(
  "the simulator over HTTP",
  () => adapter,
  () => sender(server.url)
)

afterAll(async () => {
  await adapter.close()
  await server.close()
})
