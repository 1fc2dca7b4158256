export { checking } from "./checking.js"
