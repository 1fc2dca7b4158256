export { cloneClaim, restoreClaim } from "./claim-fill.js"
