import type { KubeObject, Manifest } from "../cluster/object.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { checkFields, parseFlag } from "../requests/fields.js"
import { parseNamespace, parseObjectName } from "../workloads/objects.js"
import type { Pod } from "../workloads/views.js"
import { instanceSetKind } from "./instance-set-kind.js"
import { parseRestorePod, type RestorePod } from "./restore-pod.js"
import { statefulSetKind } from "./stateful-set-kind.js"
import type { WorkloadKind } from "./workload-kind.js"

/** What a caller's `check` is shown, all of it read just now. */
export interface RebuildCheckContext {
  readonly workload: KubeObject
  /** The replica's pod, if it exists. */
  readonly pod: Pod | undefined
  /** The other replicas' pods, healthy or not. */
  readonly peers: readonly Pod[]
}

/** Asks for a replica to come back under the same name on new storage. */
export interface RebuildRequest {
  readonly namespace: string
  /** The pod's name. The pod need not exist. */
  readonly name: string
  /** Names this one rebuild. Repeating it resumes; once it has finished, repeating it does nothing. */
  readonly id: string
  /** The workload's name. By default the pod's controller, or else the pod's name without its ordinal. */
  readonly workload?: string
  /** By default a StatefulSet or a KubeBlocks InstanceSet, whichever is found. */
  readonly workloadKind?: "StatefulSet" | "InstanceSet" | WorkloadKind
  /** The UIDs of the claims to replace. With them, even a repeat whose record is lost spares the fresh claims. */
  readonly claimUids?: readonly string[]
  /** The node to come back on. Refused where the workload cannot promise it. */
  readonly node?: string
  /** A VolumeSnapshot's name for each claim template's name. */
  readonly fromSnapshots?: Readonly<Record<string, string>>
  /** A pod that fills the new volumes and exits with 0. It mounts each by its claim template's name. */
  readonly restorePod?: Manifest
  /** How many other replicas must be healthy. 1 by default. */
  readonly minHealthy?: number
  /** Replaces "Ready for `minReadySeconds`", for the peers and for the new pod. */
  readonly isHealthy?: (pod: Pod) => boolean | Promise<boolean>
  /** Gives a reason not to go on, or nothing. Asked at the start, and again just before the first claim is deleted. */
  readonly check?: (context: RebuildCheckContext) => string | undefined | Promise<string | undefined>
  /** Go on though a fresh claim would request less than the old one does. */
  readonly allowSmaller?: boolean
  /** Delete the pod without its kubelet's word, if its node is gone or not Ready once the grace period is over. */
  readonly allowForceDelete?: boolean
  /** Go on though the old volume's node has been replaced by another of the same name. */
  readonly allowReplacedNode?: boolean
  /** Go on only if an old volume's node has been gone for `nodeGraceMs`. For callers that rebuild unattended. */
  readonly onlyIfVolumeLost?: boolean
  /** Five minutes by default. */
  readonly nodeGraceMs?: number
  /** How long a known stall may last before it is unstuck. Ten seconds by default. */
  readonly stallGraceMs?: number
}

/** A {@link RebuildRequest} that has been checked, with its defaults filled in. */
export interface ParsedRebuildRequest extends Omit<RebuildRequest, "workloadKind" | "restorePod"> {
  /** The kinds to look for, in order. */
  readonly workloadKinds: readonly [WorkloadKind, ...WorkloadKind[]]
  readonly restorePod?: RestorePod
  readonly minHealthy: number
  readonly nodeGraceMs: number
  readonly stallGraceMs: number
}

const MAX_CLAIMS = 64

export const asksForBackup = ({ fromSnapshots, restorePod }: ParsedRebuildRequest): boolean =>
  fromSnapshots !== undefined || restorePod !== undefined

const FLAGS = ["allowSmaller", "allowForceDelete", "allowReplacedNode", "onlyIfVolumeLost"] as const
const HOOKS = ["isHealthy", "check"] as const
const OTHER_FIELDS: readonly (keyof RebuildRequest)[] = [
  "namespace",
  "name",
  "id",
  "workload",
  "workloadKind",
  "claimUids",
  "node",
  "fromSnapshots",
  "restorePod",
  "minHealthy",
  "nodeGraceMs",
  "stallGraceMs"
]

const invalid = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidRebuildRequest", message, remedy)

export function parseRebuildId(id: unknown): string {
  if (typeof id === "string" && /^[A-Za-z0-9][\w.:@-]{0,199}$/.test(id)) return id
  throw invalid(
    `${quoted(String(id))} cannot be a rebuild's id.`,
    "Use up to 200 letters, digits and the marks _ . : @ -, starting with a letter or digit."
  )
}

function count(field: string, value: number): number {
  if (Number.isSafeInteger(value) && value >= 0) return value
  throw invalid(`${field} is ${quoted(String(value))}.`, "Give a whole number, 0 or more.")
}

function kindsFor(kind: RebuildRequest["workloadKind"]): ParsedRebuildRequest["workloadKinds"] {
  if (kind === undefined) return [statefulSetKind, instanceSetKind]
  if (typeof kind === "object" && typeof kind?.describe === "function") return [kind]
  const builtIn = [statefulSetKind, instanceSetKind].find((each) => each.kind.kind === kind)
  if (builtIn) return [builtIn]
  throw invalid(
    `${quoted(String(kind))} is not a kind of workload.`,
    "Give StatefulSet, InstanceSet or a WorkloadKind."
  )
}

function checkSnapshots(snapshots: Readonly<Record<string, string>>): void {
  const entries = Object.entries(snapshots ?? {})
  if (entries.length === 0 || entries.length > MAX_CLAIMS) {
    throw invalid(`The request names ${entries.length} snapshots.`, `Name from 1 to ${MAX_CLAIMS}, or leave them out.`)
  }
  for (const [template, snapshot] of entries) {
    parseObjectName("a claim template", template)
    parseObjectName("a VolumeSnapshot", snapshot)
  }
}

function checkClaimUids(uids: readonly string[]): void {
  const isUid = (uid: unknown): boolean => typeof uid === "string" && /^[\w-]{1,128}$/.test(uid)
  if (Array.isArray(uids) && uids.length > 0 && uids.length <= MAX_CLAIMS && uids.every(isUid)) return
  throw invalid("The claim UIDs are not a list of UIDs.", `Give from 1 to ${MAX_CLAIMS}, each a claim's metadata.uid.`)
}

/** A misspelt backup or guard, if it were ignored, would cost the replica its data. */
function checkShape(request: RebuildRequest): void {
  checkFields(request, [...OTHER_FIELDS, ...HOOKS, ...FLAGS])
  for (const flag of FLAGS) parseFlag(flag, request[flag])
  const hook = HOOKS.find((name) => request[name] !== undefined && typeof request[name] !== "function")
  if (hook) throw invalid(`${hook} is not a function.`, "Give a function, or leave it out.")
}

/**
 * Checks a request, as `rebuildReplica` does before any I/O.
 *
 * @throws {@link InvalidInputError} if it is malformed.
 */
export function parseRebuildRequest(request: RebuildRequest): ParsedRebuildRequest {
  checkShape(request)
  const { workloadKind, restorePod, ...rest } = request
  const namespace = parseNamespace(request.namespace)
  parseObjectName("a pod", request.name)
  parseRebuildId(request.id)
  if (request.workload !== undefined) parseObjectName("a workload", request.workload)
  if (request.node !== undefined) parseObjectName("a node", request.node)
  if (request.claimUids !== undefined) checkClaimUids(request.claimUids)
  if (request.fromSnapshots !== undefined) checkSnapshots(request.fromSnapshots)
  if (request.fromSnapshots && restorePod !== undefined) {
    throw invalid("The request names both snapshots and a restore pod.", "Restore from one or the other.")
  }
  if (request.nodeGraceMs !== undefined && !request.onlyIfVolumeLost) {
    throw invalid("A node's grace period counts only when the volume must be lost.", "Ask for both, or for neither.")
  }
  return {
    ...rest,
    workloadKinds: kindsFor(workloadKind),
    restorePod: restorePod === undefined ? undefined : parseRestorePod(restorePod, namespace),
    minHealthy: count("minHealthy", request.minHealthy ?? 1),
    nodeGraceMs: count("nodeGraceMs", request.nodeGraceMs ?? 300_000),
    stallGraceMs: count("stallGraceMs", request.stallGraceMs ?? 10_000)
  }
}
