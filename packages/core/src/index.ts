/**
 * Values and pure decisions, for callers with their own I/O. It loads neither Effect nor Node.
 *
 * @module volguard/core
 */
export * from "./outcome/index.js"
export * from "./quantity/index.js"
export * from "./cluster/index.js"
export * from "./journal/index.js"
export * from "./workloads/index.js"
export * from "./locking/index.js"
export * from "./selectors/index.js"
export * from "./devices/index.js"
export * from "./names/index.js"
export * from "./layers/index.js"
export * from "./properties/index.js"
export * from "./store/index.js"
export * from "./store-admin/index.js"
export * from "./copy/index.js"
export * from "./rebuild/index.js"
export * from "./claim-fill/index.js"
export * from "./ownership/index.js"
export * from "./mirror/index.js"
export * from "./lease/index.js"
export * from "./csi/index.js"
export * from "./expansion/index.js"
