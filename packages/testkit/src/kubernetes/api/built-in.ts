import { kinds, type Kind } from "@volguard/core"
import { DISRUPTION_BUDGET } from "../shapes.js"
import { badRequest, invalid } from "./api-error.js"
import { dropEmpty, isFields } from "./json.js"
import type { Rules, Served } from "./rules.js"
import { claimRules, classRules, volumeRules } from "./storage-rules.js"
import { podRules, setRules } from "./workload-rules.js"

const MAX_CONFIG_MAP_BYTES = 1024 * 1024

const configMapRules: Rules = {
  defaults: (draft) => dropEmpty(draft, ["data"]),
  validate({ metadata, data }) {
    const values = isFields(data) ? Object.values(data) : []
    if (!values.every((value) => typeof value === "string")) throw badRequest("a ConfigMap's data must be strings")
    if (values.reduce((sum, value) => sum + Buffer.byteLength(value), 0) > MAX_CONFIG_MAP_BYTES) {
      throw invalid(kinds.ConfigMap, metadata.name, ["[]"], `may not be more than ${MAX_CONFIG_MAP_BYTES} bytes`)
    }
  }
}

const leaseRules: Rules = {
  needsVersion: true,
  validate({ metadata, spec }) {
    if (!isFields(spec)) return
    for (const time of [spec.acquireTime, spec.renewTime]) {
      if (typeof time === "string" && !/\.\d{6}(Z|[+-]\d\d:\d\d)$/.test(time)) {
        throw badRequest(`parsing time "${time}": a Lease's times need six fraction digits`)
      }
    }
    if (typeof spec.leaseDurationSeconds === "number" && spec.leaseDurationSeconds <= 0) {
      throw invalid(kinds.Lease, metadata.name, ["spec.leaseDurationSeconds"], "must be greater than 0")
    }
  }
}

/** How the API server treats a custom resource with the status subresource. */
export const customRules: Rules = { status: true, generation: true, needsVersion: true }

const SECRET: Kind = { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true }
const SERVICE: Kind = { apiVersion: "v1", kind: "Service", plural: "services", namespaced: true }

export const builtInKinds = (): Served[] => [
  { kind: kinds.ConfigMap, rules: configMapRules },
  { kind: kinds.Event, rules: {} },
  { kind: kinds.InstanceSet, rules: customRules },
  { kind: kinds.Lease, rules: leaseRules },
  { kind: kinds.Namespace, rules: { status: true } },
  { kind: kinds.Node, rules: { status: true } },
  { kind: kinds.PersistentVolume, rules: volumeRules },
  { kind: kinds.PersistentVolumeClaim, rules: claimRules },
  { kind: kinds.Pod, rules: podRules },
  { kind: kinds.ResourceQuota, rules: { status: true } },
  { kind: kinds.StatefulSet, rules: setRules },
  { kind: kinds.StorageClass, rules: classRules },
  { kind: kinds.VolumeAttachment, rules: { status: true } },
  { kind: kinds.VolumeSnapshot, rules: customRules },
  { kind: DISRUPTION_BUDGET, rules: customRules },
  { kind: SECRET, rules: {} },
  { kind: SERVICE, rules: { status: true } }
]
