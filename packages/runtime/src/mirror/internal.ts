export { judgeClusters } from "./clusters.js"
export { cleanupMirror, listMirrorLeftovers } from "./leftovers.js"
