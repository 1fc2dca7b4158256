import { randomUUID } from "node:crypto"
import { hostname } from "node:os"
import { decideLease, kinds, type InvalidInputError, type LeaseCandidate, type Wait } from "@volguard/core"
import { checkCandidate, leaseHolderOf, releasedLease } from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Cluster } from "../cluster/port.js"
import { firstOf, within } from "../loop/race.js"
import { isStale, PortError } from "../ports/port-error.js"
import { checking } from "./checking.js"
import { inParting } from "./parting.js"

/** What a candidate learns. `Waiting` and `Failed` come at every try. */
export type ElectionEvent =
  | { readonly type: "Leading" | "Lost" }
  | { readonly type: "Waiting"; readonly message: string }
  | { readonly type: "Failed"; readonly error: PortError }

/** Which Lease to stand for. */
export interface ElectionOptions {
  readonly cluster: Cluster
  readonly namespace: string
  readonly name: string
  /** Unique to this process. By default the host's name and a random id. */
  readonly identity?: string
  /**
   * How long a standby waits for a silent leader: 15 seconds by default. A leader renews every fifth of this,
   * and stops work if it has not managed to for two thirds.
   */
  readonly leaseDurationMs?: number
  /** Given to the Lease if it has to be made. */
  readonly labels?: Readonly<Record<string, string>>
  readonly onEvent?: (event: ElectionEvent) => void
}

/** Not the wall clock, which may jump. */
const monotonicMs = Effect.map(Clock.currentTimeNanos, (nanos) => Number(nanos / 1_000_000n))

export function candidateOf(options: ElectionOptions): LeaseCandidate {
  const { namespace, name, labels, identity = `${hostname()}_${randomUUID()}`, leaseDurationMs = 15_000 } = options
  const candidate = { namespace, name, labels, identity, leaseDurationMs }
  checkCandidate(candidate)
  return candidate
}

function campaign<A, E, R>(
  { cluster, onEvent }: ElectionOptions,
  candidate: LeaseCandidate,
  work: Effect.Effect<A, E, R>
): Effect.Effect<A, E, R> {
  const ref = { kind: kinds.Lease, namespace: candidate.namespace, name: candidate.name }
  const retryMs = candidate.leaseDurationMs / 5
  const tenureMs = (candidate.leaseDurationMs * 2) / 3
  const unanswered = (): PortError =>
    new PortError({ reason: "Unavailable", message: "The Lease's server does not answer." })
  let seen = { version: "", at: 0 }
  let heldUntil = 0

  const attempt: Effect.Effect<"held" | "unknown" | Wait> = Effect.gen(function* () {
    const lease = yield* cluster.get(ref)
    // Taken before the write is sent, so that our tenure ends before any standby's wait does.
    const at = yield* monotonicMs
    const version = `${lease?.metadata.uid}/${lease?.metadata.resourceVersion}`
    if (version !== seen.version) seen = { version, at }
    const decision = decideLease(candidate, lease, at - seen.at, yield* Clock.currentTimeMillis)
    if (decision._tag === "Wait") return decision
    const { step } = decision
    yield* step._tag === "CreateLease" ? cluster.create(ref.kind, step.manifest) : cluster.replace(ref.kind, step.lease)
    heldUntil = at + tenureMs
    return "held" as const
  }).pipe(
    (write) => firstOf([write, Effect.delay(Effect.failSync(unanswered), tenureMs / 2)]),
    Effect.catchAll((error) => {
      if (!isStale(error)) onEvent?.({ type: "Failed", error })
      return Effect.succeed("unknown" as const)
    })
  )

  const acquire = Effect.gen(function* () {
    for (let result = yield* attempt; result !== "held"; result = yield* attempt) {
      if (result !== "unknown") onEvent?.({ type: "Waiting", message: result.message })
      yield* Effect.sleep(result === "unknown" ? retryMs : Math.min(retryMs, result.retryAfterMs))
    }
  })

  const keepUntilLost = Effect.gen(function* () {
    for (;;) {
      const leftMs = heldUntil - (yield* monotonicMs)
      const result = Option.getOrUndefined(yield* within(Effect.delay(attempt, retryMs), leftMs))
      if (result !== "held" && result !== "unknown") return Option.none<A>()
    }
  })

  const release = Effect.flatMap(
    Effect.suspend(() => cluster.get(ref)),
    (lease) =>
      lease && leaseHolderOf(lease) === candidate.identity
        ? cluster.replace(ref.kind, releasedLease(lease))
        : Effect.void
  )

  return Effect.gen(function* () {
    for (;;) {
      yield* acquire
      onEvent?.({ type: "Leading" })
      const result = yield* firstOf([Effect.asSome(work), keepUntilLost])
      if (Option.isSome(result)) return result.value
      onEvent?.({ type: "Lost" })
    }
  }).pipe(Effect.ensuring(inParting(release)))
}

/**
 * Runs `work` while this process holds a Lease. If the Lease is lost, `work` is interrupted, and begun again when it
 * is regained. On ending or being interrupted it gives the Lease up, so that a standby need not wait.
 *
 * A Lease is no fence: a paused process can outlive its tenure, so the writes of `work` still need preconditions.
 */
export const whileLeader = <A, E, R>(
  options: ElectionOptions,
  work: Effect.Effect<A, E, R>
): Effect.Effect<A, E | InvalidInputError, R> =>
  Effect.flatMap(
    checking(() => candidateOf(options)),
    (candidate) => campaign(options, candidate, work)
  )
