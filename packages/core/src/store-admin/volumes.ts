import { resolveLayers } from "../layers/stack.js"
import { parseName, sameName } from "../names/name.js"
import { act, done, refuse, type Decision, type Done, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { applyPropertyEdits, diffProperties, parsePropertyEdits, withoutMarkers } from "../properties/properties.js"
import type { PropertyEdits } from "../properties/properties.js"
import { formatSize } from "../quantity/quantity.js"
import { optional } from "../requests/fields.js"
import type { Definition, StoreCapabilities } from "../store/model.js"
import { decideRemoval } from "../store/removal.js"
import { judgeUnfinished, volumeNotFound, volumeStatus } from "../store/status.js"
import { definitionRef } from "../store/writes.js"
import { freeNumber, parseVolumeNumber } from "./inputs.js"
import { noSuchVolumeNumber } from "./refusals.js"
import { judgeStackWrite, type StackSupport } from "./stack-guard.js"
import type { AdminStep } from "./steps.js"

/** Names one volume of a definition. When a volume is added, the number may be left to the store. */
export interface VolumeRequest {
  readonly name: string
  readonly number?: number
  readonly properties?: PropertyEdits
}

const MAX_VOLUMES = 256

export const parseVolumeRequest = (request: VolumeRequest): VolumeRequest => ({
  name: parseName("volume", request.name),
  number: optional(request.number, parseVolumeNumber),
  properties: parsePropertyEdits(request.properties)
})

export function decideVolumeAddition(
  request: VolumeRequest & { readonly sizeBytes: bigint },
  observed: StackSupport & { readonly definition?: Definition }
): Decision<AdminStep> {
  const { definition } = observed
  if (definition === undefined) return volumeNotFound(request.name)
  const taken = definition.volumes.map((volume) => volume.number)
  const { number = freeNumber(taken), sizeBytes } = request
  const name = quoted(definition.name)
  if (taken.includes(number)) {
    return refuse("VolumeNumberTaken", `${name} already has a volume ${number}.`, "Use it, or choose another number.")
  }
  if (taken.length >= MAX_VOLUMES) {
    return refuse("TooManyVolumes", `${name} already has ${MAX_VOLUMES} volumes.`, "Use another definition.")
  }
  const set = request.properties?.set ?? {}
  return (
    judgeUnfinished(definition) ??
    // A definition that is placed gets the new volume's layers at once.
    (definition.data === "none" ? undefined : judgeStackWrite(resolveLayers(definition.layers), observed)) ??
    act(
      { _tag: "AddVolume", ref: definitionRef(definition), volume: { number, sizeBytes }, set },
      `Add volume ${number} of ${formatSize(sizeBytes)} to ${name}`
    )
  )
}

/** An expansion is content with a volume that is already larger. A client that sets a size means that very size. */
export function judgeShrink(definition: Definition | undefined, number: number, sizeBytes: bigint): Refuse | undefined {
  const volume = definition?.volumes.find((each) => each.number === number)
  if (definition === undefined || volume === undefined || sizeBytes >= volume.sizeBytes) return undefined
  const has = formatSize(volume.sizeBytes)
  return refuse(
    "SmallerSize",
    `Volume ${number} of ${quoted(definition.name)} has ${has}, and shrinking it to ${formatSize(sizeBytes)} would lose data.`,
    `Ask for at least ${has}.`
  )
}

export function decideVolumeEdit(
  { name, number = 0, properties: edits = {} }: VolumeRequest,
  definition: Definition | undefined
): Decision<AdminStep> {
  if (definition === undefined) return volumeNotFound(name)
  const volume = definition.volumes.find((each) => each.number === number)
  if (volume === undefined) return noSuchVolumeNumber(definition, number)
  const { properties = {} } = volume
  const change = diffProperties(properties, applyPropertyEdits(properties, edits))
  const subject = `volume ${number} of ${quoted(name)}`
  if (Object.keys(change.set).length + change.delete.length === 0) {
    return done("Unchanged", `The properties of ${subject} are already as asked.`)
  }
  const ref = { name: definition.name, id: definition.id }
  return act({ _tag: "EditVolumeProperties", ref, number, edits }, `Change the properties of ${subject}`)
}

/** Live reads for taking a part of a definition away. */
export interface PartRemovalObservation {
  readonly capabilities: StoreCapabilities
  readonly definition?: Definition
  readonly unfinished: readonly Definition[]
}

/** What must come before a definition loses bytes. Its snapshots are no obstacle, since they hold their own. */
function decideLoss(definition: Definition, observed: PartRemovalObservation): Decision<AdminStep> | undefined {
  const unfinished = judgeUnfinished(definition)
  if (unfinished) return unfinished
  const whole = decideRemoval(definition, { ...observed, snapshots: [] })
  if (whole._tag === "Refuse") return whole
  // A marker that outlived the bytes would pass a later, empty replica off as the finished copy.
  const change = diffProperties(definition.properties, withoutMarkers(definition.properties))
  if (change.delete.length === 0) return undefined
  const description = `Record that ${quoted(definition.name)} is no longer as it was made`
  return act({ _tag: "UpdateDefinition", ref: definitionRef(definition), change }, description)
}

const absent = (subject: string): Done => done("Deleted", `The ${subject} is gone, or goes with its definition.`)

export function decideVolumeRemoval(
  { name, number = 0 }: VolumeRequest,
  observed: PartRemovalObservation
): Decision<AdminStep> {
  const { definition } = observed
  const subject = `volume ${number} of ${quoted(name)}`
  if (!definition?.volumes.some((volume) => volume.number === number) || volumeStatus(definition) === "deleting") {
    return absent(subject)
  }
  return (
    decideLoss(definition, observed) ??
    act({ _tag: "RemoveVolume", ref: definitionRef(definition), number }, `Delete ${subject}`)
  )
}

export function decideReplicaRemoval(
  { name, node }: { readonly name: string; readonly node: string },
  observed: PartRemovalObservation
): Decision<AdminStep> {
  const { definition } = observed
  const subject = `replica of ${quoted(name)} on ${quoted(node)}`
  if (!definition?.replicas.some((each) => sameName(each.node, node)) || volumeStatus(definition) === "deleting") {
    return absent(subject)
  }
  return (
    decideLoss(definition, observed) ??
    act({ _tag: "RemoveReplica", ref: definitionRef(definition) }, `Delete the ${subject}`)
  )
}
