import { judgeLayerChange, type LayerStack } from "../layers/stack.js"
import type { Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Definition, StoreCapabilities } from "../store/model.js"
import { judgeKey, judgeLayerSupport } from "../store/readiness.js"
import { judgeUnfinished } from "../store/status.js"
import type { PassphraseState } from "./model.js"

/** What the stack guard needs to know of a store. */
export interface StackSupport {
  readonly capabilities: StoreCapabilities
  readonly passphrase: PassphraseState
}

/** A definition that a write would put under another stack. */
export interface Restacked {
  readonly definition: Definition
  /** Its stack in effect now. */
  readonly layers: LayerStack
}

/** The one guard of every write of a stack: the store has the layers and the key, and no bytes change their meaning. */
export function judgeStackWrite(
  layers: LayerStack,
  { capabilities, passphrase }: StackSupport,
  affected: readonly Restacked[] = []
): Refuse | undefined {
  for (const { definition, layers: before } of affected) {
    const change = judgeLayerChange(`volume ${quoted(definition.name)}`, before, layers)
    const refusal = change && (definition.data === "none" ? judgeUnfinished(definition) : change)
    if (refusal) return refusal
  }
  return (
    judgeLayerSupport(layers, capabilities) ??
    judgeKey(layers, { key: passphrase === "unlocked" ? "available" : "missing" })
  )
}
