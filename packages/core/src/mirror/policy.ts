import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { OWNER_KEY, RECORD_KEY, SOURCE_KEY } from "../ownership/marker.js"
import { parseSelector } from "../selectors/parse.js"
import type { LabelSelector, Selector } from "../selectors/selector.js"
import { isQualifiedName } from "../selectors/syntax.js"
import { checkFields } from "../requests/fields.js"
import type { ClassTransform } from "./draft.js"

/** Which classes are mirrored, and what may be done to the guest. */
export interface MirrorPolicy {
  /** The marker's value, which names this mirror. */
  readonly owner: string
  /** The marker's key: `volguard/owner` by default. */
  readonly markerKey?: string
  /** Picks host classes by their labels. All by default. */
  readonly selector?: LabelSelector
  /** Run in order on a deep copy of each class, before it is marked. */
  readonly transforms?: readonly ClassTransform[]
  /** Take over unmarked twins, and our copies from another host. `"unmarked"` allows only the first. */
  readonly allowAdopt?: boolean | "unmarked"
  /** Delete and create a class of ours whose immutable fields have changed. */
  readonly allowReplace?: boolean
  /** Carry the default-class annotations over. */
  readonly allowDefault?: boolean
  /** If more classes than this are due for deletion or replacement, none is. Ten by default. */
  readonly maxDeletes?: number
}

/** Takes over from vcluster's StorageClass syncer: its marker, and adoption of the twins that it left unmarked. */
export const vclusterPreset = {
  markerKey: "vcluster.loft.sh/controlled-by",
  owner: "host-storageclass",
  allowAdopt: "unmarked"
} as const satisfies MirrorPolicy

/** A policy that has been checked, with its defaults filled in. */
export interface MirrorRules extends Required<Omit<MirrorPolicy, "selector">> {
  readonly selector: Selector
}

const OWNER = /^[^\p{C}\s](?:[^\p{C}]{0,251}[^\p{C}\s])?$/u

const invalidOption = (name: string, value: unknown, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidMirrorOption", `The mirror's ${name} cannot be ${quoted(String(value))}.`, remedy)

export function checkedNumber(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value
  throw invalidOption(name, value, `Give a whole number from ${least} to ${most}.`)
}

/** The text "false" must not pass for a permission. */
function checkedFlag(name: string, value: unknown = false): boolean {
  if (typeof value === "boolean") return value
  throw invalidOption(name, value, "Give true or false.")
}

const POLICY_FIELDS = "owner markerKey selector transforms allowAdopt allowReplace allowDefault maxDeletes".split(" ")

/** Refuses a field that is neither the policy's nor among `others`: a misspelt selector would select every class. */
export const checkMirrorFields = (request: unknown, others: readonly string[]): void =>
  checkFields(request, [...POLICY_FIELDS, ...others])

export function parseMirrorPolicy(policy: MirrorPolicy): MirrorRules {
  const { owner, markerKey = OWNER_KEY, transforms = [], allowAdopt } = policy
  if (typeof owner !== "string" || !OWNER.test(owner)) {
    throw invalidOption("owner", owner, "Name the mirror with 1 to 253 printable characters, such as team-a.")
  }
  if (typeof markerKey !== "string" || !isQualifiedName(markerKey) || [SOURCE_KEY, RECORD_KEY].includes(markerKey)) {
    throw invalidOption("marker key", markerKey, "Give an annotation key of your own, such as example.com/owner.")
  }
  const given: unknown = transforms
  if (!Array.isArray(given) || given.some((transform) => typeof transform !== "function")) {
    throw invalidOption("transforms", typeof given, "Give a list of functions.")
  }
  return {
    owner,
    markerKey,
    selector: parseSelector(policy.selector === undefined ? "" : policy.selector),
    transforms: [...transforms],
    allowAdopt: allowAdopt === "unmarked" ? allowAdopt : checkedFlag("allowAdopt", allowAdopt),
    allowReplace: checkedFlag("allowReplace", policy.allowReplace),
    allowDefault: checkedFlag("allowDefault", policy.allowDefault),
    maxDeletes: checkedNumber("maxDeletes", policy.maxDeletes ?? 10, 0, 999_999_999)
  }
}
