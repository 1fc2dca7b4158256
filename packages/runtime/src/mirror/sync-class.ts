import {
  act,
  decideMirror,
  done,
  kinds,
  refuse,
  wait,
  type Act,
  type KubeObject,
  type Live,
  type Manifest,
  type OwnedStep,
  type Refuse,
  type Verdict
} from "@volguard/core"
import { fieldContested, judgeCreated, quoted, withAdditions, type MirrorRules } from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Cluster } from "../cluster/port.js"
import { inParting } from "../controller/parting.js"
import type { Session } from "../loop/operation.js"
import { isRejection, isStale, PortError } from "../ports/port-error.js"
import { blame, classRef, identityOf, inThe } from "./clusters.js"
import type { DeleteBudget } from "./delete-budget.js"
import { wantedOf, type Wanted } from "./wanted.js"

/** What a single pass and the controller both lend to the work on one class. */
export interface ClassSync {
  readonly rules: MirrorRules
  readonly host: Cluster
  readonly hostId: string
  readonly guest: Cluster
  readonly session: Session
  readonly budget: DeleteBudget
  /** The classes deleted for a replacement, so that a create which has to wait still keeps what the guest added. */
  readonly replaced: Map<string, KubeObject>
  readonly otherDefaults: () => readonly string[]
  /** May hold back a write that is otherwise due. */
  readonly veto?: (decision: Act<OwnedStep>) => Refuse | undefined
}

/** One class on both sides. */
export interface Sight {
  readonly wanted: Wanted
  readonly guest: Live<KubeObject> | undefined
}

type Stored = Effect.Effect<Live<KubeObject> | undefined, PortError>

const MAX_ROUNDS = 8

/** The guest first: whatever changes there afterwards fails the write's preconditions, and the host has none. */
const lookAfresh = (sync: ClassSync, name: string): Effect.Effect<Sight, PortError> =>
  Effect.gen(function* () {
    const guest = yield* inThe("guest", sync.guest.get(classRef(name)))
    const hostClass = yield* inThe("host", sync.host.get(classRef(name)))
    if ((yield* inThe("host", identityOf(sync.host))) !== sync.hostId) {
      const message = "Another cluster now answers at the host's address."
      return yield* new PortError({ reason: "Unavailable", code: "HostChanged", message })
    }
    return { guest, wanted: yield* wantedOf(sync.rules, hostClass) }
  })

/** The server validates and admits a create before it finds the name taken. */
const vet = ({ guest }: ClassSync, replacement: Manifest): Effect.Effect<unknown, PortError> =>
  Effect.catchAll(guest.create(kinds.StorageClass, replacement, { dryRun: true }), (error) => {
    if (error.reason === "AlreadyExists") return Effect.void
    if (!isRejection(error)) return error
    return new PortError({
      reason: "Refused",
      code: "ReplacementRejected",
      message: `The old class is kept, since its replacement fails a dry run. ${error.message}`,
      remedy: "Correct the host's class or the transform."
    })
  })

function write(sync: ClassSync, decision: Act<OwnedStep>): Stored {
  const { guest, session } = sync
  const { step } = decision
  const storing = (request: () => Stored): Stored => {
    let stored: Live<KubeObject> | undefined
    const reported = session.act(decision, () => Effect.map(request(), (reply) => (stored = reply)))
    return Effect.map(reported, () => stored)
  }
  if (step._tag === "Create") {
    const old = sync.replaced.get(step.ref.name)
    return storing(() => guest.create(step.ref.kind, old ? withAdditions(step.manifest, old) : step.manifest))
  }
  if (step._tag !== "Delete") return storing(() => guest.patch(step.ref, step.mergePatch, step.onlyIf))

  const { ref, onlyIf, replacement: manifest } = step
  const deletion = session.act(decision, () => guest.delete(ref, onlyIf))
  if (session.dryRun && !manifest) return Effect.as(deletion, undefined)
  // A finalizer may keep the class, so its absence is read and not assumed.
  if (!manifest) return Effect.flatMap(deletion, () => guest.get(ref))
  const creation = write(sync, act({ _tag: "Create", ref, manifest }, `Create StorageClass ${quoted(ref.name)}`))
  // After a crash the next pass creates it. A clean stop need not leave the guest without it until then.
  return Effect.onInterrupt(Effect.zipRight(deletion, creation), () => inParting(creation))
}

/** A class that the server turns down must not hold up the others. */
const asRefusal = (error: PortError): Refuse =>
  refuse(error.code ?? error.reason, error.message, error.remedy ?? "Correct what the message names.", {
    canClear: true
  })

/**
 * Brings one class into line, with one write or one replacement.
 *
 * @param first - What a list or cache has shown. It can justify a conditional write, but never a delete.
 */
export const syncClass = (sync: ClassSync, name: string, first?: Sight): Effect.Effect<Verdict, PortError> =>
  Effect.gen(function* () {
    const { rules, hostId, otherDefaults, budget, session } = sync
    let sight = first ?? (yield* lookAfresh(sync, name))
    for (let round = 0; round < MAX_ROUNDS; round++) {
      if (Either.isLeft(sight.wanted)) return sight.wanted.left
      if (sight.guest && !sight.guest.metadata.deletionTimestamp) sync.replaced.delete(name)
      const wish = { name, hostId, wanted: sight.wanted.right, otherDefaults }
      const decision = decideMirror(rules, { ...wish, guest: sight.guest })
      if (decision._tag !== "Act") return decision
      const { step } = decision
      const held =
        sync.veto?.(decision) ??
        (step._tag === "Delete" ? budget.judge(name, yield* Clock.currentTimeMillis) : undefined)
      if (held) return held

      if (step._tag === "Delete" && !session.dryRun) {
        if (sight === first) {
          sight = yield* lookAfresh(sync, name)
          continue
        }
        if (step.replacement) yield* inThe("guest", vet(sync, step.replacement))
        // Other classes may have used the limit up during the dry run.
        const now = yield* Clock.currentTimeMillis
        const tooMany = budget.judge(name, now)
        if (tooMany) return tooMany
        budget.spend(name, now)
        if (step.replacement && sight.guest) sync.replaced.set(name, sight.guest)
      }
      const result = yield* Effect.either(write(sync, decision))
      if (session.dryRun) return done("Planned", decision.description)
      if (Either.isRight(result)) {
        const after = judgeCreated(step, result.right) ?? decideMirror(rules, { ...wish, guest: result.right })
        if (after._tag !== "Act") return after
        // The reply to our own write differs from what was sent. Another write would fare no better.
        if (step._tag !== "Delete" || step.replacement) return fieldContested(name, after.description)
      } else if (!isStale(result.left)) {
        return yield* blame("guest", result.left)
      }
      sight = yield* lookAfresh(sync, name)
    }
    return wait("Contended", `Another writer keeps getting ahead on StorageClass ${quoted(name)}.`)
  }).pipe(Effect.catchAll((error) => (isRejection(error) ? Effect.succeed(asRefusal(error)) : error)))
