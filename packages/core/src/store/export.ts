import { parseName } from "../names/name.js"
import { act, done, refuse, type Decision } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { checkFields, optional, parseCount, parseText } from "../requests/fields.js"
import type { Definition, StoreCapabilities } from "./model.js"
import { imagesUnsupported } from "./readiness.js"
import type { ExportVolumeRequest } from "./requests.js"
import { judgeReadable, noData, volumeNotFound } from "./status.js"
import { definitionRef, type StoreStep } from "./writes.js"

const MAX_VOLUME_NUMBER = 65_535

export function parseExportRequest(request: ExportVolumeRequest): ExportVolumeRequest {
  checkFields(request, ["name", "path", "number"])
  return {
    name: parseName("volume", request.name),
    path: parseText("file's path", request.path),
    number: optional(request.number, (number) => parseCount("volume number", number, 0, MAX_VOLUME_NUMBER))
  }
}

export interface ExportObservation {
  readonly capabilities: StoreCapabilities
  readonly found?: Definition
  /** This run has written the file, or compared it. A file carries no marker, so only its bytes can tell. */
  readonly written: boolean
}

export function decideExport(request: ExportVolumeRequest, observed: ExportObservation): Decision<StoreStep> {
  const { name, path } = request
  const { found } = observed
  if (observed.written) return done("Exported", `${quoted(path)} holds the bytes of volume ${quoted(name)}.`)
  if (!observed.capabilities.images) return imagesUnsupported()
  if (found === undefined) return volumeNotFound(name)
  const unreadable = judgeReadable(found) ?? (found.data === "none" ? noData(name) : undefined)
  if (unreadable) return unreadable
  const numbers = found.volumes.map((volume) => volume.number)
  const number = request.number ?? (numbers.length === 1 ? numbers[0] : undefined)
  if (number === undefined || !numbers.includes(number)) {
    const message = `${quoted(name)} has the volume numbers ${numbers.join(", ")}, and the request names none of them.`
    return refuse("VolumeNumberNeeded", message, "Give one with --number.")
  }
  return act(
    { _tag: "ExportImage", ref: definitionRef(found), number, path },
    `Write ${quoted(name)} to ${quoted(path)}`
  )
}
