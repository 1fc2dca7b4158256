import { configMapJournal, type Cluster } from "@volguard/runtime"
import { clusterContract, journalContract } from "@volguard/testkit/contracts"
import { describe, it } from "vitest"
import { openBench } from "../../src/contracts/cluster-bench.js"
import { controllerFacts } from "./controller-facts.js"
import { serverFacts } from "./server-facts.js"
import { wireFacts, type Send } from "./wire-facts.js"

/** All that the simulator claims about Kubernetes. It counts for something because the real one passes it too. */
export function fidelitySuite(name: string, cluster: () => Cluster, send?: () => Send): void {
  clusterContract(name, () => ({ cluster: cluster() }))
  journalContract(`ConfigMaps of ${name}`, () => ({ journal: configMapJournal(cluster(), "default") }))

  describe.concurrent(`the facts of Kubernetes on ${name}`, () => {
    for (const [title, fact] of Object.entries({ ...controllerFacts, ...serverFacts })) {
      it(title, async () => fact(await openBench(cluster())))
    }
    if (!send) return
    for (const [title, fact] of Object.entries(wireFacts)) {
      it(title, async () => fact(send(), (await openBench(cluster())).namespace))
    }
  })
}
