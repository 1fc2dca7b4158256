import { capacityBytes, isClaimBound, requestedBytes, storageBytes } from "../../workloads/claims.js"
import { conditionOf } from "../../workloads/objects.js"
import type { PersistentVolumeClaim } from "../../workloads/views.js"

/**
 * Where a claim stands against a size:
 *
 * - `grown`: it has the capacity, or is unbound and asks for enough.
 * - `unasked`: its request has to be set: raised, or lowered from one that failed.
 * - `controller`: the request stands, and the controller's part is awaited.
 * - `node`: only the node's part is left.
 * - `queued`: the resizer will not start on the request until the node has finished an earlier, smaller one.
 * - `infeasible`, `nodeInfeasible`: the driver has turned the request down.
 * - `stranded`: it is large enough, but holds a failed request that cannot be lowered this far.
 */
export type ClaimStage =
  "grown" | "unasked" | "controller" | "node" | "queued" | "infeasible" | "nodeInfeasible" | "stranded"

const resizeStatusOf = (claim: PersistentVolumeClaim): string => claim.status?.allocatedResourceStatuses?.storage ?? ""

/** The size that the resizer last set out for. Clusters without recovery from failed resizes do not show it. */
export const allocatedBytes = (claim: PersistentVolumeClaim): bigint | undefined =>
  storageBytes(claim.status?.allocatedResources)

/** Whether the controller has finished a resize whose node part is still to come. */
export const awaitsNode = (claim: PersistentVolumeClaim): boolean =>
  resizeStatusOf(claim) === ""
    ? conditionOf(claim, "FileSystemResizePending")?.status === "True"
    : ["NodeResizePending", "NodeResizeInProgress"].includes(resizeStatusOf(claim))

/** The driver's last complaint, if the claim shows one. */
export const resizeErrorOf = (claim: PersistentVolumeClaim): string | undefined =>
  ["ControllerResizeError", "NodeResizeError"]
    .map((type) => conditionOf(claim, type))
    .flatMap((condition) => (condition?.status === "True" ? [condition.message ?? condition.type] : []))[0]

/** `volumeBytes` is the PersistentVolume's capacity, which stands in where {@link allocatedBytes} is not shown. */
export function stageOf(claim: PersistentVolumeClaim, sizeBytes: bigint, volumeBytes?: bigint): ClaimStage {
  const requested = requestedBytes(claim)
  if (!isClaimBound(claim)) return requested >= sizeBytes && claim.status?.phase !== "Lost" ? "grown" : "unasked"
  const capacity = capacityBytes(claim) ?? 0n
  const allocated = allocatedBytes(claim)
  // Kubernetes 1.30 and earlier say "Failed" for "Infeasible".
  const [, refusedBy] = /^(Controller|Node)Resize(?:Infeasible|Failed)$/.exec(resizeStatusOf(claim)) ?? []
  // The status outlives a change of the request, until the resizer has looked again.
  const aboutRequest = allocated === undefined || allocated === requested
  const failed = aboutRequest && (refusedBy !== undefined || resizeErrorOf(claim) !== undefined)

  if (capacity >= sizeBytes) return failed && requested > capacity ? "stranded" : "grown"
  if (awaitsNode(claim)) {
    if ((allocated ?? volumeBytes ?? 0n) >= sizeBytes) return requested < sizeBytes ? "unasked" : "node"
    // Without `allocated` the resizer does not queue, and the condition is only out of date.
    if (allocated !== undefined) return requested >= sizeBytes ? "queued" : "unasked"
  }
  if (requested > sizeBytes && failed) return "unasked"
  if (refusedBy === "Node") return "nodeInfeasible"
  if (requested < sizeBytes) return "unasked"
  return refusedBy === "Controller" && aboutRequest ? "infeasible" : "controller"
}
