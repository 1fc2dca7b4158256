import { kinds, matchesSelector, parseSelector } from "@volguard/core"
import type { SimulatedPod, SimulatedSet } from "../shapes.js"
import { invalid } from "./api-error.js"
import { dropEmpty, isFields, sameJson, type Draft } from "./json.js"
import type { Rules } from "./rules.js"
import { defaultClaimSpec } from "./storage-rules.js"

function defaultPodSpec(spec: Draft<SimulatedPod["spec"]>): void {
  spec.restartPolicy ??= "Always"
  spec.terminationGracePeriodSeconds ??= 30
  dropEmpty(spec, ["schedulingGates", "nodeSelector", "volumes"])
}

/** A pod's spec without the parts that an update may change. */
function fixedPart({ spec }: SimulatedPod, gated: boolean): unknown {
  const { tolerations, activeDeadlineSeconds, schedulingGates, nodeSelector, affinity, containers, ...rest } = spec
  const imageless = Array.isArray(containers) && containers.filter(isFields).map(({ image, ...others }) => others)
  return { ...rest, containers: imageless, ...(!gated && { nodeSelector, affinity }) }
}

export const podRules: Rules<SimulatedPod> = {
  status: true,
  generation: true,
  defaults: (draft) => defaultPodSpec((draft.spec ??= {})),
  admit(draft) {
    draft.status = { phase: "Pending", ...(draft.status as object) }
  },
  validate(next, previous) {
    const { name } = next.metadata
    if (!Array.isArray(next.spec.containers) || next.spec.containers.length === 0) {
      throw invalid(kinds.Pod, name, ["spec.containers"], "Required value")
    }
    if (!previous) return
    const gates = previous.spec.schedulingGates ?? []
    const addsGate = next.spec.schedulingGates?.some((gate) => !gates.some((old) => old.name === gate.name))
    if (addsGate || !sameJson(fixedPart(next, gates.length > 0), fixedPart(previous, gates.length > 0))) {
      throw invalid(kinds.Pod, name, ["spec"], "pod updates may not change these fields")
    }
  }
}

const FIXED_IN_SET = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"] as const

export const setRules: Rules<SimulatedSet> = {
  status: true,
  generation: true,
  defaults(draft) {
    const spec: Partial<typeof draft.spec> = (draft.spec ??= {} as typeof draft.spec)
    spec.replicas ??= 1
    spec.podManagementPolicy ??= "OrderedReady"
    spec.revisionHistoryLimit ??= 10
    if (!spec.updateStrategy?.type) spec.updateStrategy = { type: "RollingUpdate", rollingUpdate: { partition: 0 } }
    spec.persistentVolumeClaimRetentionPolicy = {
      whenDeleted: "Retain",
      whenScaled: "Retain",
      ...spec.persistentVolumeClaimRetentionPolicy
    }
    if (spec.template?.spec) defaultPodSpec(spec.template.spec)
    for (const template of spec.volumeClaimTemplates ?? []) {
      defaultClaimSpec(template.spec)
      Object.assign(template, { apiVersion: "v1", kind: "PersistentVolumeClaim", status: { phase: "Pending" } })
    }
  },
  admit(draft) {
    draft.status = { replicas: 0, ...(draft.status as object) }
  },
  validate(next, previous) {
    const { name } = next.metadata
    const { selector, template }: Partial<SimulatedSet["spec"]> = next.spec
    if (!selector || !template?.spec || !matchesSelector(parseSelector(selector), template.metadata?.labels)) {
      throw invalid(kinds.StatefulSet, name, ["spec.template.metadata.labels"], "selector does not match the template")
    }
    if (previous && FIXED_IN_SET.some((field) => !sameJson(next.spec[field], previous.spec[field]))) {
      throw invalid(kinds.StatefulSet, name, ["spec"], `updates to ${FIXED_IN_SET.join(", ")} are forbidden`)
    }
  }
}
