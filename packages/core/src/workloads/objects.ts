import type { KubeObject, OwnerReference, Preconditions } from "../cluster/object.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { isDnsLabel, isDnsSubdomain } from "../selectors/syntax.js"
import type { ObjectCondition } from "./views.js"

export const isTerminating = (object: KubeObject): boolean => object.metadata.deletionTimestamp !== undefined

export const named = <T extends KubeObject>(objects: readonly T[], name: string | undefined): T | undefined =>
  objects.find(({ metadata }) => metadata.name === name)

export const controllerOf = (object: KubeObject): OwnerReference | undefined =>
  object.metadata.ownerReferences?.find((owner) => owner.controller === true)

/** Preconditions that hold only while the object is exactly as it was read. */
export const unchanged = ({ metadata: { uid, resourceVersion } }: KubeObject): Required<Preconditions> => ({
  uid,
  resourceVersion
})

export const conditionOf = (
  object: { readonly status?: { readonly conditions?: readonly ObjectCondition[] } },
  type: string
): ObjectCondition | undefined => object.status?.conditions?.find((condition) => condition.type === type)

/** Epoch milliseconds of an RFC 3339 time, if it is one. */
export function epochMsOf(time: string | null | undefined): number | undefined {
  const epochMs = Date.parse(time ?? "")
  return Number.isNaN(epochMs) ? undefined : epochMs
}

const invalidName = (what: string, name: unknown, rule: string): InvalidInputError =>
  new InvalidInputError(
    "InvalidObjectName",
    `${quoted(String(name))} cannot be the name of ${what}.`,
    `Use ${rule}, starting and ending with a letter or digit.`
  )

/** Checks the name of a pod, claim, set, class, snapshot or node. `what` reads as in "the name of a pod". */
export function parseObjectName(what: string, name: unknown): string {
  if (typeof name === "string" && isDnsSubdomain(name)) return name
  throw invalidName(what, name, "up to 253 lower-case letters, digits, hyphens and dots")
}

export function parseNamespace(name: unknown): string {
  if (typeof name === "string" && isDnsLabel(name)) return name
  throw invalidName("a namespace", name, "up to 63 lower-case letters, digits and hyphens")
}
