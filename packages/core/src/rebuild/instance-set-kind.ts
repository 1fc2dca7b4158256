import { kinds } from "../cluster/kinds.js"
import { parseSelector } from "../selectors/parse.js"
import { formatSelector } from "../selectors/selector.js"
import { splitOrdinal } from "../workloads/stateful-sets.js"
import type { ClaimTemplate, InstanceOrdinals, InstanceSet, PodSpec } from "../workloads/views.js"
import type { ReplicaClaim, WorkloadKind } from "./workload-kind.js"

const NODE_ONCE = "workloads.kubeblocks.io/node-selector-once"
const CLAIM_PREFIX = "apps.kubeblocks.io/pvc-name-prefix"

type InstanceTemplate = NonNullable<InstanceSet["spec"]["instances"]>[number]

interface Instance {
  readonly pod: string
  readonly template: InstanceTemplate
}

const upTo = (count: number, start = 0): number[] => Array.from({ length: count }, (_, index) => start + index)

const listed = ({ ranges = [], discrete = [] }: InstanceOrdinals = {}): number[] =>
  [...new Set([...discrete, ...ranges.flatMap(({ start, end }) => upTo(end - start + 1, start))])].sort((a, b) => a - b)

function podsOf({ metadata, spec, status }: InstanceSet, template: InstanceTemplate): string[] {
  const { name, replicas = 1, ordinals } = template
  const offline = spec.offlineInstances ?? []
  const stem = name === "" || spec.flatInstanceOrdinal ? metadata.name : `${metadata.name}-${name}`
  // Flat ordinals depend on the set's history, so only its controller can say who has which.
  const chosen = listed(spec.flatInstanceOrdinal ? status?.assignedOrdinals?.[name] : ordinals)
  return (chosen.length > 0 || spec.flatInstanceOrdinal ? chosen : upTo(replicas + offline.length))
    .map((ordinal) => `${stem}-${ordinal}`)
    .filter((pod) => !offline.includes(pod))
    .slice(0, replicas)
}

/** In the order that the controller starts them. */
function instancesOf(set: InstanceSet): Instance[] {
  const { replicas = 1, ordinals, instances = [] } = set.spec
  const left = instances.reduce((count, template) => count - (template.replicas ?? 1), replicas)
  const stemOf = ({ pod }: Instance): string => splitOrdinal(pod)?.stem ?? pod
  const ordinalOf = ({ pod }: Instance): number => splitOrdinal(pod)?.ordinal ?? 0
  return [{ name: "", replicas: Math.max(left, 0), ordinals }, ...instances]
    .flatMap((template) => podsOf(set, template).map((pod) => ({ pod, template })))
    .sort((a, b) => (stemOf(a) === stemOf(b) ? ordinalOf(a) - ordinalOf(b) : stemOf(a) < stemOf(b) ? -1 : 1))
}

function claimsOf(set: InstanceSet, { pod, template }: Instance): ReplicaClaim[] {
  const all: ClaimTemplate[] = [...(set.spec.volumeClaimTemplates ?? []), ...(template.volumeClaimTemplates ?? [])]
  return [...new Map(all.map((each) => [each.metadata.name, each])).values()].map(({ metadata, spec }) => {
    const prefix = metadata.annotations?.[CLAIM_PREFIX]
    return {
      template: metadata.name,
      name: prefix === undefined ? `${metadata.name}-${pod}` : `${prefix}${pod.slice(set.metadata.name.length)}`,
      labels: {
        "workloads.kubeblocks.io/instance": set.metadata.name,
        ...metadata.labels,
        "apps.kubeblocks.io/vct-name": metadata.name
      },
      annotations: metadata.annotations,
      spec
    }
  })
}

function podSpecOf({ spec }: InstanceSet, { schedulingPolicy }: InstanceTemplate): PodSpec {
  const base = spec.template.spec ?? {}
  if (schedulingPolicy === undefined) return base
  const { nodeSelector, affinity, tolerations } = schedulingPolicy
  return { ...base, nodeSelector, affinity, tolerations }
}

/** Pod names to node names, or `undefined` if the annotation is not such a map. */
function nodeChoicesOf({ metadata }: InstanceSet): Readonly<Record<string, unknown>> | undefined {
  try {
    const choices: unknown = JSON.parse(metadata.annotations?.[NODE_ONCE] ?? "{}")
    return typeof choices === "object" && !Array.isArray(choices) ? { ...choices } : undefined
  } catch {
    return undefined
  }
}

export const instanceSetKind: WorkloadKind<InstanceSet> = {
  kind: kinds.InstanceSet,
  describe(set, pod) {
    const { spec } = set
    const instances = instancesOf(set)
    const index = instances.findIndex((instance) => instance.pod === pod)
    const instance = instances[index]
    if (instance === undefined) return undefined
    const previous = instances[index - 1]
    return {
      selector: formatSelector(parseSelector(spec.selector)),
      peers: instances.flatMap((other) => (other === instance ? [] : other.pod)),
      startsAfter: previous && spec.podManagementPolicy !== "Parallel" ? [previous.pod] : [],
      claims: claimsOf(set, instance),
      podSpec: podSpecOf(set, instance.template),
      halted: spec.paused ? "is paused" : spec.stop ? "is stopped" : undefined,
      minReadySeconds: spec.minReadySeconds,
      healthLabel: spec.roles?.length ? "kubeblocks.io/role" : undefined,
      podNameLabel: "apps.kubeblocks.io/pod-name",
      podOwnerKind: spec.enableInstanceAPI ? "Instance" : undefined
    }
  },
  place(set, { pod, node, hostname, currentNode }) {
    const choices = nodeChoicesOf(set)
    // KubeBlocks uses the one value as a hostname label and as a node name, and drops it on seeing the pod there,
    // even the old pod.
    if (set.spec.enableInstanceAPI || choices === undefined || hostname !== node || currentNode === node)
      return undefined
    if (choices[pod] === node) return "Placed"
    return { metadata: { annotations: { [NODE_ONCE]: JSON.stringify({ ...choices, [pod]: node }) } } }
  }
}
