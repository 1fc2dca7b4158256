export type { RebuildCheckContext, RebuildRequest } from "./request.js"
export type { ReplicaClaim, ReplicaView, WantedPlacement, WorkloadKind } from "./workload-kind.js"
