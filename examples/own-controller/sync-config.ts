// The decisions alone, inside a controller that has its own client and no Effect.
// It keeps a ConfigMap as wanted, and never touches one that somebody else made or has taken over.
import {
  ApiException,
  CoreV1Api,
  PatchStrategy,
  setHeaderOptions,
  type KubeConfig,
  type V1ConfigMap
} from "@kubernetes/client-node"
import { asLive, decideOwned, kinds, type KubeObject, type Verdict } from "volguard/core"

export async function syncConfig(
  kubeConfig: KubeConfig,
  where: { namespace: string; name: string },
  data: Record<string, string> | "absent"
): Promise<Verdict> {
  const api = kubeConfig.makeApiClient(CoreV1Api)
  const request = {
    ref: { kind: kinds.ConfigMap, ...where },
    marker: { owner: "config-sync" },
    wanted: data === "absent" ? data : { metadata: where, data }
  }
  for (;;) {
    const stored = await api.readNamespacedConfigMap(where).catch((error: unknown) => {
      // Only a 404 means absent. Any other failure leaves it unknown.
      if (error instanceof ApiException && error.code === 404) return undefined
      throw error
    })
    const decision = decideOwned(request, stored && asLive(JSON.parse(JSON.stringify(stored)) as KubeObject))
    if (decision._tag !== "Act") return decision

    // A 409 below means that the object changed after the read. It is thrown, for the controller to requeue.
    const { step } = decision
    if (step._tag === "Create") {
      await api.createNamespacedConfigMap({ namespace: where.namespace, body: step.manifest as V1ConfigMap })
    } else if (step._tag === "Delete") {
      await api.deleteNamespacedConfigMap({ ...where, body: { preconditions: step.onlyIf } })
    } else {
      const body = { ...step.mergePatch, metadata: { ...(step.mergePatch.metadata as object), ...step.onlyIf } }
      await api.patchNamespacedConfigMap({ ...where, body }, setHeaderOptions("Content-Type", PatchStrategy.MergePatch))
    }
  }
}
