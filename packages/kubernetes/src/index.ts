/**
 * The cluster port on a keep-alive transport.
 *
 * @module volguard/kubernetes
 */
export { configMapJournal } from "@volguard/runtime"
export { clusterLayer, connectCluster, type ClusterOptions, type ConnectedCluster } from "./connect.js"
export type { ExecPlugin, KubeConfigCluster, KubeConfigLike, KubeConfigUser } from "./credentials/kube-config.js"
