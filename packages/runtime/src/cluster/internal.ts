export { awaitChange, type Sighting } from "./await-change.js"
