/**
 * The ports, the loop and the operations, as Effects.
 *
 * @module volguard/runtime
 */
export * from "./loop/index.js"
export * from "./ports/index.js"
export * from "./cluster/index.js"
export * from "./journal/index.js"
export * from "./devices/index.js"
export * from "./store/index.js"
export * from "./store-admin/index.js"
export * from "./copy/index.js"
export * from "./rebuild/index.js"
export * from "./claim-fill/index.js"
export * from "./controller/index.js"
export * from "./mirror/index.js"
export * from "./csi/index.js"
export * from "./expansion/index.js"
export * from "./leftovers/index.js"
