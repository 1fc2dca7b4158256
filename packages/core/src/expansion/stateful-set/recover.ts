// How an expansion is left in order, by whoever comes next: the same request, another, or a cleanup.
//
// A write that was sent may land at any later time, for as long as its preconditions hold. So the record of a delete
// or of a finalizer is dropped only once the object has moved past the version that the write was tied to.
import type { KubeObject } from "../../cluster/object.js"
import { decideUnlock } from "../../locking/workload-lock.js"
import { act, wait, type Act, type Wait } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import type { Leftover } from "../../outcome/leftover.js"
import { isTerminating, unchanged } from "../../workloads/objects.js"
import type { Pod } from "../../workloads/views.js"
import { managersPatch, manifestOf, RECREATED_MARK } from "./manifest.js"
import {
  setRecordKey,
  setSubject,
  type MetadataPatch,
  type SetAndRecord,
  type SetRecord,
  type SetStep,
  type StoredSetRecord
} from "./model.js"

/** Keeps an evicted pod's name taken, so that the set cannot start its successor. */
export const POD_HOLD = "volguard.io/expansion"

const FENCE_MARK = "volguard/abandoned-at"

/** A change to the object and nothing more, so that a write tied to its present version can no longer land. */
const fenceOf = ({ metadata }: KubeObject): MetadataPatch => ({
  annotations: { [FENCE_MARK]: metadata.resourceVersion }
})

export const recordProgress = (record: StoredSetRecord, change: Partial<SetRecord>, what: string): Act<SetStep> =>
  act(
    { _tag: "RecordProgress", record: { ...record.value, ...change }, version: record.version },
    `Record that ${what}`
  )

/** Whether the delete that the record announces could still land. */
export function isArmed({ record, set }: SetAndRecord): boolean {
  const saved = record?.value.saved?.set.metadata
  return (
    saved !== undefined && saved.uid === set?.metadata.uid && saved.resourceVersion === set.metadata.resourceVersion
  )
}

/** Whether someone else has made a set of this name since ours was deleted. */
export function isSupplanted({ record, set }: SetAndRecord): boolean {
  const saved = record?.value.saved
  return (
    saved !== undefined && set !== undefined && ![saved.set.metadata.uid, saved.restoredAs].includes(set.metadata.uid)
  )
}

export const stoppedPodOf = ({ record, pods }: SetAndRecord): Pod | undefined =>
  pods.find(({ metadata }) => metadata.uid === record?.value.stop?.uid)

export const isHeld = (pod: Pod): boolean => pod.metadata.finalizers?.includes(POD_HOLD) ?? false

/** Takes our finalizer off the pod that was being stopped, or makes sure that it never arrives. */
export function decideLetGo(observed: SetAndRecord): Act<SetStep> | undefined {
  const pod = stoppedPodOf(observed)
  const { stop, evictFirst } = observed.record?.value ?? {}
  if (pod === undefined) return undefined
  const target = { name: pod.metadata.name, onlyIf: unchanged(pod) }
  if (isHeld(pod)) {
    const finalizers = pod.metadata.finalizers?.filter((name) => name !== POD_HOLD)
    return act({ _tag: "ReleasePod", ...target, metadata: { finalizers } }, `Let go of pod ${quoted(target.name)}`)
  }
  return evictFirst && pod.metadata.resourceVersion === stop?.resourceVersion
    ? act({ _tag: "FencePod", ...target, metadata: fenceOf(pod) }, `Call off the hold on pod ${quoted(target.name)}`)
    : undefined
}

/** Brings back a set that an expansion deleted. `undefined` once there is nothing more of that to do. */
export function decidePutBack({ name, record, set }: SetAndRecord): Act<SetStep> | Wait | undefined {
  const saved = record?.value.saved
  if (record === undefined || saved === undefined) return undefined
  const subject = setSubject(name)
  if (set === undefined) {
    // It was back already, so this deletion is someone else's.
    if (saved.restoredAs !== undefined) return undefined
    const how = saved.template === undefined ? "as it was" : `with ${saved.size} in template ${quoted(saved.template)}`
    return act({ _tag: "CreateSet", manifest: manifestOf(saved) }, `Create ${subject} again, ${how}`)
  }
  const { uid, finalizers = [], annotations } = set.metadata
  if (uid === saved.set.metadata.uid) {
    // A deletion in the foreground is not ours, and is meant to last.
    if (!isTerminating(set) || finalizers.includes("foregroundDeletion")) return undefined
    const held = finalizers.map(quoted).join(" and ")
    return wait("SetDeleting", `${subject} is being deleted, to be created again, and awaits the finalizer ${held}.`)
  }
  if (annotations?.[RECREATED_MARK] === undefined) return undefined
  // Once the mark is gone, only this tells our set from someone else's.
  if (saved.restoredAs !== uid)
    return recordProgress(record, { saved: { ...saved, restoredAs: uid } }, `${subject} is back`)
  return act(
    { _tag: "RestoreFieldManagers", metadata: managersPatch(saved, set), onlyIf: unchanged(set) },
    `Give the fields of ${subject} back to their managers`
  )
}

/** The next move towards a set that exists, with no hold, record or lock. `undefined` once that is so. */
export function decideWindDown(observed: SetAndRecord): Act<SetStep> | Wait | undefined {
  const { name, record, set, lock } = observed
  const unfinished = decidePutBack(observed) ?? decideLetGo(observed)
  if (unfinished) return unfinished
  if (set && isArmed(observed)) {
    const description = `Call off the delete of ${setSubject(name)}`
    return act({ _tag: "FenceSet", metadata: fenceOf(set), onlyIf: unchanged(set) }, description)
  }
  return record
    ? act(
        { _tag: "EndExpansion", version: record.version },
        `Remove the record of the expansion of ${setSubject(name)}`
      )
    : decideUnlock(lock)
}

/** Whether the set is gone, or going, and only the saved manifest brings it back. */
export const isAway = (observed: SetAndRecord): boolean =>
  (observed.set === undefined || isTerminating(observed.set)) && decidePutBack(observed) !== undefined

/** What a user must hear when a call ends while {@link isAway} may hold. */
export const awayWarning = (name: string): string =>
  `${setSubject(name)} may be deleted. Its manifest is saved, and a repeat or a cleanup of ` +
  `${quoted(setRecordKey(name))} puts it back.`

export function setExpansionLeftover({ name, since, saved, stop }: SetRecord): Leftover {
  const deleted = saved ? " The set may be deleted: its manifest is saved." : ""
  const stopped = stop ? ` Pod ${quoted(stop.name)} may be stopped.` : ""
  return {
    name: setRecordKey(name),
    operation: "expand",
    message: `The expansion of ${setSubject(name)} has not ended.${deleted}${stopped}`,
    remedy: "Repeat the expansion, or clean it up. Either puts a deleted set back first.",
    since
  }
}
