import type { LayerStack } from "../layers/stack.js"
import type { Properties } from "../properties/properties.js"

/** One numbered volume of a definition or snapshot. */
export interface VolumeSize {
  readonly number: number
  /** The size that was asked for. At least this much is usable, once no growth is pending. */
  readonly sizeBytes: bigint
}

/**
 * Why a volume has not yet reached its size:
 *
 * - `interrupted`: a layer has yet to grow, and nobody is at it. Resizing to the same size carries on.
 * - `running`: the backend, or another process, is growing it.
 * - `filesystem`: every block layer has grown, and the filesystem follows when it is next mounted.
 */
export type PendingGrowth = "interrupted" | "running" | "filesystem"

/** A volume of a definition. */
export interface DefinedVolume extends VolumeSize {
  readonly properties?: Properties
  /** What was read back at the top of the stack, where the store can tell. */
  readonly usableBytes?: bigint
  /** The size at the bottom of the stack, with every layer's overhead, where the store can tell. */
  readonly backingBytes?: bigint
  /** The backing file or device. */
  readonly path?: string
  /** The device at the top of the stack, while it is attached. */
  readonly devicePath?: string
  readonly pendingGrowth?: PendingGrowth
}

/** A definition's presence on one node. */
export interface Replica {
  readonly node: string
  /** Holds all the data, and can be used. */
  readonly usable: boolean
  /** Attached or mounted. */
  readonly inUse: boolean
  /** Holds no data of its own, and never counts as a copy. */
  readonly diskless?: boolean
  readonly pool?: string
}

/**
 * Whether a definition's volumes hold bytes:
 *
 * - `none`: it was never placed or filled, or a fill was interrupted and can be repeated.
 * - `filling`: the backend, or another process, is putting data in.
 * - `present`: it was placed or filled, and that is durable.
 * - `failed`: the backend gave up on a fill, and cannot repeat it.
 */
export type DataState = "none" | "filling" | "present" | "failed"

/** A snapshot, by the names of its volume and of itself. */
export interface SnapshotName {
  readonly source: string
  readonly name: string
}

/** What a user calls a volume, and LINSTOR a resource definition: a name for numbered volumes and their replicas. */
export interface Definition {
  /** As it was first spelled. */
  readonly name: string
  /** Never used again, even by a definition of the same name. */
  readonly id: string
  /** Changes with every write. Absent where the store has no conditional write. */
  readonly version?: string
  readonly group: string
  /** Absent if none was ever recorded: see {@link resolveLayers}. */
  readonly layers?: LayerStack
  /** Its own, markers included. */
  readonly properties: Properties
  /** In order of number. */
  readonly volumes: readonly DefinedVolume[]
  readonly replicas: readonly Replica[]
  readonly data: DataState
  /** Flagged DELETE: its removal has begun. */
  readonly deleting: boolean
  /** The snapshot that the server's own marker says it was restored from. */
  readonly origin?: SnapshotName
}

/** `pending` is being taken, and `failed` never will be whole. */
export type SnapshotState = "pending" | "ready" | "failed" | "deleting"

/** All the volumes of a definition at one point in time. */
export interface Snapshot extends SnapshotName {
  /** Never used again, even by a snapshot of the same name. */
  readonly id: string
  readonly state: SnapshotState
  /** Epoch milliseconds. */
  readonly createdAt?: number
  readonly volumes: readonly VolumeSize[]
  /** The source's stack at the time. Absent if none was recorded. */
  readonly layers?: LayerStack
  /** Its own, markers included. */
  readonly properties: Properties
  /** The source's properties at the time. */
  readonly sourceProperties: Properties
  /** The nodes that hold it. */
  readonly nodes: readonly string[]
  /** Definitions that cannot do without it, where the store can tell. */
  readonly dependents?: readonly string[]
}

/** A resource group: defaults that its definitions share. */
export interface Group {
  readonly name: string
  readonly id: string
  readonly layers?: LayerStack
  readonly properties: Properties
}

/** How a store behaves. Decisions pick their steps from this, and never from the kind of backend. */
export interface StoreCapabilities {
  /** Tells stores apart in a journal that several share. */
  readonly id: string
  /** The layers that it can bring up. */
  readonly layers: LayerStack
  /** It checks `id` and `version` atomically with a write. If not, operations lock through a journal when given one. */
  readonly conditionalWrites: boolean
  /**
   * - `targetFirst`: the target is created with our marker, and then filled.
   * - `fillCreatesTarget`: the snapshot comes first, the fill creates the target with the server's marker
   *   ({@link Definition.origin}), and ours is stamped afterwards.
   */
  readonly copyOrder: "targetFirst" | "fillCreatesTarget"
  /** A fill copies the source's properties over the target's, so the caller's edits are applied again. */
  readonly fillCopiesProperties: boolean
  /** A copy goes on needing its snapshot, so a clone's internal snapshot stays until the clone is deleted. */
  readonly copiesNeedSnapshot: boolean
  /** What is flagged as deleting goes away by itself. If not, the delete is repeated. */
  readonly finishesRemovals: boolean
  /** It can fill a volume from an image file, and export one. */
  readonly images: boolean
}

/** What an operation is about to ask of a store. */
export interface StoreNeeds {
  /** The name that is to be created. */
  readonly name?: string
  readonly replicas?: number
  readonly layers: LayerStack
  /** The definition whose bytes are copied, and so whose key is needed. */
  readonly source?: string
  /** Set when those bytes come from a snapshot that already exists. */
  readonly snapshot?: string
  /** An image file to be imported. */
  readonly image?: string
  readonly filesystem?: string
  readonly pool?: string
  /** The size of a new volume. */
  readonly sizeBytes?: bigint
  /** The copy is grown afterwards. */
  readonly grows?: boolean
}

/** Whether a store can meet some {@link StoreNeeds}. */
export interface StoreReadiness {
  /** The nodes that can hold a replica. */
  readonly nodes: readonly string[]
  /** Judged only for a stack with LUKS. `wrong` does not open the source. */
  readonly key: "available" | "missing" | "wrong"
  /** The image, if it is there. `id` changes with its content. */
  readonly image?: { readonly id: string; readonly sizeBytes: bigint }
  /** Anything else in the way, such as a missing tool. It becomes a refusal before any write. */
  readonly obstacle?: { readonly code: string; readonly message: string; readonly remedy: string }
}
