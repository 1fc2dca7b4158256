export { decideClaimFill } from "./decide.js"
export type { ClaimFillStep } from "./marker.js"
export type { ClaimFillObservation } from "./observation.js"
export { parseClaimFill, type ClaimFill, type ClaimFillRequest, type ClaimShape } from "./request.js"
