/**
 * The embedded store: a SQLite catalog over the block devices port.
 *
 * @module volguard/local
 */
export {
  localStoreLayer,
  openLocalStore,
  type LocalStore,
  type LocalStoreLayerOptions,
  type LocalStoreOptions
} from "./open.js"
export { attachVolume, detachVolume } from "./attachment.js"
