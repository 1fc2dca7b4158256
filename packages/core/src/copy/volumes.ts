import { act, refuse, type Act, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { formatSize } from "../quantity/quantity.js"
import type { Definition, VolumeSize } from "../store/model.js"
import { definitionRef, type StoreStep } from "../store/writes.js"

const isAmong = (volumes: readonly VolumeSize[], { number, sizeBytes }: VolumeSize): boolean =>
  volumes.some((other) => other.number === number && other.sizeBytes === sizeBytes)

export const sameVolumes = (a: readonly VolumeSize[], b: readonly VolumeSize[]): boolean =>
  a.length === b.length && a.every((volume) => isAmong(b, volume))

export const describeVolumes = (volumes: readonly VolumeSize[]): string =>
  volumes.map(({ number, sizeBytes }) => `volume ${number} of ${formatSize(sizeBytes)}`).join(", ") || "no volumes"

/** A copy may be larger than what it copies, and never smaller. */
export function judgeSize(
  size: string | undefined,
  origin: string,
  volumes: readonly VolumeSize[]
): Refuse | undefined {
  if (size === undefined) return undefined
  const [only] = volumes
  if (only === undefined || volumes.length > 1) {
    const message = `One size does not say what to do with the ${volumes.length} volumes of ${origin}.`
    return refuse("SizeAmbiguous", message, "Leave the size out, and expand each volume afterwards.")
  }
  if (BigInt(size) >= only.sizeBytes) return undefined
  return refuse(
    "SizeTooSmall",
    `${formatSize(BigInt(size))} cannot hold ${origin}, which is ${formatSize(only.sizeBytes)}.`,
    `Ask for at least ${formatSize(only.sizeBytes)}, or leave the size out.`
  )
}

/** Refuses a target that has a volume other than the `wanted` ones. */
export function judgeVolumes(target: Definition, wanted: readonly VolumeSize[]): Refuse | undefined {
  if (target.volumes.every((volume) => isAmong(wanted, volume))) return undefined
  return refuse(
    "VolumesDiffer",
    `Target ${quoted(target.name)} has ${describeVolumes(target.volumes)}, and needs ${describeVolumes(wanted)}.`,
    `Run \`volguard volume delete ${target.name}\`, and then repeat the request.`
  )
}

/** Defines the volumes that the target still lacks. */
export function decideVolumes(target: Definition, wanted: readonly VolumeSize[]): Refuse | Act<StoreStep> | undefined {
  const volumes = wanted
    .filter((volume) => !isAmong(target.volumes, volume))
    .map(({ number, sizeBytes }) => ({ number, sizeBytes }))
  const refusal = judgeVolumes(target, wanted)
  if (refusal || volumes.length === 0) return refusal
  const description = `Define ${describeVolumes(volumes)} in ${quoted(target.name)}`
  return act({ _tag: "AddVolumes", ref: definitionRef(target), volumes }, description)
}
