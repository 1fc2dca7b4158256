import { capacityBytes, classNameOf, requestedBytes } from "../../workloads/claims.js"
import type { PersistentVolumeClaim } from "../../workloads/views.js"
import { allocatedBytes, awaitsNode } from "./growth.js"
import { needsController, standingOf, type ClaimSurroundings } from "./model.js"

/** Which of the {@link ClaimSurroundings} a decision will look at. Claims that have grown need none. */
export interface SurroundingsNeeded {
  readonly classNames: readonly string[]
  readonly quotas: boolean
  readonly volumeNames: readonly string[]
  /** Whether the pods at hand leave it open if a claim is in use. */
  readonly allPods: boolean
  /** The volumes whose claims would be asked to grow, if they turned out to be detached. */
  readonly toDetach: (pods: ClaimSurroundings["pods"]) => readonly string[]
}

export function neededAround(
  claims: readonly PersistentVolumeClaim[],
  { sizeBytes, offline = false }: { readonly sizeBytes: bigint; readonly offline?: boolean },
  podsAtHand: ClaimSurroundings["pods"]
): SurroundingsNeeded {
  const small = claims.filter((claim) => (capacityBytes(claim) ?? 0n) < sizeBytes)
  const tooLow = small.filter((claim) => requestedBytes(claim) < sizeBytes)
  const onNode = small.filter(awaitsNode)
  const unused = (among: typeof claims, pods: ClaimSurroundings["pods"]): ReturnType<typeof standingOf>[] =>
    among.map((claim) => standingOf(claim, sizeBytes, { pods, volumes: [] })).filter(({ users }) => users.length === 0)
  return {
    classNames: [...new Set(tooLow.flatMap((claim) => classNameOf(claim) || []))],
    quotas: tooLow.length > 0,
    volumeNames: onNode.flatMap((claim) => (allocatedBytes(claim) === undefined ? (claim.spec.volumeName ?? []) : [])),
    allPods: offline ? small.length > 0 : unused(onNode, podsAtHand).length > 0,
    toDetach: (pods) =>
      (offline ? unused(small, pods) : []).filter(needsController).flatMap(({ claim }) => claim.spec.volumeName ?? [])
  }
}
