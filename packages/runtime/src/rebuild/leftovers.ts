import type { Leftover } from "@volguard/core"
import {
  decideRebuildCleanup,
  parseNamespace,
  REBUILD_KEY_PREFIX,
  REBUILD_LABEL,
  rebuildKeyOf,
  rebuildLeftovers,
  type RebuildRemains
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import { listLocks } from "../locking/workload-lock.js"
import { defineOperation, validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { readers } from "../workloads/readers.js"
import { readRecordedObjects } from "./observe.js"
import { decodeRebuild, performRebuildStep, readRebuild } from "./records.js"

/** Unfinished rebuilds, and whatever ended ones have left, even if their records are lost. */
export const listRebuildLeftovers = ({
  namespace
}: {
  readonly namespace: string
}): Effect.Effect<readonly Leftover[], PortError, Cluster> =>
  Effect.gen(function* () {
    const cluster = yield* Cluster
    const journal = configMapJournal(cluster, namespace)
    const stored = yield* Effect.flatMap(journal.list(REBUILD_KEY_PREFIX), Effect.forEach(decodeRebuild))
    const labelSelector = REBUILD_LABEL
    const pods = yield* readers.pods.list(cluster, { namespace, labelSelector })
    const claims = yield* readers.claims.list(cluster, { namespace, labelSelector })
    const volumes = yield* readers.volumes.list(cluster, { labelSelector })
    return rebuildLeftovers(
      stored.map(({ record }) => record),
      yield* listLocks(journal),
      [...pods, ...claims, ...volumes.filter(({ spec }) => spec.claimRef?.namespace === namespace)]
    )
  })

const observeRemains = (namespace: string, id: string): Effect.Effect<RebuildRemains, PortError, Cluster> =>
  Effect.gen(function* () {
    const cluster = yield* Cluster
    const journal = configMapJournal(cluster, namespace)
    const stored = yield* readRebuild(journal, id)
    const locks = (yield* listLocks(journal)).filter(({ holder }) => holder.recordKey === rebuildKeyOf(id))
    const objects = stored ? yield* readRecordedObjects(cluster, namespace, stored.record) : { volumes: [], claims: [] }
    return { namespace, stored, locks, ...objects }
  })

/** Abandons a rebuild and frees its lock. It deletes no data, and the id never deletes again. */
export const cleanupRebuild = (request: { readonly namespace: string; readonly id: string }): Operation<Cluster> =>
  validated("cleanup", () => {
    const namespace = parseNamespace(request.namespace)
    return defineOperation({
      name: "cleanup",
      observe: observeRemains(namespace, request.id),
      decide: (remains) => decideRebuildCleanup(request.id, remains),
      perform: (step) => performRebuildStep(namespace, step)
    })
  })
