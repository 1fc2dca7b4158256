import type { Kind, KubeObject, Live, Pod, WorkloadKind, WorkloadName } from "@volguard/core"
import { controllerOf, splitOrdinal, type ParsedRebuildRequest } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import type { PortError } from "../ports/port-error.js"
import { readers } from "../workloads/readers.js"

/** Where a workload was looked for, and what was there. */
export interface FoundWorkload {
  readonly workloadName: WorkloadName
  readonly workload?: Live<KubeObject>
}

/** Built-in kinds are decoded here. A user's `WorkloadKind` is given the object as it came. */
export function getWorkload(
  cluster: Cluster,
  kind: Kind,
  name: string,
  namespace: string
): Effect.Effect<Live<KubeObject> | undefined, PortError> {
  const reader = [readers.statefulSets, readers.instanceSets].find((each) => each.kind === kind)
  return reader ? reader.get(cluster, name, namespace) : cluster.get({ kind, namespace, name })
}

/** A kind that is only a guess may not be installed, or not be ours to read. Finding nothing deletes nothing. */
const unlessUnserved = <A>(read: Effect.Effect<A, PortError>): Effect.Effect<A | undefined, PortError> =>
  Effect.catchIf(
    read,
    ({ reason, code }) => code === "KindNotServed" || reason === "Forbidden",
    () => Effect.succeed(undefined)
  )

/** Asks the request, then the pod's controller, then the pod's name. */
export const findWorkload = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  pod: Pod | undefined
): Effect.Effect<FoundWorkload, PortError> =>
  Effect.gen(function* () {
    const owner = pod && controllerOf(pod)
    const ownerKind = request.workloadKinds.find(({ kind }) => kind.kind === owner?.kind)
    const name = request.workload ?? (ownerKind && owner?.name) ?? splitOrdinal(request.name)?.stem ?? request.name
    const [likeliest, ...others]: readonly [WorkloadKind, ...WorkloadKind[]] = ownerKind
      ? [ownerKind]
      : request.workloadKinds
    const workload = yield* getWorkload(cluster, likeliest.kind, name, request.namespace)
    for (const { kind } of workload ? [] : others) {
      const other = yield* unlessUnserved(getWorkload(cluster, kind, name, request.namespace))
      if (other) return { workloadName: { kind: kind.kind, name }, workload: other }
    }
    return { workloadName: { kind: likeliest.kind.kind, name }, workload }
  })
