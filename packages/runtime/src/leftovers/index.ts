export { cleanup, listLeftovers, type CleanupRequest, type LeftoversRequest } from "./leftovers.js"
