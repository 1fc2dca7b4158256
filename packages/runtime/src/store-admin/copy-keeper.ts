import { sameName, type Definition, type Outcome, type Verdict } from "@volguard/core"
import {
  copyUnderWay,
  decideAbandonment,
  isFinalRefusal,
  isServedCopy,
  isUnfinishedCopy,
  quoted,
  toOutcome,
  type CopyRequest
} from "@volguard/core/internal"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import { checkedCopy, resumeCopy } from "../copy/operations.js"
import { plan, run } from "../loop/drive.js"
import { fromPass, passOf, type Operation, type Session } from "../loop/operation.js"
import { PortError } from "../ports/port-error.js"
import { defineStoreOperation } from "../store/define.js"
import { observeVolumeDeletion } from "../store/deletion.js"
import { Store } from "../store/port.js"
import { readUnfinished } from "../store/reads.js"

/**
 * Sees a store's unfinished clones and restores through, whoever began them and whether or not anyone still waits.
 * One that can never finish is removed only if `start` began it.
 */
export interface CopyKeeper {
  /**
   * Judges a clone or restore and marks its target. The rest runs in the background, and is awaited for `patienceMs`
   * or else to its end. While it goes on, the outcome is waiting with the code `CopyUnderWay`.
   */
  start(request: CopyRequest, patienceMs?: number): Effect.Effect<Outcome, PortError>
  /** Makes sure that a copy, if unfinished, is being tried. Gives true if its last try was refused or failed. */
  attend(target: Definition): Effect.Effect<boolean>
  /** Attends to every unfinished copy. This also happens at the start, and then twice a minute. */
  sweep(): Effect.Effect<void>
  /** Interrupts the copy to this name until it is next attended to. */
  pause(target: string): Effect.Effect<void>
}

interface Attempt {
  readonly target: string
  readonly fiber: Fiber.RuntimeFiber<Outcome>
}

const SWEEP_INTERVAL_MS = 30_000
const MAX_COPIES_AT_ONCE = 16
/** How long a request sits out a wait, such as for a snapshot, before its target is marked. */
const MAX_ADMISSION_WAIT_MS = 30_000

/**
 * Lets a copy make its first write only if that is a quick one to the target's record, as marking it is. Only
 * `resumeCopy` runs in the background, because the request itself would start afresh on a target that was deleted.
 */
function admission(copy: Operation<Store>, target: string): Operation<Store> {
  const underWay: Verdict = { ...copyUnderWay(target), _tag: "Done" }
  // Failing the step is the one way out of a pass.
  const admitted = new PortError({ reason: "Failed", code: underWay.code, message: underWay.message })
  return fromPass(copy.name, (session) => {
    const act: Session["act"] = (decision, write) => {
      const marks = decision.step._tag === "CreateDefinition" || decision.step._tag === "UpdateDefinition"
      return Effect.zipRight(marks ? session.act(decision, write) : Effect.void, admitted)
    }
    return passOf(copy)({ ...session, act }).pipe(
      Effect.map((result) => (result.verdict?.code === "FillRunning" ? { verdict: underWay } : result)),
      Effect.catchIf(
        ({ code }) => code === admitted.code,
        () => Effect.succeed({ verdict: underWay })
      )
    )
  })
}

const abandon = (target: Definition): Operation<Store> =>
  defineStoreOperation({
    name: "abandon",
    lock: target.name,
    observe: (store, call) => observeVolumeDeletion(store, call, target.name),
    decide: (observed) => decideAbandonment(target, observed)
  })

/** Starts keeping a store's copies. `log` gets a line whenever one ends in a new way. */
export function keepCopies(store: Store, log: (line: string) => void): CopyKeeper & { close(): Promise<void> } {
  /** By target id. */
  const attempts = new Map<string, Attempt>()
  /** By target id: what the last try ran into. */
  const setbacks = new Map<string, string>()
  const slots = Effect.unsafeMakeSemaphore(MAX_COPIES_AT_ONCE)
  const onStore = Effect.provideService(Store, store)
  const logDefect = (cause: Cause.Cause<unknown>) => Effect.sync(() => log(`Unexpected error: ${Cause.pretty(cause)}`))
  let closed = false

  const attempt = (target: Definition): Effect.Effect<Outcome> =>
    Effect.gen(function* () {
      const onProgress = ({ type }: { readonly type: string }) =>
        void (type === "StepFinished" && setbacks.delete(target.id))
      const outcome = yield* run(resumeCopy({ target: target.name }), { onProgress })
      const copy = `The copy to ${quoted(target.name)}`
      const isFinal = isFinalRefusal(outcome)
      if (isFinal && isServedCopy(target) && (yield* run(abandon(target))).outcome === "done") {
        log(`${copy} can never finish, and is removed: ${outcome.message}`)
        setbacks.delete(target.id)
      } else if (outcome.outcome === "refused" || outcome.outcome === "failed") {
        const fate = isFinal ? "can never finish, and is left as it is" : "will be tried again"
        if (setbacks.get(target.id) !== outcome.message) log(`${copy} ${fate}: ${outcome.message}`)
        setbacks.set(target.id, outcome.message)
      } else {
        setbacks.delete(target.id)
      }
      return outcome
    }).pipe(onStore, slots.withPermits(1), Effect.tapDefect(logDefect))

  /** The fiber belongs to no request, so that a client that hangs up does not stop it. */
  function attemptAt(target: Definition): Fiber.RuntimeFiber<Outcome> {
    const running = attempts.get(target.id)
    if (running) return running.fiber
    const fiber = Effect.runFork(closed ? Effect.interrupt : attempt(target))
    attempts.set(target.id, { target: target.name, fiber })
    fiber.addObserver(() => attempts.delete(target.id))
    return fiber
  }

  const attend = (target: Definition): Effect.Effect<boolean> =>
    Effect.sync(() => {
      if (isUnfinishedCopy(target)) attemptAt(target)
      return setbacks.has(target.id)
    })

  const sweep = (): Effect.Effect<void> =>
    readUnfinished(store).pipe(
      Effect.tap((targets) => {
        const ids = new Set(targets.map(({ id }) => id))
        for (const id of setbacks.keys()) if (!ids.has(id)) setbacks.delete(id)
      }),
      Effect.flatMap((targets) => Effect.forEach(targets, attend, { discard: true })),
      Effect.catchAll(({ message }) => Effect.sync(() => log(`Cannot list the unfinished copies: ${message}`))),
      Effect.catchAllDefect((defect) => logDefect(Cause.die(defect)))
    )

  const start: CopyKeeper["start"] = (request, patienceMs = Infinity) =>
    Effect.gen(function* () {
      const [copy, name] = [checkedCopy({ ...request, served: true }), request.target]
      const admitted = yield* run(admission(copy, name), { maxWaitMs: MAX_ADMISSION_WAIT_MS })
      const isUnderWay = admitted.code === "CopyUnderWay"
      if (!isUnderWay && !isFinalRefusal(admitted)) return admitted
      // After a refusal too, since the marker alone says whether the target is one that can never finish.
      const target = yield* store.getDefinition(name)
      const fiber = target && isUnfinishedCopy(target) ? attemptAt(target) : undefined
      if (!isUnderWay) return admitted
      if (fiber) {
        const ended = yield* Effect.timeoutOption(Fiber.await(fiber), patienceMs)
        if (Option.isNone(ended)) return toOutcome(copyUnderWay(name), admitted.steps, yield* Clock.currentTimeMillis)
        if (Exit.isSuccess(ended.value) && ended.value.value.outcome !== "done") return ended.value.value
      }
      // The target may have been deleted, or even made again by another request, in the meantime.
      const confirmed = yield* plan(copy)
      if (confirmed.outcome !== "planned") return confirmed
      const message = `The copy to ${quoted(name)} was stopped before it finished.`
      return yield* new PortError({ reason: "Failed", code: "CopyStopped", message, remedy: "Repeat the request." })
    }).pipe(onStore)

  const interrupt = (isMeant: (attempt: Attempt) => boolean): Effect.Effect<void> =>
    Effect.suspend(() => Fiber.interruptAll([...attempts.values()].filter(isMeant).map(({ fiber }) => fiber)))

  const sweeper = Effect.runFork(
    Effect.forever(Effect.zipRight(Effect.suspend(sweep), Effect.sleep(SWEEP_INTERVAL_MS)))
  )
  return {
    start,
    attend,
    sweep,
    pause: (name) => interrupt(({ target }) => sameName(target, name)),
    close() {
      closed = true
      return Effect.runPromise(
        Effect.zipRight(
          Fiber.interrupt(sweeper),
          interrupt(() => true)
        )
      )
    }
  }
}
