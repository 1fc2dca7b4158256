import process from "node:process"
import { InvalidInputError } from "@volguard/core"
import { parseNamespace } from "@volguard/core/internal"
import { connectCluster, type KubeConfigLike } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import type { Cluster } from "@volguard/runtime"
import type { GlobalOptions } from "../shell/declare.js"
import type { Invocation } from "../shell/invocation.js"

/** Gives nothing where the pod's service account is to be used: in a pod, with no kubeconfig named or found. */
function kubeConfigOf({ kubeconfig: path, context }: GlobalOptions): KubeConfigLike | undefined {
  try {
    return readKubeconfig({ path, context })
  } catch (error) {
    const noneFound = error instanceof InvalidInputError && error.code === "NoClusterConfigured"
    if (noneFound && path === undefined && context === undefined && process.env.KUBERNETES_SERVICE_HOST)
      return undefined
    throw error
  }
}

/** Opens the cluster, and picks the namespace, from `--kubeconfig`, `--context` and `-n` as kubectl does. */
export function openCluster(invocation: Invocation): { readonly cluster: Cluster; readonly namespace: string } {
  const cluster = invocation.use(connectCluster({ kubeConfig: kubeConfigOf(invocation.globals) }))
  return { cluster, namespace: parseNamespace(invocation.globals.namespace ?? cluster.namespace) }
}
