/** What a CSI driver declares about expansion. */
export interface CsiCapabilities {
  /** The plugin's name. */
  readonly driver: string
  /** Whether ControllerExpandVolume may be called on a volume in use. Many drivers declare neither mode. */
  readonly mode?: "ONLINE" | "OFFLINE"
  /** The controller's `EXPAND_VOLUME`. */
  readonly controllerExpand: boolean
  /** The node's `EXPAND_VOLUME`. */
  readonly nodeExpand: boolean
  /** The controller's `PUBLISH_UNPUBLISH_VOLUME`. */
  readonly controllerPublish: boolean
  /** The node's `STAGE_UNSTAGE_VOLUME`. */
  readonly stageUnstage: boolean
}

/** The states of the CSI volume lifecycle, from detached to mounted for a workload. */
export const CSI_VOLUME_STATES = ["created", "controller-published", "staged", "node-published"] as const

/** How far along the CSI lifecycle a volume is. */
export type CsiVolumeState = "created" | "controller-published" | "staged" | "node-published"

/** At least `requiredBytes`, and at most `limitBytes`. Equal bounds ask for that size exactly. */
export interface CapacityRange {
  readonly requiredBytes: bigint
  readonly limitBytes?: bigint
}

/** The access modes of a volume capability. Each one's number on the wire is its index plus one. */
export const CSI_ACCESS_MODES = [
  "SINGLE_NODE_WRITER",
  "SINGLE_NODE_READER_ONLY",
  "MULTI_NODE_READER_ONLY",
  "MULTI_NODE_SINGLE_WRITER",
  "MULTI_NODE_MULTI_WRITER",
  "SINGLE_NODE_SINGLE_WRITER",
  "SINGLE_NODE_MULTI_WRITER"
] as const

/** How a volume is used: CSI's `VolumeCapability`. It lets a driver skip the filesystem of a block volume. */
export interface CsiAccess {
  readonly type: "block" | "mount"
  /** Only for `mount`. */
  readonly fsType?: string
  /** `SINGLE_NODE_WRITER` by default. */
  readonly mode?:
    | "SINGLE_NODE_WRITER"
    | "SINGLE_NODE_READER_ONLY"
    | "MULTI_NODE_READER_ONLY"
    | "MULTI_NODE_SINGLE_WRITER"
    | "MULTI_NODE_MULTI_WRITER"
    | "SINGLE_NODE_SINGLE_WRITER"
    | "SINGLE_NODE_MULTI_WRITER"
}

/** The arguments of ControllerExpandVolume, less the secrets, which stay with the connection. */
export interface ControllerExpandCall {
  readonly volumeId: string
  readonly range: CapacityRange
  readonly access?: CsiAccess
}

/** The arguments of NodeExpandVolume, less the secrets. */
export interface NodeExpandCall extends ControllerExpandCall {
  /** Where the volume is published, or staged if it is only that. */
  readonly volumePath: string
  readonly stagingPath?: string
}

/** What NodeExpandVolume answers. */
export interface NodeExpandReply {
  /** Left out if the driver did not say. */
  readonly capacityBytes?: bigint
}

/** What ControllerExpandVolume answers. */
export interface ControllerExpandReply extends NodeExpandReply {
  readonly nodeExpansionRequired: boolean
}

/** One of the two expansion calls. */
export type CsiCall = "ControllerExpandVolume" | "NodeExpandVolume"
