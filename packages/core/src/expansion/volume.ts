import { parseName } from "../names/name.js"
import { act, done, refuse, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { formatSize } from "../quantity/quantity.js"
import { checkFields, optional, parseCount, parseText } from "../requests/fields.js"
import type { DefinedVolume, Definition } from "../store/model.js"
import { awaitGrowth, judgeUnfinished, volumeNotFound } from "../store/status.js"
import { definitionRef, type StoreStep } from "../store/writes.js"
import { GROWTH_FIELDS, judgeGrowth, parseGrowth, type Goal, type Growth } from "./growth.js"
import { largest } from "./sizes.js"

/** Asks for a store's volume to have at least `size` usable bytes. */
export interface ExpandVolumeRequest extends Growth {
  readonly name: string
  /** Needed only when there are several volumes. */
  readonly number?: number
  /** Grows it only if it still has this identity. */
  readonly id?: string
}

const MAX_VOLUME_NUMBER = 65_535

export function checkVolumeExpansion(request: ExpandVolumeRequest): Goal {
  checkFields(request, [...GROWTH_FIELDS, "name", "number", "id"])
  parseName("volume", request.name)
  optional(request.number, (number) => parseCount("volume number", number, 0, MAX_VOLUME_NUMBER))
  optional(request.id, (id) => parseText("id", id))
  return parseGrowth(request)
}

function pickVolume({ name, volumes }: Definition, wanted: number | undefined): DefinedVolume | Refuse {
  const found = volumes.find(({ number }) => (wanted === undefined ? volumes.length === 1 : number === wanted))
  if (found) return found
  const numbers = volumes.map(({ number }) => number).join(", ")
  return refuse(
    "VolumeNumberUnknown",
    `Volume ${quoted(name)} has ${numbers ? `the numbers ${numbers}` : "no numbered volume"}, ` +
      `and the request names ${wanted ?? "none"}.`,
    "Name one of its numbers (--number)."
  )
}

/**
 * Picks the next move in growing a store's volume. The store grows the layers and the filesystem, bottom up.
 *
 * @throws {@link InvalidInputError} if the request is malformed.
 */
export function decideVolumeExpansion(
  request: ExpandVolumeRequest,
  definition: Definition | undefined
): Decision<StoreStep> {
  const goal = checkVolumeExpansion(request)
  if (definition === undefined || (request.id ?? definition.id) !== definition.id) return volumeNotFound(request.name)
  const volume = judgeUnfinished(definition) ?? pickVolume(definition, request.number)
  if ("_tag" in volume) return volume
  const { number, pendingGrowth, usableBytes = volume.sizeBytes } = volume
  if (pendingGrowth === "running") return awaitGrowth(definition.name)

  const name = definition.volumes.length === 1 ? quoted(definition.name) : `${number} of ${quoted(definition.name)}`
  const raises = volume.sizeBytes < goal.sizeBytes
  if (raises || pendingGrowth === "interrupted") {
    const sizeBytes = largest(goal.sizeBytes, volume.sizeBytes)
    const verb = raises ? "Grow" : "Finish growing"
    return (
      (raises ? judgeGrowth(goal, `Volume ${name}`, volume.sizeBytes) : undefined) ??
      act(
        { _tag: "ResizeVolume", ref: definitionRef(definition), volume: { number, sizeBytes } },
        `${verb} volume ${name} to ${formatSize(sizeBytes)}`
      )
    )
  }
  // The store's word is not enough where it also reads the size back.
  if (usableBytes < goal.sizeBytes) return awaitGrowth(definition.name)
  const has = `Volume ${name} has ${formatSize(volume.sizeBytes)}`
  const details = { capacityBytes: String(volume.sizeBytes) }
  return pendingGrowth === "filesystem"
    ? done("ExpandedUntilMount", `${has}. Its filesystem grows when it is next mounted.`, details)
    : done("Expanded", `${has}.`, details)
}
