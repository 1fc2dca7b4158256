export { formatSize, parseQuantity, parseSize, type Size } from "./quantity.js"
