import type { Kind, KubeObject, Manifest, ObjectRef, Preconditions } from "../cluster/object.js"
import type { Json } from "../outcome/decision.js"

/** A JSON merge patch, in which `null` removes a field. */
export type MergePatch = { readonly [field: string]: Json | undefined }

/** One write to the Kubernetes API, with the preconditions that it must be sent with. */
export type ClusterWrite =
  | { readonly verb: "create"; readonly kind: Kind; readonly manifest: Manifest }
  | { readonly verb: "patch"; readonly ref: ObjectRef; readonly onlyIf: Preconditions; readonly patch: MergePatch }
  | {
      readonly verb: "delete"
      readonly ref: ObjectRef
      readonly onlyIf: Preconditions
      readonly gracePeriodSeconds?: number
    }

const refOf = (kind: Kind, { metadata: { namespace, name } }: KubeObject): ObjectRef =>
  kind.namespaced ? { kind, namespace, name } : { kind, name }

export const creation = (kind: Kind, manifest: Manifest): ClusterWrite => ({
  verb: "create",
  kind,
  manifest: { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest }
})

/** Lands only on the very version that was read. */
export function patchOf(kind: Kind, object: KubeObject, patch: MergePatch): ClusterWrite {
  const { uid, resourceVersion } = object.metadata
  return { verb: "patch", ref: refOf(kind, object), onlyIf: { uid, resourceVersion }, patch }
}

/** By UID alone unless `onlyIf` says more: right when the decision rests on nothing but the object's identity. */
export const deletionOf = (
  kind: Kind,
  object: KubeObject,
  onlyIf: Preconditions = { uid: object.metadata.uid }
): Extract<ClusterWrite, { verb: "delete" }> => ({ verb: "delete", ref: refOf(kind, object), onlyIf })
