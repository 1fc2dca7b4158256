import { InvalidInputError, wait, type MirrorPolicy } from "@volguard/core"
import {
  checkedNumber,
  checkMirrorFields,
  LEASE_LABEL,
  parseMirrorPolicy,
  quoted,
  toOutcome
} from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import { checking } from "../controller/checking.js"
import { candidateOf, whileLeader, type ElectionEvent } from "../controller/leadership.js"
import type { PortError } from "../ports/port-error.js"
import type { GuestOptions, GuestStatus, MirrorControllerOptions, MirrorEvent, MirrorStatus } from "./contract.js"
import { makeDeleteBudget } from "./delete-budget.js"
import { makeFeed } from "./feed.js"
import { makeGuestWorker, problemOf, type Guest, type GuestWorker, type Shared } from "./guest.js"
import { count, renderMetrics, type Tally } from "./metrics.js"
import { checkedCluster } from "./single-pass.js"

/** A running mirror. It opens no port and handles no signal: it ends with its scope. */
export interface MirrorController {
  /** Starts mirroring into a guest. Fails if its name is taken or its policy is malformed. */
  addGuest(guest: GuestOptions): Effect.Effect<void, InvalidInputError>
  /** Ends once the work on that guest has stopped. Its classes stay, and its connection is the caller's to close. */
  removeGuest(name: string): Effect.Effect<void>
  status(): MirrorStatus
  /** In Prometheus' text format. */
  metrics(): string
}

/** The guests' workers during one spell of leadership. */
interface Term {
  readonly workers: Map<string, GuestWorker>
  readonly isReady: () => boolean
  readonly start: (guest: Guest) => void
  readonly stop: (name: string) => Effect.Effect<void>
}

const MAX_WINDOW_MS = 30 * 86_400_000

function checkedGuest(
  defaults: MirrorPolicy,
  { name, cluster, ...overrides }: GuestOptions,
  taken: boolean
): Pick<Guest, "name" | "cluster" | "rules"> {
  if (typeof name !== "string" || name === "" || name.length > 253 || taken) {
    const problem = taken ? "is taken" : "is empty or longer than 253 characters"
    throw new InvalidInputError("InvalidGuest", `The guest name ${quoted(String(name))} ${problem}.`, "Choose another.")
  }
  checkMirrorFields(overrides, ["name", "cluster"])
  // A field that is present and undefined must not undo the controller's selector.
  const given = Object.entries<unknown>(overrides).filter(([, value]) => value !== undefined)
  return {
    name,
    cluster: checkedCluster("guest", cluster),
    rules: parseMirrorPolicy({ ...defaults, ...Object.fromEntries(given) })
  }
}

const standingBy = ({ name, addedAt }: Guest): GuestStatus => ({
  name,
  connected: false,
  queued: 0,
  outcome: toOutcome(wait("StandingBy", "This process does not hold the mirror's Lease."), [], addedAt)
})

const openTerm = (
  shared: Omit<Shared, "hostFeed">
): Effect.Effect<Term & { readonly run: Effect.Effect<never> }, never, Scope.Scope> =>
  Effect.gen(function* () {
    const workers = new Map<string, GuestWorker>()
    const fibers = yield* FiberMap.make<string>()
    const fork = yield* FiberMap.runtime(fibers)()
    const hostFeed = makeFeed("host", shared.host, {
      onChange: (name) => workers.forEach((worker) => worker.touch(name)),
      onListed: () => workers.forEach((worker) => worker.touchAll()),
      onError: (error) => shared.emit(problemOf(error))
    })
    return {
      workers,
      run: hostFeed.run,
      isReady: hostFeed.isConnected,
      start(guest) {
        const worker = makeGuestWorker(guest, { ...shared, hostFeed })
        workers.set(guest.name, worker)
        fork(guest.name, worker.run)
      },
      stop(name) {
        workers.delete(name)
        return FiberMap.remove(fibers, name)
      }
    }
  })

/**
 * Starts a controller that keeps many guests' StorageClasses in line with one host's, until its scope closes.
 * It decides as `mirrorStorageClasses` does. Callers that use Promises have `startMirrorController`.
 */
export const makeMirrorController = (
  options: MirrorControllerOptions
): Effect.Effect<MirrorController, InvalidInputError, Scope.Scope> =>
  Effect.gen(function* () {
    const { leaderElection, recordEvents = false } = options
    const { host, deleteWindowMs } = yield* checking(() => {
      checkMirrorFields(options, ["host", "deleteWindowMs", "leaderElection", "recordEvents", "onEvent"])
      parseMirrorPolicy(options)
      if (leaderElection)
        candidateOf({ ...leaderElection, cluster: checkedCluster("Lease's cluster", leaderElection.cluster) })
      const deleteWindowMs = checkedNumber("deleteWindowMs", options.deleteWindowMs ?? 600_000, 1, MAX_WINDOW_MS)
      return { host: checkedCluster("host", options.host), deleteWindowMs }
    })
    const guests = new Map<string, Guest>()
    const writes: Tally = new Map()
    const problems: Tally = new Map()
    let term: Term | undefined
    let election: ElectionEvent | undefined
    let stopped = false

    const emit = (event: MirrorEvent): void => {
      if (event.type === "Step") count(writes, event.guest, event.step.action)
      if (event.type === "Problem") count(problems, event.guest ?? "", event.code)
      try {
        options.onEvent?.(event)
      } catch {
        // A listener's mistake must not stop the mirror.
      }
    }
    const failureOf = (event: ElectionEvent | undefined): PortError | undefined =>
      event?.type === "Failed" ? event.error : undefined
    const onElection = (event: ElectionEvent): void => {
      const error = failureOf(event)
      if (error && error.message !== failureOf(election)?.message) emit(problemOf(error))
      if (event.type === "Leading") emit({ type: "Leading" })
      const wasStandingBy = election?.type === "Waiting" || election?.type === "Lost"
      if (event.type === "Lost" || (event.type === "Waiting" && !wasStandingBy)) emit({ type: "StandingBy" })
      election = event
    }

    const lead = Effect.gen(function* () {
      const opened = yield* openTerm({ host, recordEvents, emit })
      yield* Effect.addFinalizer(() => Effect.sync(() => (term = undefined)))
      term = opened
      guests.forEach(opened.start)
      return yield* opened.run
    }).pipe(Effect.scoped)

    const labels = { [LEASE_LABEL]: "mirror" }
    const work = leaderElection ? whileLeader({ ...leaderElection, labels, onEvent: onElection }, lead) : lead
    yield* Effect.forkScoped(Effect.interruptible(Effect.tapErrorCause(work, Effect.logError)))
    yield* Effect.addFinalizer(() => Effect.sync(() => (stopped = true)))

    const status = (): MirrorStatus => ({
      leading: !stopped && (term !== undefined || !leaderElection),
      ready: !stopped && (term ? term.isReady() : election?.type === "Waiting"),
      guests: [...guests.values()].map((guest) => term?.workers.get(guest.name)?.status() ?? standingBy(guest))
    })

    return {
      addGuest: (given) =>
        Effect.flatMap(Clock.currentTimeMillis, (addedAt) =>
          checking(() => {
            if (stopped) throw new InvalidInputError("InvalidGuest", "The controller has stopped.", "Start another.")
            const checked = checkedGuest(options, given, guests.has(given.name))
            const guest = { ...checked, addedAt, budget: makeDeleteBudget(checked.rules.maxDeletes, deleteWindowMs) }
            guests.set(guest.name, guest)
            term?.start(guest)
          })
        ),
      removeGuest: (name) =>
        Effect.suspend(() => {
          for (const memory of [guests, writes, problems]) memory.delete(name)
          return term?.stop(name) ?? Effect.void
        }),
      status,
      metrics: () => renderMetrics(status(), writes, problems)
    }
  })
