export * from "./requests.js"
export { clusterState, storeState } from "./states.js"
export {
  condition,
  csiCapabilities,
  csiVolumeState,
  json,
  labels,
  labelSelector,
  layerStack,
  leftover,
  objectName,
  outcome,
  properties,
  propertyEdits,
  size,
  sizeBytes,
  storageClass,
  storeName
} from "./values.js"
