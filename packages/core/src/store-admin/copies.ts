import { readMarker } from "../copy/marker.js"
import { sameName } from "../names/name.js"
import { done, refuse, wait, type Decision, type Refuse, type Wait } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import type { Outcome } from "../outcome/outcome.js"
import type { Definition } from "../store/model.js"
import { decideRemoval, type RemovalObservation } from "../store/removal.js"
import { volumeStatus } from "../store/status.js"
import type { StoreStep } from "../store/writes.js"

/** Whether a clone or restore of ours has marked this definition, and has not finished. */
export function isUnfinishedCopy(definition: Definition): boolean {
  const marker = readMarker(definition)
  return marker !== undefined && marker.operation !== "create" && marker.stage !== "finished"
}

/** Only such a copy is the server's to remove. Another's may hold the last of its data, and its owner has to decide. */
export const isServedCopy = (definition: Definition): boolean => readMarker(definition)?.served === true

export const copyUnderWay = (target: string): Wait =>
  wait("CopyUnderWay", `The copy to ${quoted(target)} goes on in the background.`)

/**
 * How far the clone of `source` to `target` has come. A target that is anything else is not found, so that no poller
 * takes another source's bytes, or an earlier source's, for the ones that it asked for.
 */
export function judgeCloneProgress(
  names: { readonly source: string; readonly target: string },
  { source, target }: { readonly source?: Definition; readonly target?: Definition }
): "whole" | "unfinished" | "failed" | Refuse {
  const marker = target && readMarker(target)
  const origin = marker?.operation === "clone" ? marker.source : undefined
  if (!target || !origin || !sameName(origin.name, names.source) || (source && source.id !== origin.id)) {
    const message = `There is no clone of ${quoted(names.source)} under the name ${quoted(names.target)}.`
    return refuse("CloneNotFound", message, "Start the clone.")
  }
  const status = volumeStatus(target)
  if (status === "ready" || (status === "empty" && marker?.hollow)) return "whole"
  return status === "unfinished" ? "unfinished" : "failed"
}

/** Refusals that no key, tool or wait can lift. Any other, known or not, leaves the target alone. */
const FINAL_REFUSALS = [
  ...["SourceReplaced", "SourceChanged", "StaleSnapshot", "VolumeNotFound", "NoData"],
  ...["SnapshotNotFound", "SnapshotDeleting", "SnapshotNameTaken"],
  ...["VolumesDiffer", "LayerMismatch", "SizeTooSmall", "SizeAmbiguous", "FillFailed", "FillUnproven", "VolumeDeleting"]
]

/** Whether a copy that ended so can never finish. */
export const isFinalRefusal = (outcome: Outcome): boolean =>
  outcome.outcome === "refused" && FINAL_REFUSALS.includes(outcome.code)

/** Removes the very target that was refused, with its internal snapshot, unless it has finished after all. */
export function decideAbandonment(
  refused: Definition,
  observed: RemovalObservation & { readonly found?: Definition }
): Decision<StoreStep> {
  const { found } = observed
  if (found?.id === refused.id && isUnfinishedCopy(found)) return decideRemoval(found, observed)
  return done("Abandoned", `No unfinished copy is left under the name ${quoted(refused.name)}.`)
}
