export { decideOwned, judgeOwned, type OwnedRequest, type OwnedStep } from "./decide.js"
export { standingOf, type OwnerMarker, type Standing } from "./marker.js"
