import type { RebuildRequest } from "@volguard/core"
import { carryJournal, carryOver, decideRebuild, parseRebuildRequest, predictRebuild } from "@volguard/core/internal"
import type { ParsedRebuildRequest, RebuildObservation } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import { defineOperation, validated } from "../loop/define.js"
import { fromPass, passOf, type Operation } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { awaitRebuildChange } from "./changed.js"
import { observeRebuild } from "./observe.js"
import { performRebuildStep, readRebuild } from "./records.js"

/** Good for one pass. What it carries from a step to the next only saves requests, and is gone at the first wait or error. */
function onePass(request: ParsedRebuildRequest): Operation<Cluster> {
  let latest: RebuildObservation | undefined
  let carried: RebuildObservation | undefined
  let journal: Pick<RebuildObservation, "stored" | "lock"> | undefined
  let lastStep: RebuildObservation["lastStep"]
  function observe(cluster: Cluster): Effect.Effect<RebuildObservation, PortError> {
    if (journal) return observeRebuild(cluster, request, journal)
    if (carried && lastStep !== "DeleteClaim") return Effect.succeed(carried)
    // Each delete follows a live sight of the record, so that a cleanup stops all but the one under way.
    return Effect.flatMap(readRebuild(configMapJournal(cluster, request.namespace), request.id), (stored) =>
      carried && carried.stored?.version === stored?.version
        ? Effect.succeed(carried)
        : observeRebuild(cluster, request, { stored })
    )
  }
  return defineOperation({
    name: "rebuild",
    observe: Effect.map(Effect.flatMap(Cluster, observe), (observed) => {
      carried = journal = undefined
      return (latest = { ...observed, lastStep })
    }),
    decide: (observed, moment) => decideRebuild(request, observed, moment),
    perform: (step) =>
      Effect.map(performRebuildStep(request.namespace, step), (version) => {
        carried = latest && carryOver(latest, step, version)
        journal = latest && carryJournal(latest, step)
        lastStep = step._tag
      }),
    predict: predictRebuild,
    changed: (observed) => Effect.flatMap(Cluster, (cluster) => awaitRebuildChange(cluster, request, observed))
  })
}

/**
 * Brings a replica back under the same name on fresh claims, or on volumes restored from a backup.
 *
 * This deletes the replica's data on purpose: the claims that it finds at the start, once each, and nothing else.
 * Repeat it with the same `id` to resume. Once it has finished, a repeat does nothing.
 */
export const rebuildReplica = (request: RebuildRequest): Operation<Cluster> =>
  validated("rebuild", () => {
    const parsed = parseRebuildRequest(request)
    return fromPass("rebuild", (session) => passOf(onePass(parsed))(session))
  })
