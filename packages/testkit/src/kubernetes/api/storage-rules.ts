import { kinds, parseQuantity } from "@volguard/core"
import {
  CLAIM_PROTECTION,
  VOLUME_PROTECTION,
  type SimulatedClaim,
  type SimulatedClass,
  type SimulatedPersistentVolume
} from "../shapes.js"
import { forbidden, invalid } from "./api-error.js"
import { dropEmpty, sameJson, type Draft } from "./json.js"
import { canonicalQuantity, compareSizes } from "./quantity.js"
import type { Rules } from "./rules.js"
import type { Tables } from "./tables.js"

const CLAIM = kinds.PersistentVolumeClaim
const IMMUTABLE_IN_CLASS = ["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"]
const RESIZE_STATES = /^(ControllerResize(InProgress|Infeasible)|NodeResize(Pending|InProgress|Infeasible))$/

export const classRules: Rules<SimulatedClass> = {
  defaults(draft) {
    draft.reclaimPolicy ??= "Delete"
    draft.volumeBindingMode ??= "Immediate"
    dropEmpty(draft, ["parameters", "mountOptions", "allowedTopologies", "allowVolumeExpansion"])
  },
  validate(next, previous) {
    const reject = (fields: readonly string[], cause: string): void => {
      if (fields.length > 0) throw invalid(kinds.StorageClass, next.metadata.name, fields, cause)
    }
    if (!next.provisioner) reject(["provisioner"], "Required value")
    if (!["Delete", "Retain"].includes(next.reclaimPolicy)) reject(["reclaimPolicy"], "Unsupported value")
    if (!["Immediate", "WaitForFirstConsumer"].includes(next.volumeBindingMode)) {
      reject(["volumeBindingMode"], "Unsupported value")
    }
    const changed = IMMUTABLE_IN_CLASS.filter((field) => previous && !sameJson(next[field], previous[field]))
    reject(changed, "field is immutable")
  }
}

export const classOf = (tables: Tables, claim: SimulatedClaim): SimulatedClass | undefined =>
  tables.get(kinds.StorageClass, claim.spec.storageClassName ?? "", undefined) as SimulatedClass | undefined

/** Of several defaults, the newest. */
export const defaultClassName = (tables: Tables): string | undefined =>
  tables
    .list(kinds.StorageClass)
    .filter(({ metadata }) =>
      ["storageclass", "storageclass.beta"].some(
        (prefix) => metadata.annotations?.[`${prefix}.kubernetes.io/is-default-class`] === "true"
      )
    )
    .sort((a, b) => String(b.metadata.creationTimestamp).localeCompare(String(a.metadata.creationTimestamp)))[0]
    ?.metadata.name

/** The defaults that a claim shares with a StatefulSet's claim templates. */
export function defaultClaimSpec(spec: Partial<Draft<SimulatedClaim["spec"]>>): void {
  spec.volumeMode ??= "Filesystem"
  const requests = (spec.resources as Partial<typeof spec.resources>)?.requests
  if (requests?.storage !== undefined) requests.storage = canonicalQuantity(requests.storage)
}

/** What `claims` use of one of a quota's limits, or `undefined` if the limit is not about claims. */
export function quotaUse(limit: string, claims: readonly SimulatedClaim[]): bigint | undefined {
  const [, className, resource] =
    /^(?:(.+)\.storageclass\.storage\.k8s\.io\/)?(requests\.storage|persistentvolumeclaims)$/.exec(limit) ?? []
  if (resource === undefined) return undefined
  return claims
    .filter((claim) => className === undefined || claim.spec.storageClassName === className)
    .reduce(
      (sum, { spec }) => sum + (resource === "requests.storage" ? parseQuantity(spec.resources.requests.storage) : 1n),
      0n
    )
}

function checkQuotas(next: SimulatedClaim, tables: Tables): void {
  const { name, namespace } = next.metadata
  for (const quota of tables.list(kinds.ResourceQuota, namespace)) {
    const before = tables.list(CLAIM, namespace) as readonly SimulatedClaim[]
    const after = [...before.filter((claim) => claim.metadata.name !== name), next]
    for (const [limit, hard] of Object.entries((quota.spec as { hard?: Record<string, string> }).hard ?? {})) {
      const used = quotaUse(limit, after) ?? 0n
      if (used > (quotaUse(limit, before) ?? 0n) && used > parseQuantity(String(hard))) {
        throw forbidden(CLAIM, name, `exceeded quota: ${quota.metadata.name}, limited: ${limit}=${hard}`)
      }
    }
  }
}

function checkClaimUpdate(next: SimulatedClaim, previous: SimulatedClaim, tables: Tables): void {
  const { name } = next.metadata
  const { volumeName, storageClassName, resources } = previous.spec
  const allowed = {
    ...previous.spec,
    volumeName: volumeName ?? next.spec.volumeName,
    storageClassName: storageClassName ?? next.spec.storageClassName,
    resources: previous.status.phase === "Bound" ? next.spec.resources : resources
  }
  if (!sameJson(next.spec, allowed)) {
    throw invalid(CLAIM, name, ["spec"], "spec is immutable after creation except resources.requests for bound claims")
  }
  const wanted = next.spec.resources.requests.storage
  const change = compareSizes(wanted, resources.requests.storage)
  if (change < 0 && compareSizes(wanted, previous.status.capacity?.storage ?? "0") <= 0) {
    throw invalid(CLAIM, name, ["spec.resources.requests.storage"], "field can not be less than status.capacity")
  }
  if (change > 0 && classOf(tables, next)?.allowVolumeExpansion !== true) {
    throw forbidden(CLAIM, name, "only dynamically provisioned pvc can be resized and the storageclass must support it")
  }
}

export const claimRules: Rules<SimulatedClaim> = {
  status: true,
  defaults(draft) {
    defaultClaimSpec((draft.spec ??= {} as typeof draft.spec))
  },
  admit(draft, tables) {
    const { spec, metadata } = draft
    const className = spec.storageClassName ?? defaultClassName(tables)
    if (className !== undefined) spec.storageClassName = className
    const source = spec.dataSource ?? spec.dataSourceRef
    if (source) Object.assign(spec, { dataSource: source, dataSourceRef: source })
    metadata.finalizers = [...new Set([...(metadata.finalizers ?? []), CLAIM_PROTECTION])]
    draft.status = { phase: "Pending", ...(draft.status as object) }
  },
  validate(next, previous, tables) {
    const { name } = next.metadata
    const spec: { accessModes?: readonly string[]; resources?: { requests?: { storage?: string } } } = next.spec
    if (!spec.accessModes?.length) throw invalid(CLAIM, name, ["spec.accessModes"], "Required value")
    if ((spec.resources?.requests?.storage ?? "0") === "0") {
      throw invalid(CLAIM, name, ["spec.resources[storage]"], "must be greater than zero")
    }
    if (previous) checkClaimUpdate(next, previous, tables)
    checkQuotas(next, tables)
  },
  validateStatus({ metadata, status }) {
    const state = status.allocatedResourceStatuses?.storage
    if (state !== undefined && !RESIZE_STATES.test(state)) {
      throw invalid(CLAIM, metadata.name, ["status.allocatedResourceStatuses"], "Unsupported value")
    }
  }
}

export const volumeRules: Rules<SimulatedPersistentVolume> = {
  status: true,
  defaults(draft) {
    const spec: Partial<typeof draft.spec> = (draft.spec ??= {} as typeof draft.spec)
    spec.persistentVolumeReclaimPolicy ??= "Retain"
    spec.volumeMode ??= "Filesystem"
    if (spec.capacity) spec.capacity.storage = canonicalQuantity(spec.capacity.storage)
  },
  admit(draft) {
    draft.metadata.finalizers = [...new Set([...(draft.metadata.finalizers ?? []), VOLUME_PROTECTION])]
    draft.status = { phase: "Pending", ...(draft.status as object) }
  },
  validate({ metadata, spec }, previous) {
    const missing = (["capacity", "accessModes"] as const).filter((field) => !(field in spec))
    const changed = (["csi", "volumeMode", "nodeAffinity"] as const).filter(
      (field) => previous?.spec[field] !== undefined && !sameJson(spec[field], previous.spec[field])
    )
    const fields = [...missing, ...changed].map((field) => `spec.${field}`)
    const cause = missing.length > 0 ? "Required value" : "field is immutable"
    if (fields.length > 0) throw invalid(kinds.PersistentVolume, metadata.name, fields, cause)
  }
}
