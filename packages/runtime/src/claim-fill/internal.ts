export { cleanupClaimFill, listClaimFillLeftovers } from "./claim-fill.js"
