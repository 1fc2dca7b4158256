export { defineStoreOperation, performStoreStep, type StoreCall } from "./define.js"
export { cleanupStore, listStoreLeftovers } from "./leftovers.js"
export { listUnfinished } from "./reads.js"
