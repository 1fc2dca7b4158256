import { kinds, type ExpandStatefulSetRequest, type KubeObject } from "@volguard/core"
import { expandClaim, expandStatefulSet } from "@volguard/runtime"
import { cleanupExpansion } from "@volguard/runtime/internal"
import { clusterPort, defineScenario, manifests, type Rival, type SimulatedKubernetes } from "@volguard/testkit"
import {
  allHave,
  capacities,
  clusterWithSet,
  DELETES_CLAIMS,
  recordsOf,
  templateSize,
  uidsOf,
  type WorldOptions
} from "../../expansion/world.js"

interface World {
  readonly k8s: SimulatedKubernetes
  readonly claims: readonly string[]
  readonly pods: readonly string[]
  /** The set that a rival made in the gap. */
  foreign?: string
  edited?: boolean
}

const worldOf =
  (options: WorldOptions) =>
  ({ now }: { now: () => number }): World => {
    const k8s = clusterWithSet({ replicas: 2, set: DELETES_CLAIMS, now, ...options })
    return { k8s, claims: uidsOf(k8s.admin.claims()), pods: uidsOf(k8s.admin.pods()) }
  }

const ports = ({ k8s }: World) => ({ cluster: clusterPort(k8s) })
const standing = (objects: readonly KubeObject[]): string[] =>
  uidsOf(objects.filter(({ metadata }) => metadata.deletionTimestamp === undefined))
const liveSet = ({ k8s }: World) => {
  const set = k8s.admin.statefulSet("db")
  return set?.metadata.deletionTimestamp === undefined ? set : undefined
}

const DB = { name: "db", namespace: "default" }
const expandSet = (request: Partial<ExpandStatefulSetRequest> = {}) =>
  expandStatefulSet({ ...DB, size: "2Gi", ...request })
const cleanup = () => cleanupExpansion({ id: "expand/sts/db", namespace: "default" })

const setInvariants = {
  "every claim is kept": (w: World) => w.claims.every((uid) => standing(w.k8s.admin.claims()).includes(uid)),
  "a deleted set has its manifest saved": (w: World) =>
    liveSet(w) !== undefined || (recordsOf(w.k8s)["expand/sts/db"] ?? "").includes('"volumeClaimTemplates"'),
  "the template grows only after the claims": (w: World) => allHave(w.k8s, templateSize(w.k8s) ?? "0"),
  "the set is never scaled": (w: World) => (liveSet(w)?.spec.replicas ?? 2) === 2,
  "another's set is never replaced": (w: World) => w.foreign === undefined || liveSet(w)?.metadata.uid === w.foreign,
  "an edit of the set is never lost": (w: World) =>
    !w.edited || w.foreign !== undefined || (liveSet(w)?.metadata.labels?.edited ?? (liveSet(w) ? "" : "yes")) === "yes"
}

const rivals: Record<string, Rival<World>> = {
  "an administrator edits the set": {
    when: (w) => liveSet(w) !== undefined,
    act(w) {
      w.k8s.admin.patch(liveSet(w), { metadata: { labels: { edited: "yes" } } })
      w.edited = true
    }
  },
  "a deployer makes the set in the gap": {
    when: ({ k8s }) => k8s.admin.statefulSet("db") === undefined,
    act: (w) =>
      (w.foreign = w.k8s.admin.create(manifests.statefulSet("db", { replicas: 2 }, DELETES_CLAIMS)).metadata.uid),
    justifies: ["SetRecreatedByOther"]
  }
}

const setScenario = defineScenario({
  name: "expand a StatefulSet",
  setup: worldOf({}),
  ports,
  run: () => expandSet(),
  invariants: { ...setInvariants, "no pod restarts": (w) => standing(w.k8s.admin.pods()).join() === w.pods.join() },
  onAnswer: ({ k8s }, { outcome }) => outcome?.code !== "Expanded" || allHave(k8s, "2Gi"),
  settled: (w, { outcome }) =>
    liveSet(w) !== undefined && (outcome?.code !== "Expanded" || templateSize(w.k8s) !== "1Gi"),
  // A supplanted set's manifest is kept on purpose.
  strays: (w) => [
    ...Object.keys(recordsOf(w.k8s)).filter((key) => w.foreign === undefined || key !== "expand/sts/db"),
    ...w.k8s.admin.pods().flatMap(({ metadata }) => metadata.finalizers ?? [])
  ],
  state: ({ k8s }) => ({ template: templateSize(k8s), claims: capacities(k8s), pods: k8s.admin.pods().length }),
  rivals
})

const offline = { offline: true, allowDowntime: true }

const offlineScenario = setScenario.with({
  name: "expand a StatefulSet offline",
  setup: worldOf({ resizer: { offline: true } }),
  run: () => expandSet(offline),
  invariants: {
    ...setInvariants,
    "one replica is down at most": ({ k8s }) =>
      k8s.admin.pods().some(({ metadata, status }) => !metadata.deletionTimestamp && status.phase === "Running"),
    "the driver is never asked to grow a published volume": ({ k8s }) =>
      k8s.admin.claims().every(({ status }) => !status.conditions?.some(({ type }) => type === "ControllerResizeError"))
  },
  rivals: { edit: rivals["an administrator edits the set"] as Rival<World> }
})

export const kubernetesScenarios = [
  defineScenario({
    name: "expand a claim",
    setup: worldOf({ replicas: 1 }),
    ports,
    run: () => expandClaim({ name: "data-db-0", namespace: "default", size: "2Gi" }),
    invariants: {
      "a request is never lowered": ({ k8s }) =>
        k8s.admin.history.every(({ kind, object, previous }) => {
          const request = (claim: unknown): string =>
            JSON.stringify((claim as { spec: { resources: object } }).spec.resources)
          return kind.kind !== kinds.PersistentVolumeClaim.kind || !previous || request(object) >= request(previous)
        })
    },
    onAnswer: ({ k8s }, { outcome }) => outcome?.outcome !== "done" || allHave(k8s, "2Gi"),
    state: ({ k8s }) => capacities(k8s),
    rivals: {
      "an administrator asks for more": {
        act: ({ k8s }) =>
          k8s.admin.patch(k8s.admin.claim("data-db-0"), { spec: { resources: { requests: { storage: "3Gi" } } } })
      }
    }
  }),
  setScenario,
  setScenario.with({
    name: "expand a StatefulSet beside a cleanup and a larger request",
    rivals: {},
    others: { cleanup: { run: cleanup }, "a larger request": { run: () => expandSet({ size: "3Gi" }) } }
  }),
  offlineScenario,
  offlineScenario.with({
    name: "expand a StatefulSet offline under a disruption budget",
    setup: worldOf({ resizer: { offline: true }, objects: [manifests.disruptionBudget("db", { maxUnavailable: 1 })] }),
    others: { "second runner": {}, cleanup: { run: cleanup } }
  })
]
