import type { KubeObject, Live, Preconditions } from "../../cluster/object.js"
import { hasPodEnded, claimNamesOf } from "../../workloads/pods.js"
import type { PersistentVolume, PersistentVolumeClaim, Pod, StorageClass } from "../../workloads/views.js"
import { storageBytes } from "../../workloads/claims.js"
import { checkFields, parseFlag } from "../../requests/fields.js"
import { parseNamespace, parseObjectName } from "../../workloads/objects.js"
import { GROWTH_FIELDS, parseGrowth, type Goal, type Growth } from "../growth.js"
import { stageOf, type ClaimStage } from "./growth.js"

/** Asks for a PersistentVolumeClaim to have a capacity of at least `size`. */
export interface ExpandClaimRequest extends Growth {
  readonly name: string
  readonly namespace: string
  /** The driver grows only detached volumes, which the API does not show. A request is then raised only once detached. */
  readonly offline?: boolean
}

export function checkClaimExpansion(request: ExpandClaimRequest): Goal {
  checkFields(request, [...GROWTH_FIELDS, "name", "namespace", "offline"])
  parseObjectName("a claim", request.name)
  parseNamespace(request.namespace)
  parseFlag("offline", request.offline)
  return parseGrowth(request)
}

/** A ResourceQuota. */
export interface ResourceQuota extends KubeObject {
  readonly spec?: { readonly scopes?: readonly string[]; readonly scopeSelector?: unknown }
  readonly status?: {
    readonly hard?: Readonly<Record<string, string>>
    readonly used?: Readonly<Record<string, string>>
  }
}

/** A VolumeAttachment. */
export interface VolumeAttachment extends KubeObject {
  readonly spec: { readonly nodeName: string; readonly source: { readonly persistentVolumeName?: string } }
}

/** What lies around the claims that are to grow. A list may be empty when the case that it names does not hold. */
export interface ClaimSurroundings {
  /** The classes of the claims whose request is too low. */
  readonly classes: readonly StorageClass[]
  /** The namespace's quotas, if a request is too low. */
  readonly quotas: readonly ResourceQuota[]
  /** The pods that use the claims, if the driver is offline or a claim awaits its node. */
  readonly pods: readonly Pod[]
  /** The volumes of the claims that await their node and show no `allocatedResources`. */
  readonly volumes: readonly PersistentVolume[]
  /** The attachments of the claims' volumes, if the driver is offline. */
  readonly attachments: readonly VolumeAttachment[]
}

/** What {@link decideClaimExpansion} decides from. */
export interface ClaimExpansionObserved extends ClaimSurroundings {
  readonly claim: Live<PersistentVolumeClaim> | undefined
}

/** Sets `spec.resources.requests.storage`. It pins the version, so that a rival's larger request is never undone. */
export interface ClaimRequestStep {
  readonly _tag: "RaiseRequest" | "LowerRequest"
  readonly name: string
  /** A Kubernetes quantity. */
  readonly size: string
  readonly onlyIf: Required<Preconditions>
}

/** A claim, where it stands, and the pods that hold it. */
export interface Standing {
  readonly claim: PersistentVolumeClaim
  readonly stage: ClaimStage
  readonly users: readonly Pod[]
}

export function standingOf(
  claim: PersistentVolumeClaim,
  sizeBytes: bigint,
  { pods, volumes }: Pick<ClaimSurroundings, "pods" | "volumes">
): Standing {
  const volume = volumes.find(({ metadata }) => metadata.name === claim.spec.volumeName)
  return {
    claim,
    stage: stageOf(claim, sizeBytes, storageBytes(volume?.spec.capacity)),
    users: pods.filter((pod) => !hasPodEnded(pod) && claimNamesOf(pod).includes(claim.metadata.name))
  }
}

/** With no pod to mount it, a claim has grown as far as it can once only the node's part is left. */
export const countsAsGrown = ({ stage, users }: Standing): boolean =>
  stage === "grown" || (stage === "node" && users.length === 0)

export const needsController = ({ stage }: Standing): boolean => stage === "unasked" || stage === "controller"
