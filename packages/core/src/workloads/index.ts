export { isPodReady } from "./pods.js"
export type * from "./views.js"
export type { ClusterWrite, MergePatch } from "./writes.js"
