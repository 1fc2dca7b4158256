import { wait, type KubeObject, type Outcome, type Refuse, type StepReport, type Verdict } from "@volguard/core"
import {
  isOrphanedCopy,
  judgeIdentities,
  judgeMirror,
  judgeRepairs,
  otherDefaultsOf,
  REPAIR_WINDOW_MS,
  summarizeMirror,
  toOutcome,
  withinWindow,
  type MirrorRules
} from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Cluster } from "../cluster/port.js"
import { makeWorkQueue, type Requeue } from "../controller/work-queue.js"
import { outcomeOfError } from "../loop/drive.js"
import { firstOf } from "../loop/race.js"
import { openSession } from "../loop/session.js"
import { messageOf, PortError } from "../ports/port-error.js"
import { classRef, inThe } from "./clusters.js"
import type { GuestStatus, MirrorEvent } from "./contract.js"
import type { DeleteBudget } from "./delete-budget.js"
import { makeFeed, type Feed } from "./feed.js"
import { makeRecorder } from "./recorder.js"
import { CONCURRENT_CLASSES } from "./single-pass.js"
import { syncClass, type ClassSync } from "./sync-class.js"
import { wantedOf } from "./wanted.js"

/** A guest as it was added. It outlasts a term of leadership, and so does its count of deletes. */
export interface Guest {
  readonly name: string
  readonly cluster: Cluster
  readonly rules: MirrorRules
  readonly budget: DeleteBudget
  readonly addedAt: number
}

/** What the guests of one term share. */
export interface Shared {
  readonly host: Cluster
  readonly hostFeed: Feed
  readonly recordEvents: boolean
  readonly emit: (event: MirrorEvent) => void
}

/** The work on one guest. It has its own watch, queue and workers, so a guest that hangs stalls no other. */
export interface GuestWorker {
  readonly run: Effect.Effect<never>
  touch(name: string): void
  touchAll(): void
  status(): GuestStatus
}

export const problemOf = (cause: PortError | Refuse): MirrorEvent & { readonly type: "Problem" } => ({
  type: "Problem",
  code: cause._tag === "PortError" ? (cause.code ?? cause.reason) : cause.code,
  message: cause.message,
  ...(cause.remedy && { remedy: cause.remedy })
})

const isProblem = (result: Verdict | PortError | undefined): result is Refuse | PortError =>
  result?._tag === "Refuse" || result?._tag === "PortError"

/** What an event on the class will clear is not retried. The limit on deletes clears with events on others. */
function requeueOf(result: Verdict | PortError): Requeue | undefined {
  if (result._tag === "Refuse") return result.canClear || result.code === "TooManyDeletes" ? {} : undefined
  return result._tag === "Done" ? undefined : { retryAfterMs: result.retryAfterMs }
}

export function makeGuestWorker(guest: Guest, shared: Shared): GuestWorker {
  const { cluster, rules, budget } = guest
  const { host, hostFeed, emit } = shared
  const queue = makeWorkQueue()
  const recorder = shared.recordEvents ? makeRecorder(cluster) : undefined
  const results = new Map<string, Verdict | PortError>()
  /** When each class was written, for as long as the host's class has stayed at one version. */
  const writes = new Map<string, { readonly hostVersion: string; readonly times: number[] }>()
  const replaced = new Map<string, KubeObject>()
  // What was due in an earlier term may have gone since, with no event to say so.
  budget.forgetDue()

  const recount = (name: string): void =>
    budget.setDue(name, isOrphanedCopy(rules, hostFeed.id() ?? "", hostFeed.get(name), feed.get(name)))
  const touch = (name: string): void => {
    if (!hostFeed.hasListed() || !feed.hasListed()) return
    recount(name)
    queue.add(name)
  }
  const sameCluster = (): Refuse | undefined => {
    const [hostId, guestId] = [hostFeed.id(), feed.id()]
    return hostId && guestId ? judgeIdentities(hostId, guestId) : undefined
  }
  const touchAll = (): void => {
    const refusal = sameCluster()
    if (refusal) return emit({ ...problemOf(refusal), guest: guest.name })
    for (const names of [hostFeed.keys(), feed.keys(), results.keys()]) for (const name of names) touch(name)
  }
  const feed = makeFeed("guest", cluster, {
    onChange: touch,
    onListed: touchAll,
    onError: (error) => emit({ ...problemOf(error), guest: guest.name })
  })

  const syncOf = (name: string, hostId: string, now: number): ClassSync => {
    const hostVersion = hostFeed.get(name)?.metadata.resourceVersion ?? ""
    const known = writes.get(name)
    const times = known?.hostVersion === hostVersion ? withinWindow(known.times, now, REPAIR_WINDOW_MS) : []
    const onStep = (step: StepReport): void => {
      times.push(now)
      writes.set(name, { hostVersion, times })
      emit({ type: "Step", guest: guest.name, name, step })
      const uid = step.action === "Create" ? undefined : feed.get(name)?.metadata.uid
      recorder?.record({ name, uid, type: "Normal", reason: step.action, message: step.description })
    }
    return {
      rules,
      host,
      hostId,
      guest: cluster,
      budget,
      replaced,
      session: openSession("mirror", false, (event) => void (event.type === "StepFinished" && onStep(event.step))),
      otherDefaults: () => otherDefaultsOf(rules, hostId, feed.values()),
      veto: ({ description }) => judgeRepairs(name, description, times.length)
    }
  }

  const reconcile = (name: string, hostId: string): Effect.Effect<Verdict, PortError> =>
    Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const sync = syncOf(name, hostId, now)
      const wanted = yield* wantedOf(rules, hostFeed.get(name))
      if (Either.isLeft(wanted)) return wanted.left
      const cached = feed.get(name)
      const { otherDefaults } = sync
      const settled = judgeMirror(rules, { name, hostId, wanted: wanted.right, guest: cached, otherDefaults })
      if (settled) return settled
      if (wanted.right === "absent") return budget.judge(name, now) ?? (yield* syncClass(sync, name))
      // A first create needs no read: it fails if the cache was wrong. After a write of ours, the cache is likely behind.
      const live = cached || writes.has(name) ? yield* inThe("guest", cluster.get(classRef(name))) : undefined
      return yield* syncClass(sync, name, { wanted, guest: live })
    })

  const conclude = (name: string, result: Verdict | PortError): Requeue | undefined => {
    const before = results.get(name)
    if (isProblem(result) && !(isProblem(before) && problemOf(before).code === problemOf(result).code)) {
      const problem = problemOf(result)
      emit({ ...problem, guest: guest.name, name })
      const uid = feed.get(name)?.metadata.uid
      recorder?.record({ name, uid, type: "Warning", reason: problem.code, message: problem.message })
    }
    // A replacement that is held back stays counted, though the caches do not show it as due.
    if (result.code !== "TooManyDeletes") recount(name)
    if (result._tag === "Done") replaced.delete(name)
    if (result.code === "Absent") for (const memory of [results, writes]) memory.delete(name)
    else results.set(name, result)
    return requeueOf(result)
  }

  const handle = (name: string): Effect.Effect<Requeue | undefined> => {
    const hostId = hostFeed.id()
    // The list that ends the guest's outage brings every class back to the queue.
    if (hostId === undefined || !feed.isConnected() || sameCluster()) return Effect.succeed(undefined)
    return reconcile(name, hostId).pipe(
      Effect.catchAllDefect(
        (defect) => new PortError({ reason: "Failed", code: "InternalError", message: messageOf(defect) })
      ),
      Effect.merge,
      Effect.map((result) => conclude(name, result))
    )
  }

  const outcome = (): Outcome => {
    const all = [...results]
    const error =
      hostFeed.error() ?? feed.error() ?? all.map(([, result]) => result).find((result) => result instanceof PortError)
    if (error) return outcomeOfError(error, [])
    const busy = !hostFeed.hasListed() || !feed.hasListed() || queue.size() > 0
    const summary = summarizeMirror(
      all.flatMap(([name, result]) => (result instanceof PortError ? [] : [[name, result] as const]))
    )
    const syncing =
      busy && summary._tag === "Done" ? wait("Syncing", "The guest's classes are being looked at.") : undefined
    return toOutcome(sameCluster() ?? syncing ?? summary, [], guest.addedAt)
  }

  return {
    run: firstOf([feed.run, queue.run(handle, CONCURRENT_CLASSES), ...(recorder ? [recorder.run] : [])]),
    touch,
    touchAll,
    status: () => ({ name: guest.name, connected: feed.isConnected(), queued: queue.size(), outcome: outcome() })
  }
}
