export { readerOf, readers, type Reader } from "./readers.js"
