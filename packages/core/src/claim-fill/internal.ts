export { claimFillCleaned, claimFillLeftover, decideClaimFillCleanup, FILL_ID_PREFIX } from "./decide.js"
export { FILL_KEY, markerOf as fillMarkerOf } from "./marker.js"
export { fillClassName } from "./observation.js"
