import { resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { InvalidInputError, vclusterPreset, type ClassTransform, type MirrorPolicy } from "@volguard/core"
import { parseMirrorPolicy, quoted } from "@volguard/core/internal"
import { connectCluster } from "@volguard/kubernetes"
import { readKubeconfig } from "@volguard/kubernetes/kubeconfig"
import { mirrorStorageClasses } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import { openCluster } from "../backends/kubernetes.js"
import type { Handler } from "../shell/declare.js"
import { watchMirror, type WatchFlags } from "./mirror-watch.js"

interface MirrorFlags extends WatchFlags {
  readonly fromKubeconfig?: string
  readonly fromContext?: string
  readonly fromServiceAccount?: boolean
  readonly owner?: string
  readonly markerKey?: string
  readonly preset?: "vcluster"
  readonly selector?: readonly string[]
  readonly transform?: readonly string[]
  readonly adopt?: boolean
  readonly replace?: boolean
  readonly allowDefault?: boolean
  readonly maxDeletes?: number
  readonly watch?: boolean
}

const badUsage = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("BadUsage", message, remedy)

function checkUsage(flags: MirrorFlags, dryRun: boolean | undefined): void {
  if (flags.fromKubeconfig === undefined && !flags.fromServiceAccount) {
    throw badUsage("No host is named.", "Add --from-kubeconfig FILE, or --from-service-account in a pod of the host.")
  }
  if (flags.owner === undefined && !flags.preset) throw badUsage("No owner is named.", "Add --owner ID, or --preset.")
  if (flags.watch && dryRun) throw badUsage("A watch has no plan.", "Leave out --watch or --dry-run.")
  const forLease = flags.lease !== undefined || flags.leaseDuration !== undefined
  if (forLease && !flags.leaderElection)
    throw badUsage("A Lease is described and turned off.", "Leave out one or the other.")
  const forWatch =
    forLease || flags.listen !== undefined || flags.deleteWindow !== undefined || !flags.leaderElection || !flags.events
  if (forWatch && !flags.watch)
    throw badUsage("An option is given that only a watch uses.", "Add --watch, or leave it out.")
}

async function loadTransform(file: string): Promise<ClassTransform> {
  const unusable = (cause: string): InvalidInputError =>
    new InvalidInputError(
      "InvalidTransform",
      `The transform ${quoted(file)} cannot be used: ${cause}.`,
      "Name an ES module such as: export default (draft) => { draft.metadata.labels.tier = 'fast' }"
    )
  const module = (await import(pathToFileURL(resolve(file)).href).catch((error: unknown) => {
    throw unusable(messageOf(error))
  })) as { readonly default?: unknown }
  if (typeof module.default !== "function") throw unusable("its default export is not a function")
  return module.default as ClassTransform
}

async function policyOf(flags: MirrorFlags): Promise<MirrorPolicy> {
  const marker = flags.preset ? vclusterPreset : { owner: flags.owner ?? "", markerKey: flags.markerKey }
  const policy = {
    ...marker,
    ...(flags.adopt && { allowAdopt: true }),
    selector: flags.selector?.join(","),
    transforms: await Promise.all((flags.transform ?? []).map(loadTransform)),
    allowReplace: flags.replace,
    allowDefault: flags.allowDefault,
    maxDeletes: flags.maxDeletes
  }
  parseMirrorPolicy(policy)
  return policy
}

export const mirrorCommand: Handler<[], MirrorFlags> = async (invocation, _args, flags) => {
  checkUsage(flags, invocation.globals.dryRun)
  const policy = await policyOf(flags)
  const { fromKubeconfig: path, fromContext: context } = flags
  const host = invocation.use(
    connectCluster(path === undefined ? {} : { kubeConfig: readKubeconfig({ path, context }) })
  )
  const guest = openCluster(invocation)
  if (flags.watch) return watchMirror(invocation, { ...policy, host }, guest, flags)
  return invocation.perform(mirrorStorageClasses({ ...policy, host }), { cluster: guest.cluster })
}
