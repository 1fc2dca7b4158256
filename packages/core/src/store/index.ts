export type * from "./model.js"
export type * from "./requests.js"
export type {
  DefinitionChange,
  DefinitionRef,
  Fill,
  ImageImport,
  NewDefinition,
  NewGroup,
  Placement,
  SnapshotRef,
  StoreStep
} from "./writes.js"
export { volumeStatus, type VolumeStatus } from "./status.js"
