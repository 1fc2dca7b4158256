import type { KubeObject, Manifest } from "../cluster/object.js"
import { refuse, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isFields } from "../json/fields.js"
import { fieldOf, without } from "../ownership/fields.js"
import { fieldRecordOf, markKeysOf } from "../ownership/marker.js"
import { matchesSelector } from "../selectors/selector.js"
import type { MirrorRules } from "./policy.js"

/** A deep copy of a host's class, on its way to a guest. */
export interface ClassDraft {
  metadata: { readonly name: string; labels: Record<string, string>; annotations: Record<string, string> }
  provisioner: string
  parameters: Record<string, string>
  reclaimPolicy?: string
  volumeBindingMode?: string
  allowVolumeExpansion?: boolean
  mountOptions?: string[]
  allowedTopologies?: { matchLabelExpressions?: { key: string; values: string[] }[] }[]
  [field: string]: unknown
}

/**
 * Edits the draft in place, or returns another. It should give the same result for the same class.
 * If it throws, nothing is saved for that class.
 */
export type ClassTransform = (draft: ClassDraft) => ClassDraft | void | Promise<ClassDraft | void>

const DEFAULT_CLASS_KEYS = [
  "storageclass.kubernetes.io/is-default-class",
  "storageclass.beta.kubernetes.io/is-default-class"
]
/** A copy of this would make `kubectl apply` in the guest remove fields on the host's word. */
const LAST_APPLIED_KEY = "kubectl.kubernetes.io/last-applied-configuration"
const MAX_DRAFT_LENGTH = 1024 * 1024
const MAX_DRAFT_DEPTH = 32

export const isDefaultClass = ({ metadata }: Manifest): boolean =>
  DEFAULT_CLASS_KEYS.some((key) => metadata.annotations?.[key] === "true")

export const isSelected = (rules: MirrorRules, hostClass: KubeObject | undefined): hostClass is KubeObject =>
  hostClass !== undefined && matchesSelector(rules.selector, hostClass.metadata.labels)

/** What is carried over from a host's class. It shares nested values with it, so no transform may see it. */
export function carriedOver(rules: MirrorRules, hostClass: KubeObject): Manifest {
  const { name, labels, annotations } = hostClass.metadata
  const dropped = [
    ...markKeysOf({ owner: rules.owner, key: rules.markerKey }),
    // The host may itself be a guest, and that mirror's marker would make our copy look like its own.
    fieldRecordOf(hostClass).markerKey,
    LAST_APPLIED_KEY,
    ...(rules.allowDefault ? [] : DEFAULT_CLASS_KEYS)
  ]
  const metadata = { name, labels: labels ?? {}, annotations: without(annotations, dropped) }
  return Object.assign(without(hostClass, ["apiVersion", "kind"]), { metadata, parameters: hostClass.parameters ?? {} })
}

/** The same as a deep copy. */
export const draftOf = (rules: MirrorRules, hostClass: KubeObject): ClassDraft =>
  JSON.parse(JSON.stringify(carriedOver(rules, hostClass))) as ClassDraft

const isTextMap = (value: unknown): boolean =>
  value === undefined || (isFields(value) && Object.values(value).every((entry) => typeof entry === "string"))

const isTooDeep = (value: unknown, depth: number): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((v) => isTooDeep(v, depth - 1)))

/**
 * Takes a transform's result into a copy that the transform cannot reach.
 *
 * @throws Error if it is not a class of that name.
 */
export function checkedDraft(name: string, result: unknown): ClassDraft {
  if (!isFields(result)) throw new Error("it returned something other than a class")
  const text = JSON.stringify(result)
  if (text.length > MAX_DRAFT_LENGTH) throw new Error("its result is larger than 1 MiB")
  const draft = JSON.parse(text) as ClassDraft
  if (isTooDeep(draft, MAX_DRAFT_DEPTH)) throw new Error(`its result nests deeper than ${MAX_DRAFT_DEPTH}`)
  if (fieldOf(draft.metadata, "name") !== name) throw new Error("it changed the name")
  const [extra] = Object.keys(without(draft.metadata, ["name", "labels", "annotations"]))
  if (extra !== undefined) throw new Error(`it set the metadata field ${quoted(extra)}, which is not mirrored`)
  const { labels, annotations } = draft.metadata
  if (![labels, annotations, draft.parameters].every((map) => isTextMap(map ?? undefined))) {
    throw new Error("it gave a label, an annotation or a parameter a value that is not text")
  }
  const metadata = { name, labels: { ...labels }, annotations: { ...annotations } }
  return { ...draft, parameters: { ...draft.parameters }, metadata }
}

export const transformFailed = (name: string, cause: string): Refuse =>
  refuse(
    "TransformFailed",
    `A transform failed on StorageClass ${quoted(name)}: ${quoted(cause)}.`,
    "Correct the transform. Nothing was saved for this class.",
    { canClear: true }
  )
