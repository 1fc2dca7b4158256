import type { Cached, KubeObject, Live, Manifest, ObjectRef, Preconditions } from "../cluster/object.js"
import { act, done, refuse, wait, type Decision, type Json, type Verdict } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { isTerminating, unchanged } from "../workloads/objects.js"
import { isFields, type Fields } from "../json/fields.js"
import { changesOf, covers, fieldAt, mergePatchOf, shapeOf, without, type Change } from "./fields.js"
import {
  fieldRecordOf,
  manifestOf,
  markedFields,
  markKeysOf,
  OWNER_KEY,
  rivalOf,
  SOURCE_KEY,
  standingGiven,
  type FieldRecord,
  type OwnerMarker,
  type Standing
} from "./marker.js"

/** What one object, of any kind, should be. */
export interface OwnedRequest {
  readonly ref: ObjectRef
  readonly marker: OwnerMarker
  /** The object, with no need of a marker. Say `absent` only on a live read; after a failed one say `unknown`. */
  readonly wanted: Manifest | "absent" | "unknown"
  /** Dotted paths that the server will not let change, such as `spec.selector`. */
  readonly immutableFields?: readonly string[]
  /** Take over an unmarked object, or ours from another source. `"unmarked"` allows only the first. */
  readonly allowAdopt?: boolean | "unmarked"
  /** Delete and create an object of ours whose immutable fields must change. */
  readonly allowReplace?: boolean
  /** Show old and new values when describing an adoption. Leave it off for a kind that may hold secrets. */
  readonly showValues?: boolean
}

/** One write. A `Delete` that has a `replacement` is to be followed by its creation. */
export type OwnedStep =
  | { readonly _tag: "Create"; readonly ref: ObjectRef; readonly manifest: Manifest }
  | {
      readonly _tag: "Update" | "Adopt"
      readonly ref: ObjectRef
      readonly mergePatch: { readonly [field: string]: Json }
      readonly onlyIf: Required<Preconditions>
    }
  | {
      readonly _tag: "Delete"
      readonly ref: ObjectRef
      readonly onlyIf: Required<Preconditions>
      readonly replacement?: Manifest
    }

const MAX_LISTED = 10

const subjectOf = ({ kind, namespace, name }: ObjectRef): string =>
  `${kind.kind} ${quoted(namespace === undefined ? name : `${namespace}/${name}`)}`

/** The first few of `items`, for a message. */
export const listed = (items: readonly string[]): string =>
  items.slice(0, MAX_LISTED).join(", ") + (items.length > MAX_LISTED ? ` and ${items.length - MAX_LISTED} more` : "")

const fieldName = ({ path }: Change): string =>
  path.map((part, index) => (/^\w{1,64}$/.test(part) ? `${index > 0 ? "." : ""}${part}` : `[${quoted(part)}]`)).join("")

const valueShown = (value: unknown): string =>
  value === undefined ? "unset" : typeof value === "string" ? quoted(value) : JSON.stringify(value).slice(0, 300)

const withValues = (change: Change): string =>
  `${fieldName(change)} (${valueShown(change.from)} to ${valueShown(change.to)})`

const overlaps = (a: readonly string[], b: readonly string[]): boolean =>
  a.every((part, index) => index >= b.length || part === b[index])

const inSync = (ref: ObjectRef): Verdict => done("InSync", `${subjectOf(ref)} is as wanted.`)

const terminating = (ref: ObjectRef): Verdict =>
  wait("Terminating", `${subjectOf(ref)} is being deleted, and its finalizers have yet to let it go.`)

const otherSource = ({ ref, marker }: OwnedRequest, stored: KubeObject): Verdict =>
  refuse(
    "OtherSource",
    `${subjectOf(ref)} was copied from ${quoted(stored.metadata.annotations?.[SOURCE_KEY] ?? "")}, ` +
      `and this request copies from ${quoted(marker.source ?? "")}.`,
    "Check that the source is the right one. If it has moved for good, allow adoption (--adopt)."
  )

const newerFormat = (ref: ObjectRef): Verdict =>
  refuse("NewerFieldRecord", `${subjectOf(ref)} was written by a newer volguard.`, "Upgrade volguard.")

function decideUnwanted(request: OwnedRequest, stored: KubeObject, standing: Standing): Decision<OwnedStep> {
  const { ref } = request
  // Adoption takes over twins, and never turns into a delete: with a wrong source, every object looks unwanted.
  if (standing === "otherSource" && request.allowAdopt !== true) return otherSource(request, stored)
  if (standing !== "ours") return done("NotOurs", `${subjectOf(ref)} is kept, since it is not proven ours.`)
  if (isTerminating(stored)) return terminating(ref)
  return act({ _tag: "Delete", ref, onlyIf: unchanged(stored) }, `Delete ${subjectOf(ref)}`)
}

/** With no record of what we wrote, nothing shows that an extra key is the server's, so it counts as a difference. */
function immutableChanges(
  request: OwnedRequest,
  fields: Fields,
  stored: KubeObject,
  changes: Change[],
  record: FieldRecord
): Change[] {
  return (request.immutableFields ?? []).flatMap((dotted) => {
    const path = dotted.split(".")
    const [wanted, held] = [fieldAt(fields, path), fieldAt(stored, path)]
    return record.wrote === undefined && isFields(wanted)
      ? changesOf(wanted, held, shapeOf(held), path)
      : changes.filter((change) => overlaps(change.path, path))
  })
}

/** The labels and annotations that others gave the old object go on to the new one. */
export function withAdditions(manifest: Manifest, stored: KubeObject): Manifest {
  const record = fieldRecordOf(stored)
  const merged = (map: "labels" | "annotations"): Record<string, string> => ({
    ...without(stored.metadata[map], Object.keys(fieldAt(record.wrote, ["metadata", map]) ?? {})),
    ...manifest.metadata[map]
  })
  return {
    ...manifest,
    metadata: { ...manifest.metadata, labels: merged("labels"), annotations: merged("annotations") }
  }
}

function decideWanted(
  request: OwnedRequest,
  wanted: Manifest,
  stored: KubeObject,
  standing: Standing,
  record: FieldRecord
): Decision<OwnedStep> {
  const { ref, marker, allowAdopt } = request
  const subject = subjectOf(ref)
  if (standing === "otherOwner") {
    const message = `${subject} belongs to ${quoted(rivalOf(stored, marker, record) ?? "")}.`
    return refuse("OtherOwner", message, "Leave it out of the selection, or have its owner delete it.")
  }
  if (standing === "otherSource" && allowAdopt !== true) return otherSource(request, stored)

  const fields = markedFields(wanted, marker)
  // The fields include their own record, so this also shows that none which we wrote before is left over.
  if (covers(stored, fields) && !isTerminating(stored)) return inSync(ref)
  const changes = changesOf(fields, stored, record.wrote)
  const marks = markKeysOf(marker)
  const visible = changes.filter(({ path }) => path[1] !== "annotations" || !marks.includes(path[2] ?? ""))
  if (standing === "unmarked" && !allowAdopt) {
    return refuse(
      "Unmarked",
      `${subject} exists already, without the annotation ${marker.key ?? OWNER_KEY}.`,
      "Delete it, or allow adoption (--adopt) to take it over.",
      { details: { fields: visible.map(fieldName) } }
    )
  }
  if (isTerminating(stored)) return terminating(ref)

  const onlyIf = unchanged(stored)
  const frozen = immutableChanges(request, fields, stored, changes, record).map(fieldName)
  if (frozen.length > 0 && standing === "ours" && request.allowReplace) {
    const replacement = withAdditions(manifestOf(ref, fields), stored)
    return act({ _tag: "Delete", ref, onlyIf, replacement }, `Delete ${subject}, to change ${listed(frozen)}`)
  }
  // Not adopted either: once marked, it would be replaced by the next pass.
  if (frozen.length > 0) {
    return refuse(
      "NeedsReplacement",
      `${subject} differs in fields that cannot change: ${listed(frozen)}.`,
      standing === "ours"
        ? "Allow replacement (--replace)."
        : "Delete it yourself: only what was already ours is replaced.",
      { details: { fields: frozen } }
    )
  }

  const adopting = standing !== "ours"
  const shown = visible.map(adopting && request.showValues ? withValues : fieldName)
  const _tag = adopting ? "Adopt" : "Update"
  const description = `${_tag} ${subject}${shown.length > 0 ? `, changing ${listed(shown)}` : ""}`
  return act({ _tag, ref, mergePatch: mergePatchOf(changes), onlyIf }, description)
}

/** The verdict on a create's reply if it holds all that was sent, which is far cheaper to see than to decide again. */
export const judgeCreated = (step: OwnedStep, reply: KubeObject | undefined): Verdict | undefined =>
  step._tag === "Create" && covers(reply, step.manifest) ? inSync(step.ref) : undefined

function decide(request: OwnedRequest, stored: KubeObject | undefined): Decision<OwnedStep> {
  const { ref, marker, wanted } = request
  if (wanted === "unknown") return wait("SourceUnknown", `It is not known whether ${subjectOf(ref)} is still wanted.`)
  if (stored === undefined) {
    if (wanted === "absent") return done("Absent", `${subjectOf(ref)} does not exist.`)
    const manifest = manifestOf(ref, markedFields(wanted, marker))
    return act({ _tag: "Create", ref, manifest }, `Create ${subjectOf(ref)}`)
  }
  const record = fieldRecordOf(stored)
  const standing = standingGiven(stored, marker, record)
  const mayWrite = wanted === "absent" ? standing === "ours" : standing !== "otherOwner"
  if (record.isNewer && mayWrite) return newerFormat(ref)
  return wanted === "absent"
    ? decideUnwanted(request, stored, standing)
    : decideWanted(request, wanted, stored, standing, record)
}

/**
 * Picks the next write that brings an object to what is wanted, sparing whatever is not ours.
 *
 * Only the fields that we wrote are compared, so the server's defaults and others' additions are not drift.
 * Every step pins the version as well as the UID, because removing the marker leaves the UID as it was.
 */
export const decideOwned = (request: OwnedRequest, live: Live<KubeObject> | undefined): Decision<OwnedStep> =>
  decide(request, live)

/** Answers from a cache when no write is due. If it gives `undefined`, read the object live for {@link decideOwned}. */
export function judgeOwned(request: OwnedRequest, cached: Cached<KubeObject> | undefined): Verdict | undefined {
  const decision = decide(request, cached)
  return decision._tag === "Act" ? undefined : decision
}
