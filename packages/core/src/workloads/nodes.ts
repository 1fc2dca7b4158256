import { matchesSelector, type LabelRequirement, type Selector } from "../selectors/selector.js"
import { conditionOf } from "./objects.js"
import type { ClusterNode, MatchExpression, NodeSelector, PersistentVolume, PodSpec } from "./views.js"

export const HOSTNAME_LABEL = "kubernetes.io/hostname"

export const isNodeReady = (node: ClusterNode): boolean => conditionOf(node, "Ready")?.status === "True"

export const hostnameOf = (node: ClusterNode): string | undefined => node.metadata.labels?.[HOSTNAME_LABEL]

/** The API server admits no other operators in a node selector than those of a label requirement. */
export const requirementsOf = (expressions: readonly MatchExpression[] = []): Selector =>
  expressions.map(({ key, operator, values = [] }) => ({
    key,
    operator: operator as LabelRequirement["operator"],
    values
  }))

/** Matches as the scheduler does: on the node's labels, which need not repeat its name. */
export const matchesNode = (selector: NodeSelector | undefined, { metadata }: ClusterNode): boolean =>
  selector === undefined ||
  (selector.nodeSelectorTerms ?? []).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchesSelector(requirementsOf(matchExpressions), metadata.labels) &&
      matchesSelector(requirementsOf(matchFields), { "metadata.name": metadata.name })
  )

export const isReachableFrom = (volume: PersistentVolume, node: ClusterNode): boolean =>
  matchesNode(volume.spec.nodeAffinity?.required, node)

/** Drivers name machines by keys of their own, such as `linbit.com/hostname` and `topology.topolvm.io/node`. */
const MACHINE_KEY = /(hostname|node|nodename|nodeid|^metadata\.name)$/i

/** Whether the volume lives on particular machines, and not in a zone or everywhere. */
export function isNodeLocal(volume: PersistentVolume): boolean {
  const terms = volume.spec.nodeAffinity?.required?.nodeSelectorTerms ?? []
  const namesMachine = ({ key, operator }: MatchExpression): boolean => operator === "In" && MACHINE_KEY.test(key)
  return (
    terms.length > 0 &&
    terms.every(({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].some(namesMachine)
    )
  )
}

function tolerates({ tolerations = [] }: PodSpec, taint: { key: string; value?: string; effect: string }): boolean {
  return tolerations.some(
    ({ key, operator, value = "", effect }) =>
      (!effect || effect === taint.effect) &&
      (operator === "Exists" ? !key || key === taint.key : key === taint.key && value === (taint.value ?? ""))
  )
}

/** Whether the pod's own node name, node selector and node affinity allow the node. */
export const selectsNode = (pod: PodSpec, node: ClusterNode): boolean =>
  (!pod.nodeName || pod.nodeName === node.metadata.name) &&
  Object.entries(pod.nodeSelector ?? {}).every(([key, value]) => node.metadata.labels?.[key] === value) &&
  matchesNode(pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node)

/** Why the pod cannot start on the node, if that shows without running the scheduler. Reads after the node's name. */
export function whyUnschedulable(pod: PodSpec, node: ClusterNode): string | undefined {
  if (!isNodeReady(node)) return "is not Ready"
  if (node.spec?.unschedulable) return "is cordoned"
  if (!selectsNode(pod, node)) return "is outside the replica's node name, selector or affinity"
  const taint = node.spec?.taints?.find((each) => each.effect !== "PreferNoSchedule" && !tolerates(pod, each))
  return taint && `has the taint ${taint.key}, which the replica does not tolerate`
}
