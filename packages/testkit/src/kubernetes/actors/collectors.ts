import { formatSize, kinds, type KubeObject } from "@volguard/core"
import type { ClusterAdmin } from "../admin.js"
import { budgetStatus } from "../api/eviction.js"
import { sameJson } from "../api/json.js"
import { quotaUse } from "../api/storage-rules.js"
import type { Tables } from "../api/tables.js"
import { CLAIM_PROTECTION, DISRUPTION_BUDGET, isGoing, mountedClaims, VOLUME_PROTECTION } from "../shapes.js"
import { firstMove, type ClusterActor } from "./actor.js"

const awaits = (object: KubeObject, finalizer: string): boolean =>
  isGoing(object) && object.metadata.finalizers?.includes(finalizer) === true

const titleOf = (object: KubeObject): string => `${object.kind} ${object.metadata.name}`

function release(admin: ClusterAdmin, object: KubeObject, finalizer: string): string {
  admin.patch(object, { metadata: { finalizers: object.metadata.finalizers?.filter((each) => each !== finalizer) } })
  return `lets ${titleOf(object)} go`
}

/** Holds a claim while a scheduled pod names it, and a volume while it is bound. */
export const protection = (): ClusterActor => ({
  name: "protection",
  watches: [kinds.PersistentVolumeClaim, kinds.PersistentVolume, kinds.Pod],
  step(admin) {
    const inUse = ({ metadata }: KubeObject): boolean =>
      admin
        .pods(metadata.namespace)
        .filter((pod) => pod.spec.nodeName !== undefined && pod.metadata.deletionGracePeriodSeconds !== 0)
        .some((pod) => mountedClaims(pod).includes(metadata.name))
    const claim = admin.claims().find((each) => awaits(each, CLAIM_PROTECTION) && !inUse(each))
    if (claim) return release(admin, claim, CLAIM_PROTECTION)
    const volume = admin.volumes().find((each) => awaits(each, VOLUME_PROTECTION) && each.status.phase !== "Bound")
    return volume && release(admin, volume, VOLUME_PROTECTION)
  }
})

/** Carries out orphan and foreground deletion, and deletes objects whose owners have all gone. */
export function garbageCollector(
  tables: Tables,
  isServed: (apiVersion: string, kind: string) => boolean
): ClusterActor {
  let idleAt = -1
  const dependentsOf = ({ metadata }: KubeObject): KubeObject[] =>
    [...tables.collectable.values()].filter((each) =>
      each.metadata.ownerReferences?.some((owner) => owner.uid === metadata.uid)
    )

  function disown(admin: ClusterAdmin, object: KubeObject, uids: readonly string[]): string {
    const ownerReferences = object.metadata.ownerReferences?.filter((owner) => !uids.includes(owner.uid))
    admin.patch(object, { metadata: { ownerReferences } })
    return `takes an owner off ${titleOf(object)}`
  }

  function collect(admin: ClusterAdmin, object: KubeObject): string | undefined {
    const { uid, ownerReferences = [] } = object.metadata
    if (awaits(object, "orphan")) {
      const [dependent] = dependentsOf(object)
      return dependent ? disown(admin, dependent, [uid]) : release(admin, object, "orphan")
    }
    if (awaits(object, "foregroundDeletion")) {
      const blocked = dependentsOf(object).some(
        (each) =>
          !isGoing(each) ||
          each.metadata.ownerReferences?.some((owner) => owner.uid === uid && owner.blockOwnerDeletion)
      )
      return blocked ? undefined : release(admin, object, "foregroundDeletion")
    }
    if (isGoing(object)) return undefined
    const gone = ownerReferences.flatMap((owner) => {
      const held = tables.collectable.get(owner.uid)
      // An owner of a kind that is not served cannot be looked up, so it is never taken for gone.
      const missing = !tables.uids.has(owner.uid) && isServed(owner.apiVersion, owner.kind)
      return missing || (held && awaits(held, "foregroundDeletion")) ? [owner.uid] : []
    })
    if (gone.length === 0) return undefined
    if (gone.length < ownerReferences.length) return disown(admin, object, gone)
    admin.delete(object)
    return `deletes ${titleOf(object)}, whose owner has gone`
  }

  return {
    name: "garbage-collector",
    step(admin) {
      if (idleAt === tables.revision) return undefined
      const move = firstMove(tables.collectable.values(), (object) => collect(admin, object))
      if (move === undefined) idleAt = tables.revision
      return move
    }
  }
}

/** Keeps the storage figures in each ResourceQuota's status. */
export const quotaController = (): ClusterActor => ({
  name: "quota",
  watches: [kinds.ResourceQuota, kinds.PersistentVolumeClaim],
  step: (admin) =>
    firstMove(admin.list(kinds.ResourceQuota), (quota) => {
      const { hard = {} } = quota.spec as { hard?: Record<string, string> }
      const claims = admin.claims(quota.metadata.namespace)
      const used = Object.fromEntries(Object.keys(hard).map((key) => [key, formatSize(quotaUse(key, claims) ?? 0n)]))
      if (sameJson(quota.status, { hard, used })) return undefined
      if (quota.status) admin.patch(quota, { status: null })
      admin.patch(quota, { status: { hard, used } })
      return `counts the use of quota ${quota.metadata.name}`
    })
})

/** Keeps each disruption budget's status. Evictions do not wait for it. */
export const disruptionController = (tables: Tables): ClusterActor => ({
  name: "disruption-controller",
  watches: [DISRUPTION_BUDGET, kinds.Pod, kinds.StatefulSet],
  step: (admin) =>
    firstMove(tables.list(DISRUPTION_BUDGET), (budget) => {
      const status = { ...budgetStatus(tables, budget), observedGeneration: budget.metadata.generation }
      if (sameJson(budget.status, status)) return undefined
      admin.patch(budget, { status })
      return `allows ${status.disruptionsAllowed} disruptions under budget ${budget.metadata.name}`
    })
})
