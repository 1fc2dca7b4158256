export { parseSelector } from "./parse.js"
export {
  formatSelector,
  matchesSelector,
  type LabelRequirement,
  type LabelSelector,
  type LabelSelectorObject,
  type Selector
} from "./selector.js"
