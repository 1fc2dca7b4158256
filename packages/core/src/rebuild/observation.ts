import type { KubeObject, Live } from "../cluster/object.js"
import type { WorkloadLock, WorkloadName } from "../locking/workload-lock.js"
import type { Moment } from "../outcome/decision.js"
import { named } from "../workloads/objects.js"
import type {
  ClusterNode,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  VolumeSnapshot
} from "../workloads/views.js"
import { isCondemned, type RebuildRecord } from "./record.js"
import type { ParsedRebuildRequest } from "./request.js"
import type { RebuildStep } from "./steps.js"
import type { ReplicaView, WorkloadKind } from "./workload-kind.js"

/** A rebuild's record, and the version that the next write to it must name. */
export interface StoredRebuild {
  readonly record: RebuildRecord
  readonly version: string
}

/** The claims that were found for a peer, by its name. A peer whose claims were not asked for has no entry. */
export type PeerClaims = ReadonlyMap<string, readonly Live<PersistentVolumeClaim>[]>

/** What only the guards need. */
export interface RebuildChecks {
  /** The pods that the workload's selector picks. */
  readonly pods: readonly Live<Pod>[]
  /** Read after the caller's `isHealthy` and `check`, which may take long. */
  readonly peerClaims: PeerClaims
  /** Without a backup, the volumes that carry any rebuild's label. */
  readonly heldVolumes: readonly Live<PersistentVolume>[]
  /** What the caller's `check` objected. */
  readonly objection?: string
}

/** What a rebuild reads before each decision. Lists hold the objects that were asked for by name and found. */
export interface RebuildObservation {
  readonly stored?: StoredRebuild
  readonly lock?: WorkloadLock
  /** Where the workload was looked for, found or not. */
  readonly workloadName: WorkloadName
  readonly workload?: Live<KubeObject>
  /** Read before the claims while an old one remains, and after them otherwise. */
  readonly pod?: Live<Pod>
  /** The replica's claims and the temporary ones. */
  readonly claims: readonly Live<PersistentVolumeClaim>[]
  /** Restored volumes that the record names are read before the claims. */
  readonly volumes: readonly Live<PersistentVolume>[]
  readonly helperPod?: Live<Pod>
  readonly snapshots: readonly Live<VolumeSnapshot>[]
  readonly classes: readonly Live<StorageClass>[]
  /** The wanted node, those that the volumes' affinities pick, and the node of a pod that may be force-deleted or stranded. */
  readonly nodes: readonly Live<ClusterNode>[]
  /** Present whenever the guards are due. */
  readonly checks?: RebuildChecks
  /** The pods that the caller's `isHealthy` approved, if there is one. */
  readonly healthyUids?: readonly string[]
  /** The names of other pods that keep an old claim from going, looked up only once it is late. */
  readonly claimUsers?: readonly string[]
  /** The step that this pass last performed. It only keeps a nudge that has no effect from being tried over and over. */
  readonly lastStep?: RebuildStep["_tag"]
}

/** All that a part of the decision may look at. */
export interface Scene extends RebuildObservation, Moment {
  readonly request: ParsedRebuildRequest
  readonly replica: ReplicaView | undefined
}

/** A scene in which the rebuild has its record. */
export interface RecordedScene extends Scene, StoredRebuild {}

export const workloadKindOf = (request: ParsedRebuildRequest, { kind }: WorkloadName): WorkloadKind | undefined =>
  request.workloadKinds.find((each) => each.kind.kind === kind)

export const replicaOf = (
  request: ParsedRebuildRequest,
  { workload, workloadName }: Pick<RebuildObservation, "workload" | "workloadName">
): ReplicaView | undefined => workload && workloadKindOf(request, workloadName)?.describe(workload, request.name)

/** The claims that the record gives leave to delete, and that are still there. */
export const condemnedClaims = (
  record: RebuildRecord,
  claims: readonly Live<PersistentVolumeClaim>[]
): Live<PersistentVolumeClaim>[] =>
  record.claims.flatMap((recorded) => {
    const claim = named(claims, recorded.name)
    return claim && isCondemned(recorded, claim.metadata.uid) ? [claim] : []
  })
