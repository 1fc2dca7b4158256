/**
 * Simulated backends, arbitraries and the fault explorer.
 *
 * @module volguard/testkit
 */
export * from "./kubernetes/index.js"
export * from "./explorer/index.js"
export * from "./journal/index.js"
export * from "./devices/index.js"
export * from "./csi/index.js"
export * from "./store/index.js"
export * from "./arbitraries/index.js"
