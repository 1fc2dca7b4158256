import type { Kind, KubeObject } from "../cluster/object.js"
import type { ClaimSpec, PodSpec } from "../workloads/views.js"
import type { MergePatch } from "../workloads/writes.js"

/** A claim that a workload makes for one replica, from one of its templates. */
export interface ReplicaClaim {
  /** The template's name, which is also the name of the pod's volume. */
  readonly template: string
  readonly name: string
  /** Labels that the workload puts on the claim. A replacement without them is not the workload's. */
  readonly labels: Readonly<Record<string, string>>
  readonly annotations?: Readonly<Record<string, string>>
  readonly spec: ClaimSpec
}

/** What a workload says about one of its replicas. */
export interface ReplicaView {
  /** Selects the workload's pods, in Kubernetes' text form. */
  readonly selector: string
  /** The names of the other pods that the workload wants. */
  readonly peers: readonly string[]
  /** The peers that must be Ready before the workload makes this pod. */
  readonly startsAfter: readonly string[]
  readonly claims: readonly ReplicaClaim[]
  /** The pod's template. Helper pods take their placement from it. */
  readonly podSpec: PodSpec
  /** Set while the workload makes no pods. Reads after its name, as in "is paused". */
  readonly halted?: string
  readonly minReadySeconds?: number
  /** A label that a pod must carry, besides being Ready, to count as healthy. */
  readonly healthLabel?: string
  /** The label whose value is the pod's own name. It lets a helper pod share a node with the pod being replaced. */
  readonly podNameLabel?: string
  /** The kind of the pod's controller, where that is an object between the workload and the pod. */
  readonly podOwnerKind?: string
}

/** The node that a replica is wanted on. */
export interface WantedPlacement {
  readonly pod: string
  readonly node: string
  /** The node's `kubernetes.io/hostname` label. */
  readonly hostname: string
  /** Where the pod is now, if it exists and is scheduled. */
  readonly currentNode?: string
}

/**
 * Teaches `rebuildReplica` a kind of workload: one whose controller gives replicas stable names, and makes a
 * deleted pod and its claims again. Both methods are pure.
 */
export interface WorkloadKind<Workload extends KubeObject = KubeObject> {
  readonly kind: Kind
  /** Gives `undefined` if the workload wants no pod of this name. */
  describe(workload: Workload, pod: string): ReplicaView | undefined
  /**
   * The patch to the workload that sends the pod to the node when it is next made, or `"Placed"` if that is written
   * already. Gives `undefined`, or is left out, where the workload cannot promise it.
   */
  place?(workload: Workload, wanted: WantedPlacement): MergePatch | "Placed" | undefined
}
