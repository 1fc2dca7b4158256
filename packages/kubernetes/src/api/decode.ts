import type { Kind, KubeObject } from "@volguard/core"
import { isFields } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"

// Written by hand, not as schemas: objects pass through whole, by the thousand, and only their metadata is ours to check.

export const recordOf = (value: unknown): Record<string, unknown> => (isFields(value) ? value : {})

export const textOf = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined)

const isTextMap = (value: unknown): boolean =>
  value === undefined || (isFields(value) && Object.values(value).every((entry) => typeof entry === "string"))

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** An outage and not a refusal: whatever garbled the reply may have passed the write on. */
export const malformedReply = (purpose: string, problem: string): PortError =>
  new PortError({
    reason: "Unavailable",
    code: "MalformedReply",
    message: `Cannot ${purpose}: ${problem}.`,
    remedy: "Check that the kubeconfig's server is a Kubernetes API server."
  })

/** Checks a freshly parsed object, and fills in the `apiVersion` and `kind` that items of a list lack. */
export function decodeObject(kind: Kind, value: unknown, dryRun = false): KubeObject | undefined {
  const object = recordOf(value)
  const metadata = recordOf(object.metadata)
  // What a dry run would create was never stored, so it has no version.
  if (dryRun) metadata.resourceVersion ??= ""
  const stored = textOf(metadata.uid) && (dryRun || textOf(metadata.resourceVersion))
  if (!stored || !textOf(metadata.name) || !isTextMap(metadata.labels) || !isTextMap(metadata.annotations)) {
    return undefined
  }
  object.apiVersion ??= kind.apiVersion
  object.kind ??= kind.kind
  return value as KubeObject
}
