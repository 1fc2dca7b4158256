import { asLive, type KubeObject, type Live } from "../cluster/object.js"
import { lockAfter } from "../locking/workload-lock.js"
import { isTerminating } from "../workloads/objects.js"
import type { PersistentVolumeClaim, Pod } from "../workloads/views.js"
import type { ClusterWrite } from "../workloads/writes.js"
import { condemnedClaims, type RebuildObservation } from "./observation.js"
import { hasBackup, hasRebuildEnded } from "./record.js"
import type { RebuildStep } from "./steps.js"

/** Far enough off that a plan never goes on to force anything. */
const deleted = <T extends KubeObject>(object: Live<T>): Live<T> => ({
  ...object,
  metadata: { ...object.metadata, deletionTimestamp: "9999-01-01T00:00:00Z" }
})

function created<T extends KubeObject>(write: ClusterWrite): Live<T> | undefined {
  if (write.verb !== "create") return undefined
  const { metadata } = write.manifest
  return asLive({ ...write.manifest, metadata: { ...metadata, uid: metadata.name, resourceVersion: "" } } as T)
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value)

function merged(target: unknown, patch: unknown): unknown {
  if (!isMap(patch)) return patch ?? undefined
  const base = isMap(target) ? target : {}
  return { ...base, ...Object.fromEntries(Object.keys(patch).map((key) => [key, merged(base[key], patch[key])])) }
}

/** What a plan expects to read after `step`, or `undefined` where that is up to a controller. */
export function predictRebuild(observed: RebuildObservation, step: RebuildStep): RebuildObservation | undefined {
  if ("record" in step) return { ...observed, stored: { record: step.record, version: "" } }
  // A round that only had to deal with the lock has not read enough to see past it.
  if (!("write" in step)) return observed.checks && { ...observed, lock: lockAfter(step) }
  const { write } = step
  const { claims, pod, workload } = observed
  switch (step._tag) {
    case "CreateTemporaryClaim":
      return { ...observed, claims: claims.concat(created<PersistentVolumeClaim>(write) ?? []) }
    case "CreateHelperPod":
      return { ...observed, helperPod: created<Pod>(write) }
    case "PlaceReplica":
      return write.verb === "patch"
        ? { ...observed, workload: merged(workload, write.patch) as typeof workload }
        : undefined
    case "DeleteClaim": {
      const uid = write.verb === "delete" ? write.onlyIf.uid : undefined
      return { ...observed, claims: claims.map((claim) => (claim.metadata.uid === uid ? deleted(claim) : claim)) }
    }
    case "DeletePod":
      return { ...observed, pod: pod && deleted(pod) }
    default:
      return undefined
  }
}

/**
 * The observation to decide on after `step` has landed, where reading again could tell nothing that the next step's
 * own preconditions do not. That is no worse than a runner that pauses between its reads and its write, and it keeps
 * the first delete close behind the last check. `version` is that of the record, if the step wrote it.
 *
 * The only deletes that follow are of UIDs in the record, so the record is all that they rest on. After a step that
 * did not write it, the caller must read it again and find it unchanged.
 */
export function carryOver(
  observed: RebuildObservation,
  step: RebuildStep,
  version?: string
): RebuildObservation | undefined {
  const stored = "record" in step ? { record: step.record, version: version ?? "" } : observed.stored
  if (stored === undefined) return undefined
  const { record } = stored
  const { lock, pod } = observed
  switch (step._tag) {
    case "RecordIntent":
      return { ...observed, stored }
    case "RecordFinished":
      return { ...observed, stored, lock: lock && { ...lock, orphaned: true } }
    case "ReleaseLock":
      return hasRebuildEnded(record) ? { ...observed, lock: undefined } : undefined
    case "RecordCommit":
    case "DeleteClaim": {
      const claims = predictRebuild(observed, step)?.claims ?? []
      const oldPod = pod?.metadata.uid === record.pod.uid ? pod : undefined
      const deletesNext = oldPod && [...condemnedClaims(record, claims), oldPod].some((each) => !isTerminating(each))
      return deletesNext && !hasBackup(record) && !record.node ? { ...observed, stored, claims } : undefined
    }
    default:
      return undefined
  }
}

/**
 * The record and the lock, where `step` has just taken that lock and neither need be read again. Without a backup, all
 * that can come next is a compare-and-set of the record, which fails if the record has changed or the lock has lapsed.
 */
export function carryJournal(
  { stored }: RebuildObservation,
  step: RebuildStep
): Pick<RebuildObservation, "stored" | "lock"> | undefined {
  const commitsNext = step._tag === "TakeLock" && stored?.record.phase === "started" && !hasBackup(stored.record)
  return commitsNext ? { stored, lock: lockAfter(step) } : undefined
}
