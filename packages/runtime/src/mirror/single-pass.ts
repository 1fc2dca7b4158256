import { decideMirror, InvalidInputError, type KubeObject, type Live, type MirrorPolicy } from "@volguard/core"
import {
  checkMirrorFields,
  judgeIdentities,
  otherDefaultsOf,
  parseMirrorPolicy,
  summarizeMirror,
  type ClassVerdict,
  type MirrorRules
} from "@volguard/core/internal"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Cluster } from "../cluster/port.js"
import { validated } from "../loop/define.js"
import { fromPass, type Operation, type PassResult, type Session } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"
import { ALL_CLASSES, identityOf, inThe, type Side } from "./clusters.js"
import { makeDeleteBudget } from "./delete-budget.js"
import { syncClass, type ClassSync, type Sight } from "./sync-class.js"
import { wantedOf } from "./wanted.js"

/** What {@link mirrorStorageClasses} is asked to do. The guest is the cluster port. */
export interface MirrorRequest extends MirrorPolicy {
  /** The cluster to copy from. It is only read. */
  readonly host: Cluster
}

export const CONCURRENT_CLASSES = 16

interface Survey {
  readonly id: string
  readonly classes: ReadonlyMap<string, Live<KubeObject>>
}

export function checkedCluster(what: string, cluster: Cluster | undefined): Cluster {
  if (typeof cluster?.watch === "function") return cluster
  throw new InvalidInputError("InvalidMirrorOption", `The mirror's ${what} is not a cluster.`, "Use connectCluster.")
}

const survey = (side: Side, cluster: Cluster): Effect.Effect<Survey, PortError> =>
  Effect.gen(function* () {
    const id = yield* identityOf(cluster)
    const { items } = yield* cluster.list(ALL_CLASSES)
    return { id, classes: new Map(items.map((item) => [item.metadata.name, item])) }
  }).pipe((effect) => inThe(side, effect))

/** An outage on one class spares the others, but a guest that answers nothing is not tried once for each. */
const syncAll = (
  sync: ClassSync,
  due: readonly (readonly [string, Sight])[]
): Effect.Effect<ClassVerdict[], PortError> =>
  Effect.gen(function* () {
    const verdicts: ClassVerdict[] = []
    const outages: PortError[] = []
    const remaining = due.values()
    let outagesInARow = 0
    const worker = Effect.gen(function* () {
      for (const [name, sight] of remaining) {
        const result = yield* Effect.either(syncClass(sync, name, sight))
        if (Either.isRight(result)) verdicts.push([name, result.right])
        else outages.push(result.left)
        outagesInARow = Either.isRight(result) ? 0 : outagesInARow + 1
        if (outagesInARow >= CONCURRENT_CLASSES) return
      }
    })
    // A plan lists its steps in the order of the names.
    const workers = sync.session.dryRun ? 1 : Math.min(CONCURRENT_CLASSES, due.length)
    yield* Effect.all(
      Array.from({ length: workers }, () => worker),
      { concurrency: "unbounded" }
    )
    return outages[0] ? yield* outages[0] : verdicts
  })

const pass = (
  rules: MirrorRules,
  host: Cluster,
  session: Session,
  replaced: ClassSync["replaced"]
): Effect.Effect<PassResult<Cluster>, PortError, Cluster> =>
  Effect.gen(function* () {
    const guest = yield* Cluster
    const [inHost, inGuest] = yield* Effect.all([survey("host", host), survey("guest", guest)], { concurrency: 2 })
    const sameCluster = judgeIdentities(inHost.id, inGuest.id)
    if (sameCluster) return { verdict: sameCluster }

    const hostId = inHost.id
    const budget = makeDeleteBudget(rules.maxDeletes, Infinity)
    const otherDefaults = (): string[] => otherDefaultsOf(rules, hostId, inGuest.classes.values())
    const sights = yield* Effect.forEach(
      [...new Set([...inHost.classes.keys(), ...inGuest.classes.keys()])].sort(),
      (name) =>
        Effect.map(wantedOf(rules, inHost.classes.get(name)), (wanted): [string, Sight] => [
          name,
          { wanted, guest: inGuest.classes.get(name) }
        ]),
      { concurrency: rules.transforms.length > 0 ? CONCURRENT_CLASSES : undefined }
    )

    // Every delete is counted before the first is made.
    const settled: ClassVerdict[] = []
    const due = sights.filter(([name, { wanted, guest }]) => {
      if (Either.isLeft(wanted) || guest === undefined) return true
      const decision = decideMirror(rules, { name, hostId, wanted: wanted.right, guest, otherDefaults })
      if (decision._tag === "Act") budget.setDue(name, decision.step._tag === "Delete")
      else settled.push([name, decision])
      return decision._tag === "Act"
    })
    const synced = yield* syncAll({ rules, host, hostId, guest, session, budget, replaced, otherDefaults }, due)
    return { verdict: summarizeMirror([...settled, ...synced]) }
  })

/**
 * Makes the guest's StorageClasses follow the host's, once, and spares every class that it does not own.
 *
 * A conflict on one class does not hold up the others: the outcome is then a refusal, whose `details.problems` lists
 * them all. For a mirror that keeps watching, see `makeMirrorController`.
 */
export const mirrorStorageClasses = (request: MirrorRequest): Operation<Cluster> =>
  validated("mirror", () => {
    checkMirrorFields(request, ["host"])
    const rules = parseMirrorPolicy(request)
    const host = checkedCluster("host", request.host)
    const replacedIn = new WeakMap<Session, ClassSync["replaced"]>()
    return fromPass("mirror", (session) => {
      const replaced = replacedIn.get(session) ?? new Map<string, KubeObject>()
      replacedIn.set(session, replaced)
      return pass(rules, host, session, replaced)
    })
  })
