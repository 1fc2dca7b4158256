import type { KubeObject, Live, Manifest } from "../cluster/object.js"
import { act, wait, type Act, type Wait } from "../outcome/decision.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { isFields } from "../json/fields.js"
import { fieldOf } from "../ownership/fields.js"
import { epochMsOf, parseNamespace, parseObjectName } from "../workloads/objects.js"

/** On every Lease that volguard makes. Its value says what the Lease is for. */
export const LEASE_LABEL = "volguard/lease"

/** One who wants to hold a Lease. */
export interface LeaseCandidate {
  readonly namespace: string
  readonly name: string
  /** Unique to this process. */
  readonly identity: string
  /** How long others must see the Lease unchanged before they take it. Rounded up to a second. */
  readonly leaseDurationMs: number
  /** Given to the Lease if it has to be made. */
  readonly labels?: Readonly<Record<string, string>>
}

/** Whoever's write succeeds holds the Lease. A `ReplaceLease` carries the UID and version that were read. */
export type LeaseStep =
  | { readonly _tag: "CreateLease"; readonly manifest: Manifest }
  | { readonly _tag: "ReplaceLease"; readonly lease: KubeObject }

/** The server insists on six digits of fraction. */
const microTime = (epochMs: number): string => new Date(epochMs).toISOString().replace("Z", "000Z")

function specOf<T>(lease: KubeObject, field: string, fallback: T): T {
  const value = fieldOf(lease.spec, field)
  return typeof value === typeof fallback ? (value as T) : fallback
}

const withSpec = (lease: KubeObject, fields: object): KubeObject => ({
  ...lease,
  spec: { ...(isFields(lease.spec) && lease.spec), ...fields }
})

/** Empty if nobody holds it. */
export const leaseHolderOf = (lease: KubeObject): string => specOf(lease, "holderIdentity", "")

export const releasedLease = (lease: KubeObject): KubeObject => withSpec(lease, { holderIdentity: "" })

/** When a held Lease was last renewed, if that is longer ago than it lasts. It trusts the holder's clock. */
export function abandonedLease(lease: KubeObject, now: number): string | undefined {
  const renewed = specOf(lease, "renewTime", "")
  const lapsesAt = (epochMsOf(renewed) ?? Infinity) + specOf(lease, "leaseDurationSeconds", 0) * 1000
  return leaseHolderOf(lease) !== "" && lapsesAt < now ? renewed : undefined
}

export function checkCandidate({ namespace, name, identity, leaseDurationMs }: LeaseCandidate): void {
  parseNamespace(namespace)
  parseObjectName("a Lease", name)
  if (identity && identity.length <= 512 && leaseDurationMs >= 1000 && leaseDurationMs <= 3_600_000) return
  throw new InvalidInputError(
    "InvalidElection",
    `The identity ${quoted(identity)} cannot hold a Lease for ${leaseDurationMs} ms.`,
    "Give an identity of 1 to 512 characters, and a duration from one second to one hour."
  )
}

/**
 * Takes, renews or waits for a Lease.
 *
 * @param unchangedForMs - How long the caller has seen this very version, by its own clock. The times in the Lease
 * are never compared with `now`, so clocks that disagree do no harm.
 */
export function decideLease(
  candidate: LeaseCandidate,
  lease: Live<KubeObject> | undefined,
  unchangedForMs: number,
  now: number
): Act<LeaseStep> | Wait {
  const { namespace, name, identity, labels } = candidate
  const subject = `Lease ${quoted(`${namespace}/${name}`)}`
  const leaseDurationSeconds = Math.ceil(candidate.leaseDurationMs / 1000)
  const renewal = { holderIdentity: identity, leaseDurationSeconds, renewTime: microTime(now) }
  const acquisition = { ...renewal, acquireTime: renewal.renewTime }
  if (lease === undefined) {
    const manifest = { metadata: { name, namespace, labels }, spec: { ...acquisition, leaseTransitions: 0 } }
    return act({ _tag: "CreateLease", manifest }, `Create ${subject}`)
  }
  const holder = leaseHolderOf(lease)
  if (holder === identity) return act({ _tag: "ReplaceLease", lease: withSpec(lease, renewal) }, `Renew ${subject}`)
  const leftMs = specOf(lease, "leaseDurationSeconds", leaseDurationSeconds) * 1000 - unchangedForMs
  if (holder !== "" && leftMs > 0) {
    return wait("LeaseHeld", `${subject} is held by ${quoted(holder)}.`, { retryAfterMs: leftMs })
  }
  const leaseTransitions = specOf(lease, "leaseTransitions", 0) + 1
  return act({ _tag: "ReplaceLease", lease: withSpec(lease, { ...acquisition, leaseTransitions }) }, `Take ${subject}`)
}
