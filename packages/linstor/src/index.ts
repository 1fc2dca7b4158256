/**
 * The store port on a LINSTOR controller.
 *
 * @module volguard/linstor
 */
export { connectLinstor, linstorLayer, type LinstorStore } from "./client/connect.js"
export type { LinstorServerInfo } from "./client/dialect.js"
export type { LinstorOptions, LinstorTlsOptions } from "./client/options.js"
