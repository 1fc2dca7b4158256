import type { JournalRecord } from "@volguard/core"
import { quoted, rebuildKeyOf, type RebuildStep, type StoredRebuild } from "@volguard/core/internal"
import { RebuildRecordSchema } from "@volguard/core/schema"
import * as Effect from "effect/Effect"
import { Cluster } from "../cluster/port.js"
import { configMapJournal } from "../journal/config-map-journal.js"
import type { Journal } from "../journal/port.js"
import { performLockStep } from "../locking/workload-lock.js"
import { PortError } from "../ports/port-error.js"
import { quickGuard } from "../workloads/quick-check.js"
import { performClusterWrite } from "../workloads/writes.js"

const isRecord = quickGuard(RebuildRecordSchema)

export function decodeRebuild({ key, value, version }: JournalRecord): Effect.Effect<StoredRebuild, PortError> {
  if (isRecord(value) && rebuildKeyOf(value.id) === key) return Effect.succeed({ record: value, version })
  return new PortError({
    reason: "Refused",
    code: "UnreadableRecord",
    message: `The journal record ${quoted(key)} is not a rebuild's record of format 1.`,
    remedy: "If a newer volguard wrote it, upgrade. If it was edited, put back what it held."
  })
}

export const readRebuild = (journal: Journal, id: string): Effect.Effect<StoredRebuild | undefined, PortError> =>
  Effect.flatMap(journal.get(rebuildKeyOf(id)), (found) => (found ? decodeRebuild(found) : Effect.succeed(undefined)))

const isNotAdmitted = ({ reason }: PortError): boolean => reason === "Forbidden" || reason === "Invalid"

/** Gives the record's new version, if the step wrote it. */
export const performRebuildStep = (
  namespace: string,
  step: RebuildStep
): Effect.Effect<string | undefined, PortError, Cluster> =>
  Effect.gen(function* () {
    const cluster = yield* Cluster
    const journal = configMapJournal(cluster, namespace)
    if (step._tag === "FenceNudge") {
      return yield* Effect.as(
        Effect.catchIf(performClusterWrite(cluster, step.write), isNotAdmitted, () => Effect.void),
        undefined
      )
    }
    if (!("record" in step)) {
      yield* "write" in step ? performClusterWrite(cluster, step.write) : performLockStep(journal, step)
      return undefined
    }
    const { record, version, vet } = step
    if (vet?.verb === "create") yield* cluster.create(vet.kind, vet.manifest, { dryRun: true })
    const key = rebuildKeyOf(record.id)
    return (yield* version === undefined ? journal.create(key, record) : journal.replace(key, version, record)).version
  })
