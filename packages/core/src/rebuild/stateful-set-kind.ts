import { kinds } from "../cluster/kinds.js"
import { parseSelector } from "../selectors/parse.js"
import { formatSelector } from "../selectors/selector.js"
import { ordinalsOf, podNameOf } from "../workloads/stateful-sets.js"
import type { StatefulSet } from "../workloads/views.js"
import type { WorkloadKind } from "./workload-kind.js"

/** A StatefulSet has no way to steer one pod, so it has no `place`. */
export const statefulSetKind: WorkloadKind<StatefulSet> = {
  kind: kinds.StatefulSet,
  describe(set, pod) {
    const { selector, template, podManagementPolicy, minReadySeconds, volumeClaimTemplates = [] } = set.spec
    const pods = ordinalsOf(set).map((ordinal) => podNameOf(set.metadata.name, ordinal))
    if (!pods.includes(pod)) return undefined
    return {
      selector: formatSelector(parseSelector(selector)),
      peers: pods.filter((name) => name !== pod),
      startsAfter: podManagementPolicy === "Parallel" ? [] : pods.slice(0, pods.indexOf(pod)),
      claims: volumeClaimTemplates.map(({ metadata, spec }) => ({
        template: metadata.name,
        name: `${metadata.name}-${pod}`,
        labels: { ...metadata.labels, ...selector.matchLabels },
        annotations: metadata.annotations,
        spec
      })),
      podSpec: template.spec ?? {},
      minReadySeconds,
      podNameLabel: "statefulset.kubernetes.io/pod-name"
    }
  }
}
