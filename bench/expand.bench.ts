import type { Outcome } from "@volguard/core"
import { createVolume, expandClaim, expandStatefulSet, expandVolume } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import { startRealStage, type RealStage } from "../test/expansion/real-stage.js"
import { openTestStore } from "../test/support/linstor-server.js"
import { alternate, elapsedMs, type Row } from "./measure.js"

const FEW = 30
const MANY = 10 * FEW

async function timed(work: () => Promise<Outcome>): Promise<number> {
  return elapsedMs(async () => {
    const outcome = await work()
    if (outcome.outcome !== "done" || outcome.steps.length === 0) throw new Error(`Nothing grew: ${outcome.message}`)
  })
}

const scaling = (work: string, peer: string, values: Pick<Row, "productValue" | "peerValue">): Row => ({
  work,
  peer,
  unit: "ms",
  atMost: 1.5,
  ...values
})

async function storeRow(): Promise<Row> {
  const [crowded, sparse] = [openTestStore(), openTestStore()]
  try {
    const growIn = async ({ store }: typeof sparse, count: number) => {
      for (let index = 0; index < count; index++) await run(createVolume({ name: `v${index}`, size: "1Mi" }), { store })
      return (round: number) => timed(() => run(expandVolume({ name: "v0", size: `${round + 2}Mi` }), { store }))
    }
    const values = await alternate(21, await growIn(crowded, MANY), await growIn(sparse, FEW))
    return scaling(`Expand a volume among ${MANY}`, `among ${FEW}`, values)
  } finally {
    await Promise.all([crowded.close(), sparse.close()])
  }
}

/** A namespace with the set `db`, the set `single`, and `count` other claims and pods that nothing acts on. */
async function namespaceWith(stage: RealStage, count: number): Promise<string> {
  const namespace = await stage.plane.createNamespace("bench")
  await stage.create(namespace, manifests.statefulSet("single", { replicas: 1 }))
  await stage.create(namespace, manifests.statefulSet("db"))
  await stage.ready(namespace, 3)
  for (let index = 0; index < count; index++) {
    await Promise.all([
      stage.create(namespace, manifests.claim(`other-${index}`, { spec: { storageClassName: "" } })),
      stage.create(namespace, manifests.pod(`other-${index}`, [], { spec: { schedulerName: "none" } }))
    ])
  }
  return namespace
}

async function clusterRows(): Promise<Row[]> {
  const stage = await startRealStage()
  try {
    const cluster = stage.plane.admin
    const [crowded, sparse] = [await namespaceWith(stage, MANY), await namespaceWith(stage, FEW)]
    const claim = (namespace: string) => (round: number) =>
      timed(() => run(expandClaim({ name: "data-single-0", namespace, size: `${round + 2}Gi` }), { cluster }))
    const set = (namespace: string) => (round: number) =>
      timed(() => run(expandStatefulSet({ name: "db", namespace, size: `${round + 2}Gi` }), { cluster }))
    const among = `among ${MANY} claims and pods`
    return [
      scaling(`Expand a claim ${among}`, `among ${FEW}`, await alternate(11, claim(crowded), claim(sparse))),
      scaling(`Expand a StatefulSet of 3 ${among}`, `among ${FEW}`, await alternate(5, set(crowded), set(sparse)))
    ]
  } finally {
    await stage.stop()
  }
}

export default async (): Promise<Row[]> => [await storeRow(), ...(await clusterRows())]
