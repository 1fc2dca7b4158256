import process from "node:process"
import { InvalidInputError } from "@volguard/core"
import { Cluster } from "@volguard/runtime"
import { checking } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { clusterOver } from "./api/cluster.js"
import { cacheCredential } from "./credentials/credential.js"
import type { KubeConfigLike } from "./credentials/kube-config.js"
import { credentialLoader } from "./credentials/load.js"
import { pemOf } from "./credentials/pem.js"
import { serviceAccountConfig } from "./credentials/service-account.js"
import { chooseProxy } from "./transport/proxy-choice.js"
import { createTransport } from "./transport/transport.js"

/** Options of {@link connectCluster}. */
export interface ClusterOptions {
  /**
   * From `readKubeconfig`, or your own `KubeConfig`. Its current context is read once, at the call.
   * Without it the pod's service account is used, and never a kubeconfig that happens to lie about.
   */
  readonly kubeConfig?: KubeConfigLike
  /** Where the service account is mounted, if not in the usual place. */
  readonly serviceAccountDirectory?: string
  /** How long one request may take. A minute by default, which is the server's own limit. */
  readonly requestTimeoutMs?: number
  /**
   * How long each watch connection lasts; 45 seconds by default. One that is still open, and silent, 15 seconds
   * later (or `requestTimeoutMs`, if that is less) counts as dropped.
   */
  readonly watchTimeoutMs?: number
}

/** The cluster port on a pool of connections. */
export interface ConnectedCluster extends Cluster {
  /** The namespace of the context or service account, or else `default`. */
  readonly namespace: string
  /** Ends the requests under way and frees the connections. */
  close(): Promise<void>
}

const MAX_TIMEOUT_MS = 86_400_000
const WATCH_GRACE_MS = 15_000

function timeout(name: string, ms: number): number {
  if (ms > 0 && ms <= MAX_TIMEOUT_MS) return ms
  throw new InvalidInputError("InvalidTimeout", `${name} is ${ms}.`, "Give milliseconds above zero, up to a day.")
}

function serverUrl(server: string): URL {
  const url = URL.canParse(server) ? new URL(server) : undefined
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.search) return url
  throw new InvalidInputError(
    "InvalidKubeconfig",
    "The cluster's server is not a plain http or https URL.",
    "Write it as https://HOST:PORT, with credentials under the user."
  )
}

/**
 * Opens the cluster port on one API server. Nothing is contacted until the first call.
 *
 * @throws InvalidInputError if no cluster is configured, or its configuration cannot be used.
 */
export function connectCluster(options: ClusterOptions = {}): ConnectedCluster {
  const requestTimeoutMs = timeout("requestTimeoutMs", options.requestTimeoutMs ?? 60_000)
  const watchTimeoutMs = timeout("watchTimeoutMs", options.watchTimeoutMs ?? 45_000)
  const config = options.kubeConfig ?? serviceAccountConfig(options.serviceAccountDirectory)
  const cluster = config.getCurrentCluster()
  if (!cluster) {
    throw new InvalidInputError("NoClusterConfigured", "The KubeConfig has no current cluster.", "Set its context.")
  }
  const server = serverUrl(cluster.server)
  const ca = pemOf("certificate-authority", cluster.caData, cluster.caFile)
  const closing = new AbortController()
  const transport = createTransport(
    {
      server,
      proxy: chooseProxy(server, cluster.proxyUrl, process.env),
      ca,
      tlsServerName: cluster.tlsServerName || undefined,
      skipTlsVerify: cluster.skipTLSVerify === true,
      requestTimeoutMs
    },
    cacheCredential(credentialLoader(config, cluster, ca, closing.signal))
  )
  return {
    ...clusterOver(transport, watchTimeoutMs, Math.min(WATCH_GRACE_MS, requestTimeoutMs)),
    namespace: config.getContextObject?.(config.getCurrentContext?.() ?? "")?.namespace?.trim() || "default",
    close() {
      closing.abort()
      transport.close()
      return Promise.resolve()
    }
  }
}

/** The cluster port as a Layer, which closes its connections when released. */
export const clusterLayer = (options: ClusterOptions = {}): Layer.Layer<Cluster, InvalidInputError> =>
  Layer.scoped(
    Cluster,
    Effect.acquireRelease(
      checking(() => connectCluster(options)),
      (cluster) => Effect.promise(() => cluster.close())
    )
  )
