import { lockAfter } from "../../locking/workload-lock.js"
import type { SetObserved, SetStep } from "./model.js"

/** What a plan expects to observe after a step, or `undefined` where that is up to the cluster. */
export function predictSetStep(observed: SetObserved, step: SetStep): SetObserved | undefined {
  switch (step._tag) {
    case "BeginExpansion":
    case "SaveManifest":
    case "RecordProgress":
      return { ...observed, record: { value: step.record, version: "planned" } }
    case "EndExpansion":
      return { ...observed, record: undefined, lock: observed.lock && { ...observed.lock, orphaned: true } }
    case "TakeLock":
    case "ReleaseLock":
      return { ...observed, lock: lockAfter(step) }
    case "RaiseRequest":
    case "LowerRequest": {
      const resources = { requests: { storage: step.size } }
      const claims = observed.claims.map((claim) =>
        claim.metadata.name === step.name ? { ...claim, spec: { ...claim.spec, resources } } : claim
      )
      // What the quotas count as used has changed with it, and the whole sum has been checked already.
      return { ...observed, claims, quotas: [] }
    }
    case "DeleteSet":
      return { ...observed, set: undefined }
    case "EvictPod":
      if (observed.set) return undefined
      return { ...observed, pods: observed.pods.filter(({ metadata }) => metadata.name !== step.name) }
    default:
      return undefined
  }
}
