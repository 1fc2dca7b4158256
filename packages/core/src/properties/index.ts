export {
  applyPropertyEdits,
  lookUpProperty,
  parsePropertyEdits,
  type Properties,
  type PropertyEdits
} from "./properties.js"
