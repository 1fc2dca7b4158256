import type { Store } from "@volguard/runtime"
import type { PortPlan } from "../explorer/port-plan.js"

const READS = /^(get|list)/

/** The name of the object that a call's argument is about. */
function subjectOf(argument: unknown): string[] {
  if (typeof argument === "string") return [argument]
  if (typeof argument !== "object" || argument === null) return []
  if ("target" in argument) return subjectOf(argument.target)
  if (!("name" in argument)) return []
  return ["source" in argument ? `${String(argument.source)}@${String(argument.name)}` : String(argument.name)]
}

/** Any store, ready for the explorer or for `crashAfterWrite`. */
export const storePort = (store: Store): PortPlan<Store> => ({
  port: store,
  writes: (method) => !READS.test(method),
  describe: (method, args) => [method, ...args.slice(0, 2).flatMap(subjectOf)].join(" "),
  // LINSTOR takes one call for each volume.
  partial: { addVolumes: (ref, volumes) => store.addVolumes(ref, volumes.slice(0, 1)) }
})
