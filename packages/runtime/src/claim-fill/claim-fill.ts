import { decideClaimFill, parseClaimFill } from "@volguard/core"
import type { ClaimFill, ClaimFillObservation, ClaimFillRequest, ClaimFillStep, Leftover } from "@volguard/core"
import {
  claimFillCleaned,
  claimFillLeftover,
  classNameOf,
  decideClaimFillCleanup,
  epochMsOf,
  FILL_ID_PREFIX,
  FILL_KEY,
  fillClassName,
  fillMarkerOf,
  isDnsSubdomain,
  parseNamespace
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import { awaitChange } from "../cluster/await-change.js"
import { Cluster } from "../cluster/port.js"
import { defineOperation, validated } from "../loop/define.js"
import { fromPass, passOf, type Operation } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { getClasses, getEach, sightingOf } from "../workloads/lookups.js"
import { readers } from "../workloads/readers.js"
import { performClusterWrite } from "../workloads/writes.js"

type Target = Pick<ClaimFillObservation, "target" | "volume"> & { readonly unfinished: boolean }

const readTarget = (cluster: Cluster, name: string | undefined, namespace: string): Effect.Effect<Target, PortError> =>
  Effect.gen(function* () {
    const [target] = yield* getEach(cluster, readers.claims, [name], namespace)
    const marker = target && fillMarkerOf(target)
    const unfinished = typeof marker === "object" && !marker.finishedUid
    const [volume] = unfinished ? yield* getEach(cluster, readers.volumes, [target?.spec.volumeName]) : []
    return { target, volume, unfinished }
  })

const observeFill = (fill: ClaimFill): Effect.Effect<ClaimFillObservation, PortError, Cluster> =>
  Effect.gen(function* () {
    const cluster = yield* Cluster
    const { operation, namespace, source } = fill
    const { target, volume, unfinished } = yield* readTarget(cluster, fill.target, namespace)
    const snapshot = operation === "restore" ? yield* readers.snapshots.get(cluster, source, namespace) : undefined
    const takenOf = target ? undefined : snapshot?.spec?.source?.persistentVolumeClaimName
    const [claim] = yield* getEach(cluster, readers.claims, [operation === "clone" ? source : takenOf], namespace)
    // A claim that is younger than the snapshot only has the name of the one that it was taken of.
    const takenAt = epochMsOf(snapshot?.metadata.creationTimestamp) ?? Infinity
    const sourceClaim = (epochMsOf(claim?.metadata.creationTimestamp) ?? 0) <= takenAt ? claim : undefined
    const found = { target, volume, snapshot, sourceClaim }
    const classNames = [fillClassName(fill, found), (sourceClaim && classNameOf(sourceClaim)) ?? ""]
    return { ...found, classes: !target || unfinished ? yield* getClasses(cluster, classNames) : [] }
  })

const performFillStep = ({ write }: ClaimFillStep): Effect.Effect<unknown, PortError, Cluster> =>
  Effect.flatMap(Cluster, (cluster) => performClusterWrite(cluster, write))

const fillClaim = (operation: ClaimFill["operation"], request: ClaimFillRequest): Operation<Cluster> =>
  validated(operation, () => {
    const fill = parseClaimFill(operation, request)
    const { namespace } = fill
    return defineOperation({
      name: operation,
      observe: observeFill(fill),
      decide: (observed) => decideClaimFill(fill, observed),
      perform: performFillStep,
      changed: ({ target, snapshot, sourceClaim }) =>
        Effect.flatMap(Cluster, (cluster) =>
          awaitChange(cluster, [
            sightingOf(readers.claims, fill.target, [target], namespace),
            operation === "clone"
              ? sightingOf(readers.claims, fill.source, [sourceClaim], namespace)
              : sightingOf(readers.snapshots, fill.source, [snapshot], namespace)
          ])
        )
    })
  })

/**
 * Makes the claim `target` as a copy of the claim `source`, through their CSI driver.
 *
 * On a WaitForFirstConsumer class the copy is made when a pod first uses it, and until then the answer is a wait.
 */
export const cloneClaim = (request: ClaimFillRequest): Operation<Cluster> => fillClaim("clone", request)

/**
 * Makes the claim `target` from the VolumeSnapshot `source`.
 *
 * On a WaitForFirstConsumer class it is filled when a pod first uses it, and until then the answer is a wait.
 */
export const restoreClaim = (request: ClaimFillRequest): Operation<Cluster> => fillClaim("restore", request)

/** Claims that have not been seen filled. Their ids are `pvc/<name>`. */
export const listClaimFillLeftovers = ({
  namespace
}: {
  readonly namespace: string
}): Effect.Effect<readonly Leftover[], PortError, Cluster> =>
  Effect.flatMap(Cluster, (cluster) => readers.claims.list(cluster, { namespace, labelSelector: FILL_KEY })).pipe(
    Effect.map((claims) => claims.flatMap((claim) => claimFillLeftover(claim) ?? []))
  )

/** Deletes the target of an unfinished fill, unless it has a volume by now. */
export const cleanupClaimFill = (request: { readonly namespace: string; readonly id: string }): Operation<Cluster> =>
  validated("cleanup", () => {
    const { id } = request
    const namespace = parseNamespace(request.namespace)
    const name = id.startsWith(FILL_ID_PREFIX) ? id.slice(FILL_ID_PREFIX.length) : ""
    return fromPass("cleanup", (session) => {
      let made: ClaimFillStep | undefined
      const operation = defineOperation({
        name: "cleanup",
        observe: Effect.flatMap(Cluster, (cluster) =>
          readTarget(cluster, isDnsSubdomain(name) ? name : undefined, namespace)
        ),
        decide: (observed: Target) => (made ? claimFillCleaned(name, made) : decideClaimFillCleanup(id, observed)),
        perform: (step: ClaimFillStep) => Effect.map(performFillStep(step), () => (made = step))
      })
      return passOf(operation)(session)
    })
  })
