/**
 * Schemas for what volguard stores, and for the Kubernetes objects that it reads.
 *
 * @module volguard/core/schema
 */
export * from "./workloads/schema.js"
export * from "./devices/schema.js"
export * from "./rebuild/schema.js"
