import type { Properties, PropertyEdits } from "../properties/properties.js"
import type { Size } from "../quantity/quantity.js"

/** What a new volume should be like. It is part of the request's identity: a repeat must ask for the same. */
export interface VolumeShape {
  /** From the top down. A copy takes its source's by default, and a new volume `STORAGE`. */
  readonly layers?: readonly string[]
  /** Must exist. A copy takes its source's by default. */
  readonly group?: string
  /** Usable bytes. A copy may be larger than its source, and never smaller. */
  readonly size?: Size
  /** Applied to the properties that a copy inherits. */
  readonly properties?: PropertyEdits
  /** By default as many as `nodes` names, or else as many as the source has, or else one. */
  readonly replicas?: number
  /** Nodes that must hold a replica. */
  readonly nodes?: readonly string[]
}

/** The request of `cloneVolume`. */
export interface CloneVolumeRequest extends VolumeShape {
  readonly source: string
  readonly target: string
}

/** The request of `restoreVolume`. */
export interface RestoreVolumeRequest extends VolumeShape {
  /** The volume that the snapshot was taken of. */
  readonly source: string
  readonly snapshot: string
  readonly target: string
  /**
   * Deletes a target that an earlier restore made, if it is not in use and the snapshot can be restored. One that
   * appears while this call runs is never deleted.
   */
  readonly allowReplace?: boolean
  /** The caller made the target itself: take it, if it has no marker and was never placed or filled. */
  readonly allowPrepared?: boolean
}

/** The request of `createVolume`. It needs `size` or `image`. */
export interface CreateVolumeRequest extends VolumeShape {
  readonly name: string
  /** The path of an image file to fill it from. */
  readonly image?: string
  /** `ext4`, `xfs` or `btrfs`. Not with `image`. */
  readonly filesystem?: string
  readonly pool?: string
}

/** The request of `deleteVolume`. */
export interface DeleteVolumeRequest {
  readonly name: string
  /** Deletes it only if it still has this identity. */
  readonly id?: string
}

/** The request of `exportVolume`. */
export interface ExportVolumeRequest {
  readonly name: string
  /** The file to write. It appears only once it is whole. One that exists is refused, unless it holds these bytes. */
  readonly path: string
  /** Needed only when there are several volumes. */
  readonly number?: number
}

/** The request of `createSnapshot`. */
export interface CreateSnapshotRequest {
  readonly source: string
  readonly name: string
  readonly properties?: Properties
}

/** The request of `deleteSnapshot`. */
export interface DeleteSnapshotRequest {
  readonly source: string
  readonly name: string
  /** Deletes it only if it still has this identity. */
  readonly id?: string
}

/** The request of `createGroup`. */
export interface CreateGroupRequest {
  readonly name: string
  /** For definitions that record no stack of their own. */
  readonly layers?: readonly string[]
  readonly properties?: Properties
}

/** The request of `deleteGroup`. */
export interface DeleteGroupRequest {
  readonly name: string
}
