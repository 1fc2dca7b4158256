import { isPodReady, kinds, type Pod } from "@volguard/core"
import { rebuildReplica, type Cluster } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import { manifests } from "@volguard/testkit"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { spaceWithSet, startStage, type Space, type Stage } from "../test/rebuild/real-stage.js"
import { alternate, elapsedMs, logged, median, type Row } from "./measure.js"

const ROUNDS = Number(process.env.VOLGUARD_BENCH_ROUNDS ?? 11)
const FEW_PODS = 20

/** What one writes without volguard: delete the claim, delete the pod, and watch for the next pod to be Ready. */
const bareScript = (cluster: Cluster, namespace: string): Promise<void> =>
  Effect.gen(function* () {
    const claimRef = { kind: kinds.PersistentVolumeClaim, namespace, name: "data-db-1" }
    const podRef = { kind: kinds.Pod, namespace, name: "db-1" }
    const claim = yield* cluster.get(claimRef)
    const { items, resourceVersion } = yield* cluster.list(podRef)
    const uid = items[0]?.metadata.uid ?? ""
    yield* cluster.delete(claimRef, { uid: claim?.metadata.uid ?? "" })
    yield* cluster.delete(podRef, { uid })
    const ready = yield* Deferred.make<void>()
    const watch = cluster.watch(podRef, resourceVersion, (event) => {
      const isNew = event.type !== "Bookmark" && event.object.metadata.uid !== uid
      if (isNew && isPodReady(event.object as Pod)) Deferred.unsafeDone(ready, Effect.void)
    })
    yield* Effect.raceFirst(Deferred.await(ready), Effect.zipRight(watch, Effect.dieMessage("The watch ended.")))
  }).pipe(Effect.runPromise)

async function rebuild(cluster: Cluster, { namespace }: Space, id: string): Promise<void> {
  const outcome = await run(rebuildReplica({ namespace, name: "db-1", id }), { cluster })
  if (outcome.code !== "Rebuilt") throw new Error(`The rebuild answered ${outcome.code}: ${outcome.message}`)
}

/** A set among this many pods in all. The others are gated, so that they cost the scheduler nothing. */
async function spaceWithPods(stage: Stage, count: number): Promise<Space> {
  const space = await spaceWithSet(stage)
  const spec = { schedulingGates: [{ name: "stand-in.volguard.test/hold" }] }
  for (let index = 2; index < count; index++) await space.create(manifests.pod(`other-${index}`, [], { spec }))
  return space
}

async function requestsOf(cluster: Cluster, work: (counted: Cluster) => Promise<void>): Promise<number> {
  const calls: string[] = []
  await work(logged(cluster, calls))
  return calls.length
}

export default async function measure(): Promise<Row[]> {
  const stage = await startStage()
  try {
    const cluster = stage.plane.admin
    const [few, many] = await Promise.all([spaceWithPods(stage, FEW_PODS), spaceWithPods(stage, 10 * FEW_PODS)])
    await rebuild(cluster, few, "warm-up")

    const againstScript = await alternate(
      ROUNDS,
      (round) => elapsedMs(() => rebuild(cluster, few, `timed-${round}`)),
      () => elapsedMs(() => bareScript(cluster, few.namespace))
    )
    const requests = { many: [] as number[], few: [] as number[] }
    const counting = (size: keyof typeof requests, space: Space) => (round: number) =>
      elapsedMs(async () =>
        requests[size].push(await requestsOf(cluster, (port) => rebuild(port, space, `counted-${round}`)))
      )
    const atScale = await alternate(ROUNDS, counting("many", many), counting("few", few))

    const crowded = `Rebuild among ${10 * FEW_PODS} pods`
    const peer = `among ${FEW_PODS} pods`
    return [
      {
        work: "Rebuild a replica",
        peer: "delete claim and pod, watch for Ready",
        unit: "ms",
        ...againstScript,
        atMost: 1.5
      },
      { work: crowded, peer, unit: "ms", ...atScale, atMost: 1.5 },
      // The count follows how many of the controllers' writes the watches happen to see apart.
      {
        work: crowded,
        peer,
        unit: "requests",
        productValue: median(requests.many),
        peerValue: median(requests.few),
        atMost: 1.25
      }
    ]
  } finally {
    await stage.stop()
  }
}
