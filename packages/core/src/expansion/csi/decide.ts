import type { CapacityRange, ControllerExpandCall, CsiCapabilities, NodeExpandCall } from "../../csi/model.js"
import { csiExpansionRules, isReachable } from "../../csi/rules.js"
import { act, done, refuse, wait, type Decision, type Verdict } from "../../outcome/decision.js"
import { quoted } from "../../outcome/invalid-input.js"
import { formatSize, parseSize } from "../../quantity/quantity.js"
import { largest } from "../sizes.js"
import { owesNodeCall, type CsiProgress } from "./progress.js"
import type { CsiVolume } from "./request.js"

/** A call to make on the driver. */
export type CsiExpansionStep =
  | { readonly _tag: "ControllerExpandVolume"; readonly call: ControllerExpandCall }
  | { readonly _tag: "NodeExpandVolume"; readonly call: NodeExpandCall }

/** What {@link decideCsiExpansion} decides from. */
export interface CsiExpansionObserved {
  readonly capabilities: CsiCapabilities
  readonly volume: CsiVolume
  readonly progress: CsiProgress
}

export const csiVolumeName = (volumeId: string): string => `CSI volume ${quoted(volumeId)}`

/** The wait for a volume that its driver will grow only once it is released. */
export function awaitRelease(volumeId: string, { capabilities, volume }: CsiExpansionObserved): Verdict {
  const { releasedBy } = csiExpansionRules(capabilities, volume.state)
  return wait(
    "VolumeInUse",
    `${csiVolumeName(volumeId)} is in use, and driver ${quoted(capabilities.driver)} grows it only after ${releasedBy}.`,
    { details: { awaits: releasedBy } }
  )
}

/** No call asks for less than the volume is known to have: a careless driver would shrink it to that. */
function rangeOf({ range }: ControllerExpandCall, knownBytes: bigint): CapacityRange {
  const requiredBytes = largest(range.requiredBytes, knownBytes)
  const { limitBytes } = range
  return { requiredBytes, ...(limitBytes !== undefined && limitBytes >= requiredBytes && { limitBytes }) }
}

function decideNodePart(
  wanted: ControllerExpandCall,
  { capabilities, volume }: CsiExpansionObserved,
  knownBytes: bigint
): Decision<CsiExpansionStep> {
  const name = csiVolumeName(wanted.volumeId)
  if (!capabilities.nodeExpand) {
    return refuse(
      "NodeExpansionNotOffered",
      `${name} still needs NodeExpandVolume, which driver ${quoted(capabilities.driver)} does not offer at this endpoint.`,
      "Repeat the request with the endpoint of the node plugin as well (--node-endpoint)."
    )
  }
  const { mayCallNode, readiedBy } = csiExpansionRules(capabilities, volume.state)
  if (!mayCallNode) {
    const message = `${name} has yet to grow on its node, which is possible only after ${readiedBy}.`
    return wait("VolumeNotOnNode", message, { details: { awaits: readiedBy } })
  }
  const { path, stagingPath } = volume
  const volumePath = volume.state === "staged" ? (stagingPath ?? path) : path
  if (volumePath === undefined) {
    return refuse(
      "VolumePathMissing",
      `${name} is ${volume.state}, and NodeExpandVolume must be told where.`,
      "Repeat the request with the path at which it is published (--volume-path) or staged (--staging-path)."
    )
  }
  // The filesystem is to fill the disk, which may be larger than this request.
  const range = rangeOf(wanted, knownBytes)
  return act(
    {
      _tag: "NodeExpandVolume",
      call: { ...wanted, range, volumePath, ...(stagingPath !== undefined && { stagingPath }) }
    },
    `Grow ${name} to ${formatSize(range.requiredBytes)} on its node`
  )
}

function finished({ volumeId, range }: ControllerExpandCall, capacityBytes: bigint): Verdict {
  const has = `${csiVolumeName(volumeId)} has ${formatSize(capacityBytes)}`
  const details = { capacityBytes: String(capacityBytes) }
  if (range.limitBytes === undefined || capacityBytes <= range.limitBytes) return done("Expanded", `${has}.`, details)
  return refuse(
    "CapacityAboveLimit",
    `${has}, more than the limit of ${formatSize(range.limitBytes)}, and a volume never shrinks.`,
    "Raise the limit or leave it out.",
    { details }
  )
}

/**
 * Picks the next call in growing a CSI volume. It never picks one that the specification forbids.
 *
 * Keep `progress` durably, through {@link advanceCsiProgress}: after a crash nothing else shows that the node's part
 * is still owed.
 */
export function decideCsiExpansion(
  wanted: ControllerExpandCall,
  observed: CsiExpansionObserved
): Decision<CsiExpansionStep> {
  const { capabilities, volume, progress } = observed
  const name = csiVolumeName(wanted.volumeId)
  const driver = `Driver ${quoted(capabilities.driver)}`
  const knownBytes = largest(progress.grownBytes, volume.size === undefined ? undefined : parseSize(volume.size))
  const tooSmall = knownBytes < largest(wanted.range.requiredBytes, progress.unansweredBytes)
  if (!tooSmall && !owesNodeCall(progress, capabilities)) return finished(wanted, knownBytes)

  const rules = csiExpansionRules(capabilities, volume.state)
  if (rules.invalid !== undefined) {
    return refuse(
      "InvalidDriverDeclaration",
      `${driver} declares ${rules.invalid}, which the CSI specification forbids, so ${name} is left alone.`,
      "Check that the endpoint is the driver's controller plugin, or report this to the driver's maintainers."
    )
  }
  if (!isReachable(capabilities, volume.state)) {
    return refuse(
      "UnreachableVolumeState",
      `${driver} has no call that leaves a volume ${volume.state}, so ${name} cannot be in that state.`,
      "Give the volume's real state. If the driver has a separate node plugin, give its endpoint too."
    )
  }
  if (tooSmall && capabilities.controllerExpand) {
    if (!rules.mayCallController) return awaitRelease(wanted.volumeId, observed)
    const range = rangeOf(wanted, knownBytes)
    const description = `Grow ${name} to ${formatSize(range.requiredBytes)} in the controller`
    return act({ _tag: "ControllerExpandVolume", call: { ...wanted, range } }, description)
  }
  if (tooSmall && !capabilities.nodeExpand) {
    const remedy = "Turn expansion on in the driver, or copy the data to a larger volume."
    return refuse("ExpansionNotOffered", `${driver} offers no expansion, so ${name} cannot grow.`, remedy)
  }
  return decideNodePart(wanted, observed, knownBytes)
}
