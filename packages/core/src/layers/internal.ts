export { judgeLayerChange, LAYER_KINDS } from "./stack.js"
