import { InvalidInputError, type CsiAccess, type CsiVolumeState } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { expandClaim, expandStatefulSet, expandVolume } from "@volguard/runtime"
import type { Handler } from "../shell/declare.js"

export interface ExpandFlags {
  readonly to: string
  readonly maxSize?: string
  readonly maxGrowth?: number
  readonly number?: number
  readonly keyFile?: string
  readonly journal?: string
  readonly offline?: boolean
  readonly claim?: string
  readonly claimsOnly?: boolean
  readonly ownerUid?: string
  readonly allowDowntime?: boolean
  readonly endpoint?: string
  readonly nodeEndpoint?: string
  readonly state?: CsiVolumeState
  readonly volumePath?: string
  readonly stagingPath?: string
  readonly currentSize?: string
  readonly limit?: string
  readonly access?: CsiAccess["type"]
  readonly accessMode?: CsiAccess["mode"]
  readonly fs?: string
  readonly secretsFile?: string
  readonly nodeSecretsFile?: string
  readonly callTimeout?: number
}

type TargetKind = "volume" | "pvc" | "sts" | "csi"

/** As kubectl spells them. */
const PREFIXES = new Map<string, TargetKind>([
  ["pvc", "pvc"],
  ["persistentvolumeclaim", "pvc"],
  ["sts", "sts"],
  ["statefulset", "sts"],
  ["statefulset.apps", "sts"],
  ["csi", "csi"]
])

const FLAGS: Readonly<Record<TargetKind, readonly (keyof ExpandFlags)[]>> = {
  volume: ["maxSize", "maxGrowth", "number", "keyFile", "journal"],
  pvc: ["maxSize", "maxGrowth", "offline"],
  sts: ["maxSize", "maxGrowth", "offline", "claim", "claimsOnly", "ownerUid", "allowDowntime"],
  csi: [
    ...(["endpoint", "nodeEndpoint", "secretsFile", "nodeSecretsFile", "callTimeout"] as const),
    ...(["state", "volumePath", "stagingPath", "currentSize", "limit", "access", "accessMode", "fs"] as const)
  ]
}

function parseTarget(target: string, flags: ExpandFlags): { readonly kind: TargetKind; readonly name: string } {
  const slash = target.indexOf("/")
  const kind = slash < 0 ? "volume" : PREFIXES.get(target.slice(0, slash))
  if (kind === undefined) {
    const remedy = "Give NAME, pvc/NAME, sts/NAME or csi/ID."
    throw new InvalidInputError("InvalidTarget", `${quoted(target)} is nothing that can be expanded.`, remedy)
  }
  const stray = Object.keys(flags).find((flag) => flag !== "to" && !FLAGS[kind].some((known) => known === flag))
  if (stray !== undefined) {
    throw new InvalidInputError(
      "FlagNotApplicable",
      `--${stray.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} does not apply to ${quoted(target)}.`,
      "Leave it out. `volguard expand --help` lists the flags by target."
    )
  }
  return { kind, name: target.slice(slash + 1) }
}

/** Each backend is loaded only for its own kind of target. */
export const expandCommand: Handler<[string], ExpandFlags> = async (invocation, [target], flags) => {
  const { kind, name } = parseTarget(target, flags)
  if (kind === "csi") return (await import("./expand-csi.js")).expandCsi(invocation, name, flags)
  const { to: size, maxSize, maxGrowth, offline } = flags
  const growth = { name, size, maxSize, maxGrowth }
  if (kind === "volume") {
    const ports = await (await import("../backends/store.js")).openStore(invocation, flags)
    return invocation.perform(expandVolume({ ...growth, number: flags.number }), ports)
  }
  const { cluster, namespace } = (await import("../backends/kubernetes.js")).openCluster(invocation)
  const { claim: template, claimsOnly, ownerUid, allowDowntime } = flags
  const operation =
    kind === "pvc"
      ? expandClaim({ ...growth, namespace, offline })
      : expandStatefulSet({ ...growth, namespace, offline, template, claimsOnly, ownerUid, allowDowntime })
  return invocation.perform(operation, { cluster })
}
