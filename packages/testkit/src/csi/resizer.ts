import { formatSize, kinds, parseSize, type PersistentVolumeClaim, type Size } from "@volguard/core"
import { capacityBytes, isClaimBound, requestedBytes, storageBytes } from "@volguard/core/internal"
import { firstMove, type ClusterActor } from "../kubernetes/actors/actor.js"
import type { ClusterAdmin } from "../kubernetes/admin.js"
import type { SimulatedPod } from "../kubernetes/shapes.js"

/** How the driver behind a simulated resizer behaves. */
export interface ResizerOptions {
  /** It grows only volumes that no pod uses. */
  readonly offline?: boolean
  /** The node's part is needed, as it is by default. */
  readonly nodeExpansion?: boolean
  /** A larger size is infeasible. 1Ti by default. */
  readonly maxSize?: Size
  /** Sizes are rounded up to a multiple of this. */
  readonly roundUpTo?: Size
}

const RESIZING = { type: "Resizing", status: "True" }
const IN_USE = "the volume is published, and the driver grows only released ones"

const claimsOf = (admin: ClusterAdmin): readonly PersistentVolumeClaim[] =>
  (admin.list(kinds.PersistentVolumeClaim) as readonly PersistentVolumeClaim[]).filter(isClaimBound)

const usersOf = (admin: ClusterAdmin, { metadata }: PersistentVolumeClaim): readonly SimulatedPod[] =>
  admin
    .pods(metadata.namespace)
    .filter(
      ({ spec }) => spec.nodeName && spec.volumes?.some((v) => v.persistentVolumeClaim?.claimName === metadata.name)
    )

const statusOf = (claim: PersistentVolumeClaim): string | undefined => claim.status?.allocatedResourceStatuses?.storage

function mark(
  admin: ClusterAdmin,
  claim: PersistentVolumeClaim,
  status: string,
  conditions: object[],
  more = {}
): void {
  admin.patch(claim, { status: { allocatedResourceStatuses: { storage: status }, conditions, ...more } })
}

function finish(admin: ClusterAdmin, claim: PersistentVolumeClaim): string {
  const capacity = admin.volume(claim.spec.volumeName)?.spec.capacity
  admin.patch(claim, { status: { capacity, allocatedResourceStatuses: null, conditions: null } })
  return `finishes growing claim ${claim.metadata.name}`
}

function callController(
  admin: ClusterAdmin,
  claim: PersistentVolumeClaim,
  options: ResizerOptions
): string | undefined {
  const { offline = false, nodeExpansion = true, maxSize = "1Ti", roundUpTo = 1n } = options
  const { name } = claim.metadata
  const wanted = storageBytes(claim.status?.allocatedResources) ?? 0n
  const complaint = (message: string): object[] => [
    RESIZING,
    { type: "ControllerResizeError", status: "True", message }
  ]
  if (offline && usersOf(admin, claim).length > 0) {
    if (claim.status?.conditions?.some(({ message }) => message === IN_USE)) return undefined
    mark(admin, claim, "ControllerResizeInProgress", complaint(IN_USE))
    return `is told that claim ${name} is in use`
  }
  if (wanted > parseSize(maxSize)) {
    mark(admin, claim, "ControllerResizeInfeasible", complaint("the size is out of range"))
    return `finds ${formatSize(wanted)} infeasible for claim ${name}`
  }
  const unit = parseSize(roundUpTo)
  const storage = formatSize(((wanted + unit - 1n) / unit) * unit)
  admin.patch(admin.volume(claim.spec.volumeName), { spec: { capacity: { storage } } })
  if (!nodeExpansion) return finish(admin, claim)
  mark(admin, claim, "NodeResizePending", [RESIZING, { type: "FileSystemResizePending", status: "True" }])
  return `grows the volume of claim ${name} to ${storage}`
}

function resize(admin: ClusterAdmin, claim: PersistentVolumeClaim, options: ResizerOptions): string | undefined {
  const requested = requestedBytes(claim)
  const status = statusOf(claim)
  // As the real one does, it lets the node finish an earlier resize before it starts on the next.
  if (requested <= (capacityBytes(claim) ?? 0n) || status?.startsWith("NodeResize")) return undefined
  const failed = claim.status?.conditions?.some(({ type }) => type === "ControllerResizeError")
  if (status === undefined || (failed && requested !== storageBytes(claim.status?.allocatedResources))) {
    const allocatedResources = { storage: formatSize(requested) }
    mark(admin, claim, "ControllerResizeInProgress", [RESIZING], { allocatedResources })
    return `sets out to grow claim ${claim.metadata.name} to ${formatSize(requested)}`
  }
  return status === "ControllerResizeInProgress" ? callController(admin, claim, options) : undefined
}

/** external-resizer with a driver, and kubelet's part of a resize, as one actor of a simulated cluster named `resizer`. */
export const resizerActor = (options: ResizerOptions = {}): ClusterActor => ({
  name: "resizer",
  watches: [kinds.PersistentVolumeClaim, kinds.Pod],
  step: (admin) =>
    firstMove(claimsOf(admin), (claim) => {
      const mounted = (): boolean => usersOf(admin, claim).some(({ metadata }) => !metadata.deletionTimestamp)
      return statusOf(claim) === "NodeResizePending" && mounted() ? finish(admin, claim) : resize(admin, claim, options)
    })
})
