import { existsSync, readFileSync } from "node:fs"
import { isIPv6 } from "node:net"
import { join } from "node:path"
import process from "node:process"
import { InvalidInputError } from "@volguard/core"
import type { KubeConfigLike } from "./kube-config.js"

/** The configuration that the kubelet gives a pod. */
export function serviceAccountConfig(directory = "/var/run/secrets/kubernetes.io/serviceaccount"): KubeConfigLike {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env
  const tokenFile = join(directory, "token")
  if (!host || !port || !existsSync(tokenFile)) {
    throw new InvalidInputError(
      "NoClusterConfigured",
      "No Kubernetes cluster is configured: there is no kubeconfig, and no pod's service account.",
      "Name a kubeconfig, or run in a pod that mounts its service account's token."
    )
  }
  const namespaceFile = join(directory, "namespace")
  const namespace = existsSync(namespaceFile) ? readFileSync(namespaceFile, "utf8").trim() : undefined
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`
  return {
    getCurrentCluster: () => ({ server, caFile: join(directory, "ca.crt") }),
    getCurrentUser: () => ({ tokenFile }),
    getCurrentContext: () => "in-cluster",
    getContextObject: () => ({ namespace })
  }
}
