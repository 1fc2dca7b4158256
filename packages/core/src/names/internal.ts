export { DEFAULT_GROUP, foldName, sameNames } from "./name.js"
