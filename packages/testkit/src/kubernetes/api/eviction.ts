import {
  kinds,
  matchesSelector,
  parseSelector,
  type KubeObject,
  type LabelSelectorObject,
  type ObjectRef,
  type Preconditions
} from "@volguard/core"
import { DISRUPTION_BUDGET, hasEnded, isGoing, isReady, type SimulatedPod, type SimulatedSet } from "../shapes.js"
import type { ApiServer } from "./server.js"
import type { Tables } from "./tables.js"

interface BudgetSpec {
  readonly selector?: LabelSelectorObject
  readonly minAvailable?: number | string
  readonly maxUnavailable?: number | string
  readonly unhealthyPodEvictionPolicy?: string
}

const scaled = (amount: number | string, total: number): number =>
  typeof amount === "number" ? amount : Math.ceil((parseInt(amount) * total) / 100)

/** The replicas that the pods' StatefulSets ask for. As in the real controller, pods with no owner count for nothing. */
function expectedByOwners(tables: Tables, pods: readonly SimulatedPod[]): number {
  const owners = new Set(pods.flatMap((pod) => pod.metadata.ownerReferences?.map((owner) => owner.uid) ?? []))
  const sets = tables.list(kinds.StatefulSet) as readonly SimulatedSet[]
  return sets.reduce((sum, set) => sum + (owners.has(set.metadata.uid) ? set.spec.replicas : 0), 0)
}

const covers = ({ selector }: BudgetSpec, pod: SimulatedPod): boolean =>
  selector !== undefined && matchesSelector(parseSelector(selector), pod.metadata.labels)

const specOf = (budget: KubeObject): BudgetSpec => budget.spec ?? {}

/** The figures in a disruption budget's status. */
export function budgetStatus(
  tables: Tables,
  budget: KubeObject
): Record<"expectedPods" | "desiredHealthy" | "currentHealthy" | "disruptionsAllowed", number> {
  const spec = specOf(budget)
  const all = tables.list(kinds.Pod, budget.metadata.namespace) as readonly SimulatedPod[]
  const pods = all.filter((pod) => covers(spec, pod))
  const { minAvailable = 0, maxUnavailable } = spec
  const byOwners = maxUnavailable !== undefined || typeof minAvailable === "string"
  const expectedPods = byOwners ? expectedByOwners(tables, pods) : pods.length
  const desiredHealthy =
    maxUnavailable === undefined
      ? scaled(minAvailable, expectedPods)
      : Math.max(expectedPods - scaled(maxUnavailable, expectedPods), 0)
  const currentHealthy = pods.filter((pod) => isReady(pod) && !isGoing(pod)).length
  const disruptionsAllowed = expectedPods > 0 ? Math.max(currentHealthy - desiredHealthy, 0) : 0
  return { expectedPods, desiredHealthy, currentHealthy, disruptionsAllowed }
}

function allows(tables: Tables, budget: KubeObject, pod: SimulatedPod): boolean {
  if (!covers(specOf(budget), pod)) return true
  const { currentHealthy, desiredHealthy, disruptionsAllowed } = budgetStatus(tables, budget)
  const brokenMayGo =
    specOf(budget).unhealthyPodEvictionPolicy === "AlwaysAllow" || (currentHealthy >= desiredHealthy && desiredHealthy > 0)
  return disruptionsAllowed > 0 || (!isReady(pod) && brokenMayGo)
}

/** Deletes a pod unless a disruption budget forbids it. */
export function evict(server: ApiServer, ref: ObjectRef, onlyIf: Partial<Preconditions>): "Evicted" | "Blocked" {
  const pod = server.existing(ref) as SimulatedPod
  const exempt = hasEnded(pod) || isGoing(pod) || pod.status.phase === "Pending"
  const budgets = exempt ? [] : server.tables.list(DISRUPTION_BUDGET, ref.namespace)
  if (!budgets.every((budget) => allows(server.tables, budget, pod))) return "Blocked"
  server.delete(ref, onlyIf)
  return "Evicted"
}
