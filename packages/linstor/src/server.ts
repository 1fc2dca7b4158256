/**
 * LINSTOR's REST API over a one-node store, for linstor-csi and LINSTOR's other clients.
 *
 * @module volguard/linstor/server
 */
export type { LinstorAccessOptions } from "./server/access.js"
export { linstorHandler, type LinstorHandler, type LinstorHandlerOptions } from "./server/handler.js"
export { serveLinstor, type LinstorServer, type LinstorServerOptions, type LinstorServerTls } from "./server/listen.js"
