import {
  decideClaimExpansion,
  kinds,
  type ClaimExpansionObserved,
  type ClaimRequestStep,
  type ClaimSurroundings,
  type ExpandClaimRequest,
  type PersistentVolumeClaim,
  type Pod
} from "@volguard/core"
import { checkClaimExpansion, loweringRefused, neededAround } from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { awaitChange, type Sighting } from "../cluster/await-change.js"
import { Cluster } from "../cluster/port.js"
import { defineOperation, validated } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import { PortError } from "../ports/port-error.js"
import { getEach } from "../workloads/lookups.js"
import { readerOf, readers } from "../workloads/readers.js"
import { ResourceQuotaSchema, VolumeAttachmentSchema } from "./schemas.js"

export const FIELD_MANAGER = "volguard"

const quotaReader = readerOf(kinds.ResourceQuota, ResourceQuotaSchema)
const attachmentReader = readerOf(kinds.VolumeAttachment, VolumeAttachmentSchema)

/** Reads what the decision on these claims will look at, and no more. */
export const observeSurroundings = (
  cluster: Cluster,
  goal: { readonly namespace: string; readonly sizeBytes: bigint; readonly offline?: boolean },
  claims: readonly PersistentVolumeClaim[],
  podsAtHand: readonly Pod[] = []
): Effect.Effect<ClaimSurroundings, PortError> =>
  Effect.gen(function* () {
    const { namespace } = goal
    const needed = neededAround(claims, goal, podsAtHand)
    const classes = yield* getEach(cluster, readers.storageClasses, needed.classNames)
    const volumes = yield* getEach(cluster, readers.volumes, needed.volumeNames)
    const pods = needed.allPods ? yield* readers.pods.list(cluster, { namespace }) : podsAtHand
    const toDetach = needed.toDetach(pods)
    const attachments = toDetach.length > 0 ? yield* attachmentReader.list(cluster) : []
    return {
      classes,
      volumes,
      pods,
      quotas: needed.quotas ? yield* quotaReader.list(cluster, { namespace }) : [],
      attachments: attachments.filter(({ spec }) => toDetach.includes(spec.source.persistentVolumeName ?? ""))
    }
  })

/** A replica may be down until one of these goes, so they are watched and not polled. */
export const attachmentSightings = ({ attachments }: ClaimSurroundings): readonly Sighting[] =>
  attachments.map((seen) => ({ query: { kind: kinds.VolumeAttachment, name: seen.metadata.name }, seen: [seen] }))

/** Sets a claim's request, or with `dryRun` has the API server vet that. */
export const setClaimRequest = (
  cluster: Cluster,
  namespace: string,
  { _tag, name, size, onlyIf }: ClaimRequestStep,
  dryRun = false
): Effect.Effect<unknown, PortError> => {
  const patch = { spec: { resources: { requests: { storage: size } } } }
  return cluster
    .patch(readers.claims.ref(name, namespace), patch, onlyIf, { fieldManager: FIELD_MANAGER, dryRun })
    .pipe(
      Effect.mapError((error) => {
        if (_tag !== "LowerRequest" || error.reason !== "Invalid") return error
        const { code, message, remedy } = loweringRefused(name, size, error.message)
        return new PortError({ reason: "Refused", code, message, remedy })
      })
    )
}

/**
 * Grows a PersistentVolumeClaim: checks its class, binding and quota, raises its request, and follows its status until
 * the capacity is there. It keeps no record, so there is nothing for a crash to leave.
 */
export const expandClaim = (request: ExpandClaimRequest): Operation<Cluster> =>
  validated("expand", () => {
    const { sizeBytes } = checkClaimExpansion(request)
    const { name, namespace, offline } = request
    return defineOperation<ClaimExpansionObserved, ClaimRequestStep, Cluster>({
      name: "expand",
      observe: Effect.gen(function* () {
        const cluster = yield* Cluster
        const claim = yield* readers.claims.get(cluster, name, namespace)
        const around = yield* observeSurroundings(cluster, { namespace, sizeBytes, offline }, claim ? [claim] : [])
        return { ...around, claim }
      }),
      decide: (observed) => decideClaimExpansion(request, observed),
      perform: (step) => Effect.flatMap(Cluster, (cluster) => setClaimRequest(cluster, namespace, step)),
      changed: (observed) =>
        Effect.flatMap(Cluster, (cluster) =>
          awaitChange(cluster, [
            { query: { kind: kinds.PersistentVolumeClaim, namespace, name }, seen: [observed.claim] },
            ...attachmentSightings(observed)
          ])
        )
    })
  })
