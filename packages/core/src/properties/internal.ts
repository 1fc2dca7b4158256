export { diffProperties, isMarkerKey, MARKER_NAMESPACE, withoutMarkers } from "./properties.js"
