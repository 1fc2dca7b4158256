export { parseName, sameName, type NameKind } from "./name.js"
