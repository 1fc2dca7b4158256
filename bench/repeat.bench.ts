// Counts, not times: the calls on the ports that a repeat of a finished operation makes, on the simulators.
import { cloneClaim, cloneVolume, expandClaim, expandCsiVolume, expandVolume } from "@volguard/runtime"
import { rebuildReplica, restoreClaim, restoreVolume, type Operation } from "@volguard/runtime"
import { run, type Ports } from "@volguard/runtime/promise"
import { manifests, resizerActor, simulateCsiDriver, simulateJournal, simulateStore } from "@volguard/testkit"
import { rebuildWorld } from "../test/explore/rebuild/world.js"
import { logged, type Row } from "./measure.js"

const MOST_READS = 3
const namespace = "default"

export default async function measure(): Promise<Row[]> {
  const { store, admin } = simulateStore()
  admin.create("db")
  admin.takeSnapshot("db", "nightly")
  const csi = simulateCsiDriver()
  const disk = csi.addVolume("disk", "1Gi", "node-published")
  const volume = () => ({ state: disk.state, size: disk.usableBytes, path: "/mnt/disk" })
  const { cluster, actors } = rebuildWorld({ objects: [manifests.claim("source")] }).k8s
  actors.add(resizerActor())

  const calls: string[] = []
  const ports = {
    store: logged(store, calls),
    cluster: logged(cluster, calls),
    csi: logged(csi, calls),
    journal: logged(simulateJournal(), calls)
  }
  const operations: Record<string, Operation<Ports[keyof typeof ports]>> = {
    "clone of a volume": cloneVolume({ source: "db", target: "copy" }),
    "restore of a volume": restoreVolume({ source: "db", snapshot: "nightly", target: "staging" }),
    "expansion of a volume": expandVolume({ name: "db", size: "20Gi" }),
    "expansion of a CSI volume": expandCsiVolume({ id: "disk", size: "2Gi", volume }),
    "clone of a claim": cloneClaim({ namespace, source: "source", target: "copy" }),
    "restore of a claim": restoreClaim({ namespace, source: "nightly", target: "staging", storageClass: "standard" }),
    "expansion of a claim": expandClaim({ namespace, name: "data-db-0", size: "2Gi" }),
    rebuild: rebuildReplica({ namespace, name: "db-1", id: "disk-1" })
  }

  const rows: Row[] = []
  for (const [name, operation] of Object.entries(operations)) {
    const first = await run(operation, { ...ports, timeoutMs: 10_000 })
    if (first.outcome !== "done" || first.steps.length === 0) throw new Error(`The ${name}: ${first.message}`)
    calls.length = 0
    const repeat = await run(operation, { ...ports, timeoutMs: 10_000 })
    if (repeat.outcome !== "done" || calls.some((verb) => !/^(get|list)/.test(verb))) {
      throw new Error(`The repeated ${name} called ${calls.join(", ")}: ${repeat.message}`)
    }
    const counts = { productValue: calls.length, peerValue: MOST_READS }
    rows.push({ work: `Repeat a finished ${name}: no write`, peer: "the limit", unit: "reads", ...counts, atMost: 1 })
  }
  return rows
}
