import type { CsiCapabilities, CsiVolumeState } from "./model.js"

/** What the CSI specification allows for one driver and one volume state. */
export interface CsiExpansionRules {
  /** Why the driver's declaration breaks the specification. If it does, no call is allowed. */
  readonly invalid?: string
  readonly mayCallController: boolean
  /** Assumes that the controller's part, if the driver has one, is done. */
  readonly mayCallNode: boolean
  /** The call after which an OFFLINE driver counts a volume as released. */
  readonly releasedBy: "ControllerUnpublishVolume" | "NodeUnstageVolume" | "NodeUnpublishVolume"
  /** The call after which NodeExpandVolume is allowed. */
  readonly readiedBy: "NodeStageVolume" | "NodePublishVolume"
}

function declarationProblem({ mode, controllerExpand, nodeExpand }: CsiCapabilities): string | undefined {
  if (mode === "OFFLINE" && !controllerExpand) return "OFFLINE expansion without the controller's EXPAND_VOLUME"
  if (mode === "ONLINE" && !controllerExpand && !nodeExpand) return "ONLINE expansion with neither EXPAND_VOLUME"
  return undefined
}

/** Whether a volume of this driver can be in this state at all. */
export const isReachable = (capabilities: CsiCapabilities, state: CsiVolumeState): boolean =>
  (state !== "staged" || capabilities.stageUnstage) &&
  (state !== "controller-published" || capabilities.controllerPublish)

/**
 * Says which expansion calls the CSI specification allows.
 *
 * The mode governs only the controller's call. A driver that declares none is allowed that call in any state,
 * since only its answer can tell.
 */
export function csiExpansionRules(capabilities: CsiCapabilities, state: CsiVolumeState): CsiExpansionRules {
  const { mode, controllerExpand, nodeExpand, controllerPublish, stageUnstage } = capabilities
  const invalid = declarationProblem(capabilities)
  const onNode = state === "node-published" || (state === "staged" && stageUnstage)
  const releasedOnNodeBy = stageUnstage ? "NodeUnstageVolume" : "NodeUnpublishVolume"
  return {
    ...(invalid !== undefined && { invalid }),
    mayCallController: controllerExpand && (mode !== "OFFLINE" || state === "created"),
    mayCallNode: invalid === undefined && nodeExpand && onNode,
    releasedBy: controllerPublish ? "ControllerUnpublishVolume" : releasedOnNodeBy,
    readiedBy: stageUnstage ? "NodeStageVolume" : "NodePublishVolume"
  }
}
