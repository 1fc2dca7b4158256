import { kinds, type Kind, type KubeObject, type Live, type ObjectRef } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import {
  ClusterNodeSchema,
  InstanceSetSchema,
  PersistentVolumeClaimSchema,
  PersistentVolumeSchema,
  PodSchema,
  StatefulSetSchema,
  StorageClassSchema,
  VolumeSnapshotSchema
} from "@volguard/core/schema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import type * as Schema from "effect/Schema"
import type { Cluster, Query } from "../cluster/port.js"
import { PortError } from "../ports/port-error.js"
import { quickCheck } from "./quick-check.js"

/** Reads objects of one kind, and checks the fields that the view names. `namespace` is for namespaced kinds. */
export interface Reader<View extends KubeObject> {
  readonly kind: Kind
  ref(name: string, namespace?: string): ObjectRef
  get(cluster: Cluster, name: string, namespace?: string): Effect.Effect<Live<View> | undefined, PortError>
  list(cluster: Cluster, query?: Omit<Query, "kind">): Effect.Effect<readonly Live<View>[], PortError>
  /** Gives the very object back, so no field is lost or moved. */
  decode(object: Live<KubeObject>): Effect.Effect<Live<View>, PortError>
}

function unreadable(kind: Kind, object: KubeObject, issue: ParseResult.ParseIssue): PortError {
  const [first] = ParseResult.ArrayFormatter.formatIssueSync(issue)
  return new PortError({
    reason: "Refused",
    code: "UnreadableObject",
    message: `${kind.kind} ${quoted(object.metadata.name)} has a missing or malformed ${quoted(first?.path.join(".") ?? "")}.`,
    remedy: "Correct that field. If Kubernetes itself wrote it so, report this with the cluster's version."
  })
}

export function readerOf<View extends KubeObject>(kind: Kind, schema: Schema.Schema<View>): Reader<View> {
  const validate = ParseResult.decodeUnknownEither(schema)
  const surelyConforms = quickCheck(schema)
  const ref = (name: string, namespace?: string): ObjectRef =>
    kind.namespaced ? { kind, namespace, name } : { kind, name }
  const decode = (object: Live<KubeObject>): Effect.Effect<Live<View>, PortError> => {
    if (surelyConforms(object)) return Effect.succeed(object as Live<View>)
    const checked = validate(object)
    return Either.isRight(checked) ? Effect.succeed(object as Live<View>) : unreadable(kind, object, checked.left)
  }
  return {
    kind,
    ref,
    decode,
    get: (cluster, name, namespace) =>
      Effect.flatMap(cluster.get(ref(name, namespace)), (found) => (found ? decode(found) : Effect.succeed(undefined))),
    list: (cluster, query) =>
      Effect.flatMap(cluster.list({ ...query, kind }), ({ items }) => Effect.forEach(items, decode))
  }
}

export const readers = {
  pods: readerOf(kinds.Pod, PodSchema),
  claims: readerOf(kinds.PersistentVolumeClaim, PersistentVolumeClaimSchema),
  volumes: readerOf(kinds.PersistentVolume, PersistentVolumeSchema),
  statefulSets: readerOf(kinds.StatefulSet, StatefulSetSchema),
  instanceSets: readerOf(kinds.InstanceSet, InstanceSetSchema),
  storageClasses: readerOf(kinds.StorageClass, StorageClassSchema),
  nodes: readerOf(kinds.Node, ClusterNodeSchema),
  snapshots: readerOf(kinds.VolumeSnapshot, VolumeSnapshotSchema)
} as const
