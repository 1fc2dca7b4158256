// The reads that only a rebuild that has deleted nothing yet needs.
import { formatSelector, type ClusterNode, type Live, type PersistentVolume, type Pod } from "@volguard/core"
import type { PersistentVolumeClaim, ReplicaView } from "@volguard/core"
import { claimNamesOf, isNodeLocal, peersAmong, peersToVet } from "@volguard/core/internal"
import { asksForBackup, REBUILD_LABEL, requirementsOf, templateClassName } from "@volguard/core/internal"
import type { ParsedRebuildRequest, PeerClaims, RebuildObservation } from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Cluster } from "../cluster/port.js"
import type { PortError } from "../ports/port-error.js"
import { attemptPromise } from "../promises/bridge.js"
import { both, getClasses, getEach } from "../workloads/lookups.js"
import { readers } from "../workloads/readers.js"

/** The pods that the caller's `isHealthy` approves, if the request has one. */
export function askHealth(
  { isHealthy }: ParsedRebuildRequest,
  pods: readonly Pod[]
): Effect.Effect<readonly string[] | undefined, PortError> {
  if (!isHealthy) return Effect.succeed(undefined)
  const healthy = Effect.filter(pods, (pod) => attemptPromise(() => isHealthy(pod)), { concurrency: 8 })
  return Effect.map(healthy, (approved) => approved.map(({ metadata }) => metadata.uid))
}

/** The named nodes, and every node that one of the volumes may be reached from. A failed list fails it all. */
const readNodes = (
  cluster: Cluster,
  names: readonly (string | undefined)[],
  volumes: readonly PersistentVolume[]
): Effect.Effect<Live<ClusterNode>[], PortError> =>
  Effect.gen(function* () {
    const terms = volumes.flatMap(({ spec }) => spec.nodeAffinity?.required?.nodeSelectorTerms ?? [])
    const selectors = new Set(terms.map(({ matchExpressions }) => formatSelector(requirementsOf(matchExpressions))))
    const nodes = yield* getEach(cluster, readers.nodes, names)
    for (const labelSelector of selectors) nodes.push(...(yield* readers.nodes.list(cluster, { labelSelector })))
    return [...new Map(nodes.map((node) => [node.metadata.name, node])).values()]
  })

/** Adds the classes, snapshots, bound volumes and nodes. */
export const withSurroundings = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  replica: ReplicaView,
  observed: RebuildObservation
): Effect.Effect<RebuildObservation, PortError> =>
  Effect.gen(function* () {
    const known = new Set(observed.volumes.map(({ metadata }) => metadata.name))
    const oldVolumes = observed.stored?.record.claims.map(({ volume }) => volume?.name) ?? []
    const unread = [...observed.claims.map(({ spec }) => spec.volumeName), ...oldVolumes].filter(
      (name) => !known.has(name ?? "")
    )
    const [bound, classes] = yield* both(
      getEach(cluster, readers.volumes, unread),
      getClasses(cluster, replica.claims.map(templateClassName))
    )
    const snapshots = yield* getEach(
      cluster,
      readers.snapshots,
      Object.values(request.fromSnapshots ?? {}),
      request.namespace
    )
    const volumes = [...observed.volumes, ...bound]
    const restores = observed.stored?.record.helperPod !== undefined
    // A plan goes on past the commit with these nodes, and would take one that was not read for gone.
    const forcible = request.allowForceDelete ? observed.pod?.spec.nodeName : undefined
    const nodes = yield* readNodes(cluster, [request.node, forcible], restores ? volumes : volumes.filter(isNodeLocal))
    return { ...observed, classes, snapshots, volumes, nodes }
  })

const readPeerClaims = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  replica: ReplicaView,
  peers: readonly Pod[],
  healthyUids: readonly string[] | undefined
): Effect.Effect<PeerClaims, PortError> =>
  Effect.gen(function* () {
    const scene = { request, replica, healthyUids, now: yield* Clock.currentTimeMillis }
    const peerClaims = new Map<string, Live<PersistentVolumeClaim>[]>()
    for (;;) {
      const next = peersToVet(peers, peerClaims, scene)
      if (next.length === 0) return peerClaims
      const found = yield* getEach(cluster, readers.claims, next.flatMap(claimNamesOf), request.namespace)
      for (const { metadata } of next) peerClaims.set(metadata.name, found)
    }
  })

/** Adds the surroundings, the peers and the caller's verdicts: all that the guards need. */
export const withChecks = (
  cluster: Cluster,
  request: ParsedRebuildRequest,
  replica: ReplicaView,
  observed: RebuildObservation
): Effect.Effect<RebuildObservation, PortError> =>
  Effect.gen(function* () {
    const { namespace, check } = request
    const { workload, pod } = observed
    const readPeers = Effect.gen(function* () {
      const pods = yield* readers.pods.list(cluster, { namespace, labelSelector: replica.selector })
      const peers = peersAmong(pods, workload, replica)
      const healthyUids = yield* askHealth(request, peers)
      const answer: unknown = check && workload && (yield* attemptPromise(() => check({ workload, pod, peers })))
      // Any answer is an objection, so that a check written to return true or false fails safe.
      const objection = answer === undefined || answer === null ? undefined : String(answer)
      const peerClaims = yield* readPeerClaims(cluster, request, replica, peers, healthyUids)
      return { healthyUids, pods, peerClaims, objection }
    })
    const readHeld = asksForBackup(request)
      ? Effect.succeed([])
      : readers.volumes.list(cluster, { labelSelector: REBUILD_LABEL })
    const [[surrounded, heldVolumes], { healthyUids, ...checks }] = yield* both(
      both(withSurroundings(cluster, request, replica, observed), readHeld),
      readPeers
    )
    return { ...surrounded, healthyUids, checks: { ...checks, heldVolumes } }
  })
