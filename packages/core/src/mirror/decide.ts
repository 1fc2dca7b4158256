import { kinds } from "../cluster/kinds.js"
import type { Cached, KubeObject, Live, Manifest } from "../cluster/object.js"
import { refuse, type Decision, type Refuse, type Verdict } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { decideOwned, judgeOwned, listed, type OwnedRequest, type OwnedStep } from "../ownership/decide.js"
import { standingOf, type OwnerMarker } from "../ownership/marker.js"
import { isTerminating } from "../workloads/objects.js"
import { isDefaultClass, isSelected } from "./draft.js"
import type { MirrorPolicy, MirrorRules } from "./policy.js"

/** What is known about one class name. */
export interface MirrorObservation {
  readonly name: string
  /** The host cluster's identity: the UID of its `kube-system` namespace. */
  readonly hostId: string
  /** The host's class, transformed; `absent` if it is gone or not selected; `unknown` if the host could not be read. */
  readonly wanted: Manifest | "absent" | "unknown"
  readonly guest: Live<KubeObject> | undefined
  /** Gives the names of the guest's default classes that are not ours. Called only if `wanted` is a default. */
  readonly otherDefaults: () => readonly string[]
}

export interface CachedMirrorObservation extends Omit<MirrorObservation, "guest"> {
  readonly guest: Cached<KubeObject> | undefined
}

type Permissions = Pick<MirrorPolicy, "owner" | "markerKey" | "allowAdopt" | "allowReplace">
type Wish = Omit<MirrorObservation, "guest">

const IMMUTABLE_FIELDS = ["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"]

const markerOf = ({ owner, markerKey }: Permissions, hostId: string): OwnerMarker => ({
  owner,
  key: markerKey,
  source: hostId
})

/** Spelt out, since to leave one of these unset is to ask for the default, and that may need a replacement. */
const withDefaults = (wanted: Manifest): Manifest => ({
  ...wanted,
  parameters: wanted.parameters ?? {},
  reclaimPolicy: wanted.reclaimPolicy ?? "Delete",
  volumeBindingMode: wanted.volumeBindingMode ?? "Immediate"
})

const requestOf = (policy: Permissions, { name, hostId, wanted }: Wish): OwnedRequest => ({
  ref: { kind: kinds.StorageClass, name },
  marker: markerOf(policy, hostId),
  wanted: typeof wanted === "string" ? wanted : withDefaults(wanted),
  immutableFields: IMMUTABLE_FIELDS,
  allowAdopt: policy.allowAdopt,
  allowReplace: policy.allowReplace,
  showValues: true
})

/** With two defaults, a claim that names no class gets the newer. */
function judgeDefault({ name, wanted, otherDefaults }: Wish): Refuse | undefined {
  if (typeof wanted === "string" || !isDefaultClass(wanted)) return undefined
  const others = otherDefaults().filter((other) => other !== name)
  if (others.length === 0) return undefined
  return refuse(
    "DefaultClassTaken",
    `StorageClass ${quoted(name)} would be a default beside the guest's own: ${listed(others.sort().map(quoted))}.`,
    "Stop carrying the default over, or take the default annotation off the guest's class.",
    { canClear: true }
  )
}

/** Picks the next move for one StorageClass in a guest. The limit on deletes spans classes, and is the caller's. */
export function decideMirror(
  policy: Pick<MirrorPolicy, "owner" | "markerKey" | "allowAdopt" | "allowReplace">,
  observed: MirrorObservation
): Decision<OwnedStep> {
  const decision = decideOwned(requestOf(policy, observed), observed.guest)
  return decision._tag === "Refuse" ? decision : (judgeDefault(observed) ?? decision)
}

/** As `decideMirror`, from a cache: `undefined` means that a write seems due. */
export function judgeMirror(policy: Permissions, observed: CachedMirrorObservation): Verdict | undefined {
  const verdict = judgeOwned(requestOf(policy, observed), observed.guest)
  return verdict?._tag === "Refuse" ? verdict : (judgeDefault(observed) ?? verdict)
}

export const otherDefaultsOf = (policy: Permissions, hostId: string, guestClasses: Iterable<KubeObject>): string[] =>
  [...guestClasses]
    .filter((each) => isDefaultClass(each) && standingOf(each, markerOf(policy, hostId)) !== "ours")
    .map(({ metadata }) => metadata.name)

/** Whether a guest's class looks due for deletion. For counting only: it justifies no delete. */
export const isOrphanedCopy = (
  rules: MirrorRules,
  hostId: string,
  hostClass: KubeObject | undefined,
  guestClass: KubeObject | undefined
): boolean =>
  guestClass !== undefined &&
  !isSelected(rules, hostClass) &&
  !isTerminating(guestClass) &&
  standingOf(guestClass, markerOf(rules, hostId)) === "ours"

export const judgeIdentities = (hostId: string, guestId: string): Refuse | undefined =>
  hostId === guestId
    ? refuse(
        "HostIsGuest",
        `The host and the guest are the same cluster (${quoted(hostId)}).`,
        "Check both kubeconfigs and their contexts."
      )
    : undefined
