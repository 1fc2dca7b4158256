export { homeOfLeftover } from "./leftovers.js"
