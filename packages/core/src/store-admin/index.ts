export type { KeyValues, PassphraseState, StoreNode, StorePool } from "./model.js"
