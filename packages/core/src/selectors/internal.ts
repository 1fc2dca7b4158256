export { isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from "./syntax.js"
