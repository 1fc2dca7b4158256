/**
 * The CSI driver port over gRPC.
 *
 * @module volguard/csi
 */
export { connectCsi, csiLayer, type CsiConnection } from "./connect.js"
export type { CsiOptions } from "./options.js"
