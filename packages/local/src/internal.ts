export { deviceIdsOf } from "./definitions.js"
export type { LocalContext } from "./context.js"
export { localContextOf } from "./open.js"
