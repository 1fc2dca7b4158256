export { StoreAdmin } from "./port.js"
