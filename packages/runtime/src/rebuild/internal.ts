export { cleanupRebuild, listRebuildLeftovers } from "./leftovers.js"
