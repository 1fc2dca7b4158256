import { kinds, type ObjectRef, type Refuse } from "@volguard/core"
import { judgeIdentities } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import type { Cluster, Query } from "../cluster/port.js"
import { PortError } from "../ports/port-error.js"

export type Side = "host" | "guest"

export const ALL_CLASSES: Query = { kind: kinds.StorageClass }

export const classRef = (name: string): ObjectRef => ({ kind: kinds.StorageClass, name })

/** Says which of the two clusters failed. */
export const blame = (
  side: Side,
  { reason, message, code, remedy, status, fields, retryAfterMs }: PortError
): PortError =>
  new PortError({ reason, message: `In the ${side}: ${message}`, code, remedy, status, fields, retryAfterMs })

export const inThe = <A>(side: Side, effect: Effect.Effect<A, PortError>): Effect.Effect<A, PortError> =>
  Effect.mapError(effect, (error) => blame(side, error))

/** The UID of `kube-system`, which is made with the cluster and cannot be deleted. */
export const identityOf = (cluster: Cluster): Effect.Effect<string, PortError> =>
  Effect.flatMap(
    Effect.suspend(() => cluster.get({ kind: kinds.Namespace, name: "kube-system" })),
    (namespace) =>
      namespace
        ? Effect.succeed(namespace.metadata.uid)
        : new PortError({
            reason: "Unavailable",
            code: "NoClusterIdentity",
            message: "There is no namespace kube-system to know the cluster by."
          })
  )

/** Refuses a host that is the guest, before anything is written to either. */
export const judgeClusters = (host: Cluster, guest: Cluster): Effect.Effect<Refuse | undefined, PortError> =>
  Effect.zipWith(identityOf(host), identityOf(guest), judgeIdentities, { concurrent: true })
