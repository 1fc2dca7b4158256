// Stands in for the KubeBlocks InstanceSet controller, as far as a rebuild meets it.
import { kinds, type InstanceSet, type Manifest, type Pod } from "@volguard/core"
import { isTerminating, unchanged } from "@volguard/core/internal"
import type { Cluster, PortError } from "@volguard/runtime"
import { isStale, readers } from "@volguard/runtime/internal"
import { manifests } from "@volguard/testkit"
import * as Effect from "effect/Effect"
import { follow, together, type Running } from "./stand-ins.js"

export const NODE_ONCE = "workloads.kubeblocks.io/node-selector-once"
const INSTANCE = "workloads.kubeblocks.io/instance"

/** Two replicas with a role, whose claims are called `disk-<ordinal>`. */
export function instanceSet(name: string, storageClassName: string, changes: object = {}): Manifest {
  const labels = { [INSTANCE]: name }
  const claim = manifests.claim("data", {
    metadata: { annotations: { "apps.kubeblocks.io/pvc-name-prefix": "disk" } },
    spec: { storageClassName }
  })
  const spec = {
    replicas: 2,
    roles: [{ name: "secondary" }],
    podManagementPolicy: "Parallel",
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: manifests.pod("").spec },
    volumeClaimTemplates: [claim],
    ...changes
  }
  return { apiVersion: kinds.InstanceSet.apiVersion, kind: "InstanceSet", metadata: { name }, spec }
}

/** Like the real one, it makes the pod at once, even while the pod's claim is Terminating. */
const reconcile = (cluster: Cluster, name: string, namespace?: string): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    const set = yield* readers.instanceSets.get(cluster, name, namespace)
    if (!set) return
    const choices = JSON.parse(set.metadata.annotations?.[NODE_ONCE] ?? "{}") as Record<string, string>
    const ownerReferences = [
      { apiVersion: kinds.InstanceSet.apiVersion, kind: "InstanceSet", name, uid: set.metadata.uid, controller: true }
    ]
    for (let ordinal = 0; ordinal < (set.spec.replicas ?? 1); ordinal++) {
      const podName = `${name}-${ordinal}`
      const claimName = `disk-${ordinal}`
      const pod = yield* readers.pods.get(cluster, podName, namespace)
      const { [podName]: node, ...otherChoices } = choices
      if (!pod) {
        yield* cluster.create(kinds.Pod, {
          metadata: {
            name: podName,
            namespace,
            ownerReferences,
            labels: { [INSTANCE]: name, "kubeblocks.io/role": "secondary" }
          },
          spec: {
            ...set.spec.template.spec,
            nodeSelector: node === undefined ? undefined : { "kubernetes.io/hostname": node },
            volumes: [{ name: "data", persistentVolumeClaim: { claimName } }]
          }
        })
      } else if (node !== undefined && pod.spec.nodeName === node) {
        const left = Object.keys(otherChoices).length > 0 ? JSON.stringify(otherChoices) : null
        const patch = { metadata: { annotations: { [NODE_ONCE]: left } } }
        yield* cluster.patch(readers.instanceSets.ref(name, namespace), patch, unchanged(set))
      }
      if ((pod && isTerminating(pod)) || (yield* readers.claims.get(cluster, claimName, namespace))) continue
      yield* cluster.create(kinds.PersistentVolumeClaim, {
        metadata: {
          name: claimName,
          namespace,
          ownerReferences,
          labels: { [INSTANCE]: name, "apps.kubeblocks.io/vct-name": "data" }
        },
        spec: set.spec.volumeClaimTemplates?.[0]?.spec
      })
    }
  }).pipe(Effect.retry({ while: isStale, times: 10 }))

export function startInstanceSetController(cluster: Cluster): Running {
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const onChild = ({ metadata }: Pod): Effect.Effect<void, PortError> =>
    oneAtATime(reconcile(cluster, metadata.labels?.[INSTANCE] ?? "", metadata.namespace))
  return together(
    follow<InstanceSet>(cluster, { kind: kinds.InstanceSet }, ({ metadata }) =>
      oneAtATime(reconcile(cluster, metadata.name, metadata.namespace))
    ),
    follow(cluster, { kind: kinds.Pod, labelSelector: INSTANCE }, onChild),
    follow(cluster, { kind: kinds.PersistentVolumeClaim, labelSelector: INSTANCE }, onChild)
  )
}
