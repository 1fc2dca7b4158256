import { kinds, type Json } from "@volguard/core"
import { quoted, RECREATING_MANAGER, setRecordKey, type Rehearsal, type SetStep } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import { performLockStep } from "../locking/workload-lock.js"
import { PortError } from "../ports/port-error.js"
import { readers } from "../workloads/readers.js"
import { FIELD_MANAGER, setClaimRequest } from "./claim.js"
import type { SetName } from "./observe-set.js"

/** The code of the error that stands for an eviction that a disruption budget forbids. */
export const EVICTION_BLOCKED = "DisruptionBudgetBlocks"

const REHEARSAL_CONCURRENCY = 8

/** Admission, RBAC and limit ranges have their say before anything is written, and above all before the delete. */
const rehearse = (
  cluster: Cluster,
  { name, namespace }: SetName,
  { requests, create }: Rehearsal
): Effect.Effect<void, PortError> =>
  Effect.gen(function* () {
    yield* Effect.forEach(requests, (step) => setClaimRequest(cluster, namespace, step, true), {
      concurrency: REHEARSAL_CONCURRENCY
    })
    if (create === undefined) return
    yield* Effect.catchAll(cluster.create(kinds.StatefulSet, create, { dryRun: true }), (error) => {
      // The name is checked last, so this is the answer for a manifest that would be let in.
      if (error.reason === "AlreadyExists") return Effect.void
      if (error.reason !== "Forbidden" && error.reason !== "Invalid") return error
      return new PortError({
        reason: "Refused",
        code: "SetCannotBeRecreated",
        message: `StatefulSet ${quoted(name)} could not be created again, so it is not deleted: ${error.message}`,
        remedy: "Remove the cause that the message names, or grow only the claims (--claims-only)."
      })
    })
  })

export function performSetStep(cluster: Cluster, target: SetName, step: SetStep): Effect.Effect<unknown, PortError> {
  const { name, namespace } = target
  const journal = configMapJournal(cluster, namespace)
  const key = setRecordKey(name)
  const setRef = readers.statefulSets.ref(name, namespace)
  switch (step._tag) {
    case "RaiseRequest":
    case "LowerRequest":
      return setClaimRequest(cluster, namespace, step)
    case "TakeLock":
    case "ReleaseLock":
      return performLockStep(journal, step)
    case "BeginExpansion":
    case "SaveManifest":
    case "RecordProgress": {
      const value = step.record as unknown as Json
      const write = step.version === undefined ? journal.create(key, value) : journal.replace(key, step.version, value)
      return step.rehearsal ? Effect.zipRight(rehearse(cluster, target, step.rehearsal), write) : write
    }
    case "EndExpansion":
      return journal.remove(key, step.version)
    case "DeleteSet":
      return cluster.delete(setRef, step.onlyIf, { propagation: "Orphan" })
    case "CreateSet":
      return cluster.create(kinds.StatefulSet, step.manifest, { fieldManager: RECREATING_MANAGER })
    case "RestoreFieldManagers":
    case "FenceSet":
      return cluster.patch(setRef, { metadata: step.metadata }, step.onlyIf, { fieldManager: FIELD_MANAGER })
    case "HoldPod":
    case "ReleasePod":
    case "FencePod": {
      const podRef = readers.pods.ref(step.name, namespace)
      return cluster.patch(podRef, { metadata: step.metadata }, step.onlyIf, { fieldManager: FIELD_MANAGER })
    }
    case "EvictPod":
      return Effect.filterOrFail(
        cluster.evict(readers.pods.ref(step.name, namespace), step.onlyIf),
        (answer) => answer === "Evicted",
        () =>
          new PortError({ reason: "Refused", code: EVICTION_BLOCKED, message: `Pod ${quoted(step.name)} must stay.` })
      )
  }
}
