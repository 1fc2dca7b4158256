import { rebuildReplica, type Cluster } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { manifests, simulateKubernetes } from "@volguard/testkit"
import { spaceWithSet, startStage } from "../test/rebuild/real-stage.js"
import { alternate, elapsedMs, median, type Row } from "./measure.js"

const ROUNDS = Number(process.env.VOLGUARD_BENCH_ROUNDS ?? 11)
/** The explorer makes thousands of runs, so the figure that matters is that of compiled code. */
const WARM_UP_RUNS = 500
const RUNS_PER_ROUND = 50

async function rebuild(cluster: Cluster, namespace: string, id: string): Promise<void> {
  const outcome = await run(rebuildReplica({ namespace, name: "db-1", id }), { cluster })
  if (outcome.code !== "Rebuilt") throw new Error(`The rebuild answered ${outcome.code}: ${outcome.message}`)
}

/** The same set as on the real side. Making it is timed on neither. */
async function simulatedMs(runs: number): Promise<number> {
  const set = manifests.statefulSet("db", { replicas: 2 }, { spec: { podManagementPolicy: "Parallel" } })
  const times: number[] = []
  for (let index = 0; index < runs; index++) {
    const { cluster } = simulateKubernetes({ objects: [manifests.storageClass("standard"), set] })
    times.push(await elapsedMs(() => rebuild(cluster, "default", "timed")))
  }
  return median(times)
}

export default async function measure(): Promise<Row[]> {
  await simulatedMs(WARM_UP_RUNS)
  const stage = await startStage()
  try {
    const { namespace } = await spaceWithSet(stage)
    await rebuild(stage.plane.admin, namespace, "warm-up")
    const times = await alternate(
      ROUNDS,
      () => simulatedMs(RUNS_PER_ROUND),
      (round) => elapsedMs(() => rebuild(stage.plane.admin, namespace, `timed-${round}`))
    )
    return [{ work: "A simulated rebuild", peer: "on the real control plane", unit: "ms", ...times, atMost: 0.01 }]
  } finally {
    await stage.stop()
  }
}
