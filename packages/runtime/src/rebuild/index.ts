export { rebuildReplica } from "./rebuild.js"
