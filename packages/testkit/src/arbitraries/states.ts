// States are reached by running the shipped operations and killing them, so none is one that could never occur.
import { kinds } from "@volguard/core"
import {
  cloneClaim,
  cloneVolume,
  Cluster,
  createSnapshot,
  createVolume,
  deleteSnapshot,
  deleteVolume,
  expandStatefulSet,
  expandVolume,
  rebuildReplica,
  restoreVolume,
  step,
  Store,
  type Operation
} from "@volguard/runtime"
import * as Effect from "effect/Effect"
import fc, { type Arbitrary } from "fast-check"
import { crashAfterWrite } from "../explorer/crash-after.js"
import { manifests } from "../kubernetes/manifests.js"
import { clusterPort } from "../kubernetes/port-plans.js"
import { simulateKubernetes, type SimulatedKubernetes } from "../kubernetes/simulate.js"
import { simulateStore, storePort, type SimulatedStore } from "../store/index.js"

/** A state of a simulated backend, as the history that leads to it. The history is what shrinks and prints. */
export interface ReachableState<Backend> {
  readonly history: readonly string[]
  /** Plays the history on a fresh simulator. */
  build(): Promise<Backend>
}

interface Happening<Backend> {
  readonly title: string
  readonly play: (backend: Backend) => unknown
}

const MAX_HAPPENINGS = 6
const NEVER = Number.MAX_SAFE_INTEGER

function stateOf<Backend>(
  start: { readonly title: string; readonly play: () => Backend },
  happenings: readonly Happening<Backend>[]
): ReachableState<Backend> {
  const history = [start, ...happenings].map(({ title }) => title)
  const build = async (): Promise<Backend> => {
    const backend = start.play()
    for (const { play } of happenings) await play(backend)
    return backend
  }
  return Object.assign({ history, build }, { [fc.toStringMethod]: () => history.join("; ") })
}

const killedAfter = (): Arbitrary<number> => fc.oneof(fc.constant(NEVER), fc.integer({ min: 1, max: 6 }))

const titled = (what: string, nth: number): string => (nth === NEVER ? what : `${what}, killed after write ${nth}`)

function storeOperations(a: string, b: string): [string, Operation<Store>][] {
  return [
    [`clone ${a} to ${b}`, cloneVolume({ source: a, target: b })],
    [`snapshot ${a}@snap`, createSnapshot({ source: a, name: "snap" })],
    [`restore ${a}@snap to ${b}`, restoreVolume({ source: a, snapshot: "snap", target: b, size: "2Gi" })],
    [`create ${b}`, createVolume({ name: b, size: "1Gi" })],
    [`expand ${a} to 3Gi`, expandVolume({ name: a, size: "3Gi" })],
    [`delete ${a}@snap`, deleteSnapshot({ source: a, name: "snap" })],
    [`delete ${b}`, deleteVolume({ name: b })]
  ]
}

/** A store that began with the volume `vol-a` and its snapshot `snap`, and has seen operations on `vol-a` to `vol-c`. */
export function storeState(): Arbitrary<ReachableState<SimulatedStore>> {
  const happening = fc
    .tuple(fc.constantFrom("vol-a", "VOL-A", "vol-b"), fc.constantFrom("vol-b", "Vol-B", "vol-c"))
    .chain(([a, b]) => fc.tuple(fc.constantFrom(...storeOperations(a, b)), killedAfter()))
    .map(([[what, operation], nth]) => ({
      title: titled(what, nth),
      play({ store }: SimulatedStore) {
        const crash = crashAfterWrite(nth)
        return crash.run(Effect.provideService(step(operation), Store, crash.wrap(storePort(store))))
      }
    }))
  const start = fc.constantFrom("local", "linstor", "blockstor").map((flavour) => ({
    title: `a ${flavour} store`,
    play() {
      const store = simulateStore({ flavour })
      store.admin.create("vol-a")
      store.admin.takeSnapshot("vol-a", "snap")
      return store
    }
  }))
  return fc
    .tuple(start, fc.array(happening, { maxLength: MAX_HAPPENINGS }))
    .map(([first, rest]) => stateOf(first, rest))
}

function clusterOperations(pod: string): [string, Operation<Cluster>][] {
  const namespace = "default"
  return [
    [`rebuild ${pod}`, rebuildReplica({ namespace, name: pod, id: `rebuild-${pod}` })],
    ["expand db to 2Gi", expandStatefulSet({ namespace, name: "db", size: "2Gi" })],
    [`clone data-${pod} to copy`, cloneClaim({ namespace, source: `data-${pod}`, target: "copy" })]
  ]
}

function clusterHappening(): Arbitrary<Happening<SimulatedKubernetes>> {
  const pod = fc.constantFrom("db-0", "db-1", "db-2")
  const operation = pod
    .chain((name) => fc.tuple(fc.constantFrom(...clusterOperations(name)), killedAfter()))
    .map(([[what, work], nth]) => ({
      title: titled(what, nth),
      play(kubernetes: SimulatedKubernetes) {
        const crash = crashAfterWrite(nth)
        return crash.run(Effect.provideService(step(work), Cluster, crash.wrap(clusterPort(kubernetes))))
      }
    }))
  const deletion = fc.tuple(pod, fc.boolean()).map(([name, ofClaim]) => ({
    title: `someone deletes ${ofClaim ? `data-${name}` : name}`,
    play({ admin }: SimulatedKubernetes) {
      const object = ofClaim ? admin.claim(`data-${name}`) : admin.get(kinds.Pod, name)
      if (object) admin.delete(object)
    }
  }))
  const progress = fc.integer({ min: 1, max: 12 }).map((rounds) => ({
    title: `each controller makes up to ${rounds} moves`,
    play({ actors }: SimulatedKubernetes) {
      for (let round = 0; round < rounds; round++) for (const name of actors.names) actors.step(name)
    }
  }))
  return fc.oneof(operation, progress, deletion)
}

/** A cluster that began with the healthy StatefulSet `db` of 3 replicas. Its controllers may be anywhere in their work. */
export function clusterState(): Arbitrary<ReachableState<SimulatedKubernetes>> {
  const start = fc
    .tuple(fc.constantFrom("Immediate", "WaitForFirstConsumer"), fc.constantFrom("OrderedReady", "Parallel"))
    .map(([volumeBindingMode, podManagementPolicy]) => ({
      title: `a set, ${podManagementPolicy}, on a class that binds ${volumeBindingMode}`,
      play: () =>
        simulateKubernetes({
          objects: [
            manifests.storageClass("standard", { volumeBindingMode }),
            manifests.statefulSet("db", {}, { spec: { podManagementPolicy } })
          ]
        })
    }))
  return fc
    .tuple(start, fc.array(clusterHappening(), { maxLength: MAX_HAPPENINGS }))
    .map(([first, rest]) => stateOf(first, rest))
}
