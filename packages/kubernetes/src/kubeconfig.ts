/**
 * Reads kubeconfig files. It has an entry of its own because it loads `@kubernetes/client-node`.
 *
 * @module volguard/kubernetes/kubeconfig
 */
export { readKubeconfig, type KubeconfigOptions } from "./kubeconfig-file/read.js"
