import type { Live, Manifest, Preconditions } from "../../cluster/object.js"
import type { LockHolder, LockStep, WorkloadLock, WorkloadName } from "../../locking/workload-lock.js"
import type { Json, Refuse } from "../../outcome/decision.js"
import { InvalidInputError, quoted } from "../../outcome/invalid-input.js"
import { parseNamespace, parseObjectName } from "../../workloads/objects.js"
import type { PersistentVolumeClaim, StatefulSet } from "../../workloads/views.js"
import type { ClaimRequestStep, ClaimSurroundings } from "../claim/model.js"
import { checkFields, optional, parseFlag, parseText } from "../../requests/fields.js"
import { GROWTH_FIELDS, parseGrowth, type Goal, type Growth } from "../growth.js"

/** Asks for the claims of one claim template of a StatefulSet, and the template itself, to be at least `size`. */
export interface ExpandStatefulSetRequest extends Growth {
  readonly name: string
  readonly namespace: string
  /** The claim template's name. Needed only when the set has several. */
  readonly template?: string
  /** Grows the claims and leaves the template as it is. */
  readonly claimsOnly?: boolean
  /** The UID of the set's controlling owner, when that is the caller. It must then obey the outcome's `details`. */
  readonly ownerUid?: string
  /** The driver grows only detached volumes, which the API does not show. */
  readonly offline?: boolean
  /** With `offline`: stop one replica at a time. */
  readonly allowDowntime?: boolean
}

/** An {@link ExpandStatefulSetRequest} that has been checked. */
export interface SetGoal extends Goal, Omit<ExpandStatefulSetRequest, keyof Growth> {}

const SET_FIELDS = ["name", "namespace", "template", "claimsOnly", "ownerUid", "offline", "allowDowntime"]

export function parseSetGoal(request: ExpandStatefulSetRequest): SetGoal {
  checkFields(request, [...GROWTH_FIELDS, ...SET_FIELDS])
  const offline = parseFlag("offline", request.offline)
  const allowDowntime = parseFlag("allowDowntime", request.allowDowntime)
  if (allowDowntime && !offline) {
    throw new InvalidInputError(
      "DowntimeWithoutOffline",
      "Downtime is allowed, but the driver is not declared offline, and an online expansion stops no pod.",
      "Declare the driver offline (--offline), or do not allow downtime."
    )
  }
  return {
    ...parseGrowth(request),
    name: parseObjectName("a StatefulSet", request.name),
    namespace: parseNamespace(request.namespace),
    template: optional(request.template, (name) => parseObjectName("a claim template", name)),
    claimsOnly: parseFlag("claimsOnly", request.claimsOnly),
    ownerUid: optional(request.ownerUid, (uid) => parseText("owner's UID", uid)),
    offline,
    allowDowntime
  }
}

/** The version of the set that a delete is tied to, and how to bring it back. */
export interface SavedSet {
  readonly set: StatefulSet
  /** The size that the attempt was after. */
  readonly size: string
  /** The template that comes back with that size. Given only once its claims have all grown. */
  readonly template?: string
  /** The UID of the set that was created from this. */
  readonly restoredAs?: string
}

/** The replica that is being stopped. */
export interface StoppedPod extends Required<Preconditions> {
  readonly name: string
  readonly claim: string
}

/**
 * What the journal holds while a set is being expanded. It is no plan: every runner works from the live objects, so
 * runners of different sizes share one record and one lock.
 */
export interface SetRecord {
  readonly format: 1
  readonly name: string
  /** RFC 3339. */
  readonly since: string
  readonly lockToken?: string
  readonly saved?: SavedSet
  readonly stop?: StoppedPod
  /** A disruption budget blocked an eviction while the set was deleted, so pods are now evicted before the delete. */
  readonly evictFirst?: boolean
}

export interface StoredSetRecord {
  readonly value: SetRecord
  readonly version: string
}

/** What is needed to leave a set in order, whatever the request was. The record is read before the set. */
export interface SetAndRecord {
  readonly name: string
  readonly record: StoredSetRecord | undefined
  readonly set: Live<StatefulSet> | undefined
  readonly lock: WorkloadLock | undefined
  readonly pods: ClaimSurroundings["pods"]
}

export interface SetObserved extends SetAndRecord, ClaimSurroundings {
  /** Every claim of the namespace: one that was made by hand or kept from a scale-down may have no label. */
  readonly claims: readonly Live<PersistentVolumeClaim>[]
  /** What the API server has just said to a step of this runner's. */
  readonly setback?: Refuse | "EvictionBlocked"
}

/** Writes for the API server to vet, before a step commits the operation to them. */
export interface Rehearsal {
  readonly requests: readonly ClaimRequestStep[]
  readonly create?: Manifest
}

export type MetadataPatch = { readonly [field: string]: Json | undefined }

export type SetStep =
  | ClaimRequestStep
  | LockStep
  | {
      readonly _tag: "BeginExpansion" | "SaveManifest" | "RecordProgress"
      readonly record: SetRecord
      readonly version: string | undefined
      readonly rehearsal?: Rehearsal
    }
  | { readonly _tag: "EndExpansion"; readonly version: string }
  | { readonly _tag: "DeleteSet"; readonly onlyIf: Required<Preconditions> }
  | { readonly _tag: "CreateSet"; readonly manifest: Manifest }
  | {
      readonly _tag: "RestoreFieldManagers" | "FenceSet"
      readonly metadata: MetadataPatch
      readonly onlyIf: Required<Preconditions>
    }
  | {
      readonly _tag: "HoldPod" | "ReleasePod" | "FencePod"
      readonly name: string
      readonly metadata: MetadataPatch
      readonly onlyIf: Required<Preconditions>
    }
  | { readonly _tag: "EvictPod"; readonly name: string; readonly onlyIf: Preconditions }

export const SET_RECORD_PREFIX = "expand/sts/"

/** Also the id that `cleanup` takes. */
export const setRecordKey = (name: string): string => `${SET_RECORD_PREFIX}${name}`

export const setWorkload = (name: string): WorkloadName => ({ kind: "StatefulSet", name })

export const setHolder = (name: string, token: string): LockHolder => ({
  operation: "expand",
  id: setRecordKey(name),
  recordKey: setRecordKey(name),
  token
})

export const setSubject = (name: string): string => `StatefulSet ${quoted(name)}`
