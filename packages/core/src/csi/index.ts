export type {
  CapacityRange,
  ControllerExpandCall,
  ControllerExpandReply,
  CsiAccess,
  CsiCall,
  CsiCapabilities,
  CsiVolumeState,
  NodeExpandCall,
  NodeExpandReply
} from "./model.js"
export { csiExpansionRules, type CsiExpansionRules } from "./rules.js"
export { classifyCsiError, type CsiErrorClass } from "./status.js"
