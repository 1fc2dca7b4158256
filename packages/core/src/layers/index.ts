export { parseLayerStack, resolveLayers, sameLayers, type LayerKind, type LayerStack } from "./stack.js"
