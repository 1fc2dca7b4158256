export * from "./claims.js"
export {
  conditionOf,
  controllerOf,
  epochMsOf,
  isTerminating,
  parseNamespace,
  parseObjectName,
  unchanged
} from "./objects.js"
export { claimNamesOf, hasPodEnded } from "./pods.js"
export * from "./stateful-sets.js"
export { isNodeLocal, isReachableFrom, requirementsOf } from "./nodes.js"
