// A mirror leaves nothing half made, since the next pass works from the live state. A killed leader leaves its Lease.
import { act, done, kinds, refuse, type KubeObject, type Leftover } from "@volguard/core"
import { abandonedLease, isDnsSubdomain, leaseHolderOf, LEASE_LABEL, quoted, unchanged } from "@volguard/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Cluster } from "../cluster/port.js"
import { defineOperation } from "../loop/define.js"
import type { Operation } from "../loop/operation.js"
import type { PortError } from "../ports/port-error.js"

const ID_PREFIX = "mirror/"

function leftoverOf(lease: KubeObject, now: number): Leftover[] {
  const since = abandonedLease(lease, now)
  if (since === undefined) return []
  const { name } = lease.metadata
  const message = `Lease ${quoted(name)} is no longer renewed by its holder, ${quoted(leaseHolderOf(lease))}.`
  const remedy = "The next `volguard mirror --watch` takes it over. If the mirror is gone for good, clean it up."
  return [{ name: ID_PREFIX + name, operation: "mirror", message, remedy, since }]
}

export const listMirrorLeftovers = (namespace: string): Effect.Effect<readonly Leftover[], PortError, Cluster> =>
  Effect.gen(function* () {
    const { items } = yield* (yield* Cluster).list({
      kind: kinds.Lease,
      namespace,
      labelSelector: `${LEASE_LABEL}=mirror`
    })
    const now = yield* Clock.currentTimeMillis
    return items.flatMap((lease) => leftoverOf(lease, now))
  })

export function cleanupMirror({
  id,
  namespace
}: {
  readonly id: string
  readonly namespace: string
}): Operation<Cluster> {
  const ref = { kind: kinds.Lease, namespace, name: id.slice(ID_PREFIX.length) }
  const isMirrorId = id.startsWith(ID_PREFIX) && isDnsSubdomain(ref.name)
  return defineOperation({
    name: "cleanup",
    observe: Effect.flatMap(Cluster, (cluster) => (isMirrorId ? cluster.get(ref) : Effect.succeed(undefined))),
    decide(lease: KubeObject | undefined, { now }) {
      if (lease?.metadata.labels?.[LEASE_LABEL] !== "mirror") {
        return done("NothingToClean", `No mirror has left ${quoted(id)}.`)
      }
      if (leaseHolderOf(lease) !== "" && abandonedLease(lease, now) === undefined) {
        const message = `Lease ${quoted(ref.name)} is held by ${quoted(leaseHolderOf(lease))}.`
        return refuse("LeaseHeld", message, "Stop that mirror first.", { canClear: true })
      }
      return act({ _tag: "DeleteLease", onlyIf: unchanged(lease) }, `Delete Lease ${quoted(ref.name)}`)
    },
    perform: ({ onlyIf }) => Effect.flatMap(Cluster, (cluster) => cluster.delete(ref, onlyIf))
  })
}
