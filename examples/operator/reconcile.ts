// The storage part of an operator's reconciler: it expands and rebuilds the StatefulSet that its Database owns.
import type { KubeConfig } from "@kubernetes/client-node"
import { expandStatefulSet, rebuildReplica, step, toCondition, type Condition, type Outcome } from "volguard"
import { connectCluster } from "volguard/kubernetes"

export interface Database {
  readonly metadata: { name: string; namespace: string; uid: string; generation?: number }
  readonly spec: { size: string; rebuild?: { id: string; pod: string } }
  readonly status?: { conditions?: Condition[] }
}

export interface Reconciled {
  /** For the Database's status. */
  readonly conditions: Condition[]
  readonly requeueAfterMs?: number
}

function requeueAfterMs(outcome: Outcome): number[] {
  if (outcome.outcome === "waiting" || outcome.outcome === "failed") return [outcome.retryAfterMs]
  return outcome.outcome === "refused" && outcome.canClear ? [30_000] : []
}

export function storageReconciler(kubeConfig: KubeConfig): {
  reconcile(database: Database): Promise<Reconciled>
  close(): Promise<void>
} {
  const cluster = connectCluster({ kubeConfig })

  async function reconcile({ metadata, spec, status }: Database): Promise<Reconciled> {
    const { name, namespace, uid, generation: observedGeneration } = metadata
    const outcomes = new Map<string, Outcome>()

    // `step` never sleeps, and writes nothing once its work is done, so both can be called on every pass.
    const expansion = expandStatefulSet({ namespace, name, size: spec.size, ownerUid: uid })
    outcomes.set("StorageExpanded", await step(expansion, { cluster }))
    if (spec.rebuild) {
      const rebuild = rebuildReplica({ namespace, name: spec.rebuild.pod, id: `${uid}:${spec.rebuild.id}` })
      outcomes.set("ReplicaRebuilt", await step(rebuild, { cluster }))
    }

    const conditions = [...outcomes].map(([type, outcome]) => {
      const previous = status?.conditions?.find((condition) => condition.type === type)
      return toCondition(outcome, { type, now: Date.now(), previous, observedGeneration })
    })
    const delays = [...outcomes.values()].flatMap(requeueAfterMs)
    return { conditions, ...(delays.length > 0 && { requeueAfterMs: Math.min(...delays) }) }
  }

  return { reconcile, close: () => cluster.close() }
}
