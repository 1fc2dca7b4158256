import type { ClusterWrite } from "@volguard/core"
import type * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import type { PortError } from "../ports/port-error.js"

export function performClusterWrite(cluster: Cluster, write: ClusterWrite): Effect.Effect<unknown, PortError> {
  switch (write.verb) {
    case "create":
      return cluster.create(write.kind, write.manifest)
    case "patch":
      return cluster.patch(write.ref, write.patch, write.onlyIf)
    case "delete":
      return cluster.delete(write.ref, write.onlyIf, { gracePeriodSeconds: write.gracePeriodSeconds })
  }
}
