export type { ClusterActor } from "./actors/actor.js"
export type { ClusterActors } from "./actors/cast.js"
export type { PodFate } from "./actors/kubelet.js"
export type { ClusterAdmin } from "./admin.js"
export type { ObjectChange } from "./api/tables.js"
export type { ClusterRequest } from "./cluster.js"
export { manifests } from "./manifests.js"
export {
  CONTENT_ANNOTATION,
  type SimulatedClaim,
  type SimulatedCondition,
  type SimulatedNodeSelector,
  type SimulatedPod,
  type SimulatedSet,
  type SimulatedPersistentVolume
} from "./shapes.js"
export { simulateKubernetes, type KubernetesOptions, type SimulatedKubernetes } from "./simulate.js"
export { clusterCachePort, clusterPort, type ClusterCache } from "./port-plans.js"
export { kubernetesApiPort, type ApiReply, type KubernetesApi } from "./http/api-port.js"
export { serveKubernetes, type KubernetesServer } from "./http/serve.js"
export type { ApiRequest } from "./http/writes.js"
