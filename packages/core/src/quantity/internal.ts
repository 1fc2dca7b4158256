export { MAX_SIZE_BYTES } from "./quantity.js"
