import { foldName, sameNames } from "../names/name.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"

/** A kind of layer, as LINSTOR names it. */
export type LayerKind = "DRBD" | "NVME" | "WRITECACHE" | "CACHE" | "BCACHE" | "LUKS" | "STORAGE"

/** A volume's layers from the top down, ending in `STORAGE`. */
export type LayerStack = readonly LayerKind[]

/** Every kind of layer. */
export const LAYER_KINDS: LayerStack = ["DRBD", "NVME", "WRITECACHE", "CACHE", "BCACHE", "LUKS", "STORAGE"]

const MAY_SIT_ON: Readonly<Record<LayerKind, LayerStack>> = {
  DRBD: ["NVME", "WRITECACHE", "CACHE", "BCACHE", "LUKS", "STORAGE"],
  NVME: ["LUKS", "WRITECACHE", "CACHE", "BCACHE", "STORAGE"],
  WRITECACHE: ["NVME", "LUKS", "CACHE", "BCACHE", "STORAGE"],
  CACHE: ["NVME", "LUKS", "WRITECACHE", "BCACHE", "STORAGE"],
  BCACHE: ["NVME", "LUKS", "WRITECACHE", "STORAGE"],
  LUKS: ["STORAGE"],
  STORAGE: []
}

const invalidStack = (problem: string): InvalidInputError =>
  new InvalidInputError(
    "InvalidLayerStack",
    `The layer stack ${problem}.`,
    "List each layer once, from the top down, such as DRBD,LUKS,STORAGE."
  )

function parseKind(name: unknown): LayerKind {
  const kind = LAYER_KINDS.find((known) => typeof name === "string" && known === foldName(name))
  if (kind !== undefined) return kind
  const remedy = `Choose from ${LAYER_KINDS.join(", ")}.`
  throw new InvalidInputError("InvalidLayerKind", `There is no layer ${quoted(String(name))}.`, remedy)
}

/**
 * Checks the kinds and order of layers, in any case. `STORAGE` is added at the bottom if it is left out.
 *
 * @throws {@link InvalidInputError} for an unknown kind, a repeat, or an order that cannot work.
 */
export function parseLayerStack(names: readonly string[]): LayerStack {
  if (!Array.isArray(names) || names.length === 0) throw invalidStack("is not a list of at least one layer")
  if (names.length > LAYER_KINDS.length) throw invalidStack(`has more than ${LAYER_KINDS.length} layers`)
  const kinds = names.map(parseKind)
  const stack: LayerStack = kinds.includes("STORAGE") ? kinds : [...kinds, "STORAGE"]
  stack.forEach((kind, index) => {
    const below = stack[index + 1]
    if (stack.indexOf(kind) !== index) throw invalidStack(`holds ${kind} twice`)
    if (below !== undefined && below !== kind && !MAY_SIT_ON[kind].includes(below)) {
      throw invalidStack(`puts ${kind} on top of ${below}, which cannot work`)
    }
  })
  return stack
}

/** The stack in effect: an object's own, else its group's, else `DRBD,STORAGE`. */
export const resolveLayers = (own: LayerStack | undefined, ofGroup?: LayerStack): LayerStack =>
  [own, ofGroup].find((stack) => stack !== undefined && stack.length > 0) ?? ["DRBD", "STORAGE"]

/** Whether two stacks hold the same layers, in any order and case. */
export const sameLayers = (a: readonly string[], b: readonly string[]): boolean => sameNames(a, b)

/** Refuses to put bytes written under the stack `source` beneath the stack `target`. `subject` names their holder. */
export function judgeLayerChange(subject: string, source: LayerStack, target: LayerStack): Refuse | undefined {
  if (sameLayers(source, target)) return undefined
  const added = target.filter((kind) => !source.includes(kind))
  const dropped = source.filter((kind) => !target.includes(kind))
  const harms = [
    ...(added.length > 0 ? [`adding ${added.join(" and ")} would format over its bytes`] : []),
    ...(dropped.length > 0 ? [`dropping ${dropped.join(" and ")} would leave its bytes unreadable`] : [])
  ]
  return refuse(
    "LayerMismatch",
    `The layers of ${subject} are ${source.join(",")}, not ${target.join(",")}: ${harms.join(", and ")}.`,
    `Use the layers ${source.join(",")}. To change layers, create a new volume and copy the files into it.`,
    { details: { added, dropped } }
  )
}
