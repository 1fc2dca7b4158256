import { parseName } from "../names/name.js"
import { act, done, refuse, type Decision, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { checkFields, invalidRequest, optional, parseCount, parseText } from "../requests/fields.js"
import type { Definition } from "../store/model.js"
import { judgeUnfinished, noData, volumeNotFound } from "../store/status.js"
import { definitionRef, type DefinitionRef } from "../store/writes.js"

/** The request of `detachVolume`. */
export interface DetachVolumeRequest {
  readonly name: string
  /** Which of its volumes. By default all of them. */
  readonly number?: number
}

/** The request of `attachVolume`. */
export interface AttachVolumeRequest extends DetachVolumeRequest {
  /** An empty or new folder, as an absolute path with no symbolic link in it. With several volumes, give `number`. */
  readonly mountPoint?: string
}

/** One numbered volume's device, as its record and the kernel have it. */
export interface AttachmentSighting {
  readonly number: number
  readonly device: string
  /** It is attached, or an interrupted operation may have left some of its layers open. */
  readonly opened: boolean
  readonly mountPoint?: string
  /** Set once it is open all the way, and mounted if it is to be. */
  readonly devicePath?: string
}

export interface AttachmentObservation {
  readonly found?: Definition
  readonly devices: readonly AttachmentSighting[]
}

export interface AttachmentStep {
  readonly _tag: "Attach" | "Detach"
  readonly ref: DefinitionRef
  readonly device: string
  readonly mountPoint?: string
}

const MAX_VOLUME_NUMBER = 65_535

function parseMountPoint(value: unknown): string {
  const path = parseText("mount point", value)
  if (/^(\/[^/]+)+$/.test(path) && !/\/\.\.?(\/|$)/.test(path)) return path
  throw invalidRequest(`The mount point ${quoted(path)} is not a plain absolute path.`, "Give one such as /mnt/data.")
}

export function parseAttachmentRequest(
  request: AttachVolumeRequest,
  step: AttachmentStep["_tag"]
): AttachVolumeRequest {
  checkFields(request, step === "Attach" ? ["name", "number", "mountPoint"] : ["name", "number"])
  return {
    name: parseName("volume", request.name),
    number: optional(request.number, (number) => parseCount("volume number", number, 0, MAX_VOLUME_NUMBER)),
    mountPoint: optional(request.mountPoint, parseMountPoint)
  }
}

function choose(request: AttachVolumeRequest, all: readonly AttachmentSighting[]): AttachmentSighting[] | Refuse {
  const chosen = all.filter(({ number }) => request.number === undefined || number === request.number)
  const needsOne = request.number !== undefined || request.mountPoint !== undefined
  if (!needsOne || chosen.length === 1) return chosen
  if (all.length === 0) return noData(request.name)
  const numbers = all.map(({ number }) => number).join(", ")
  const message = `${quoted(request.name)} has the volume numbers ${numbers}, and the request names none of them.`
  return refuse("VolumeNumberNeeded", message, "Give one with --number.")
}

export function decideAttach(request: AttachVolumeRequest, observed: AttachmentObservation): Decision<AttachmentStep> {
  const { name, mountPoint } = request
  const { found } = observed
  if (found === undefined) return volumeNotFound(name)
  const chosen =
    judgeUnfinished(found) ?? (observed.devices.length > 0 ? choose(request, observed.devices) : noData(name))
  if (!Array.isArray(chosen)) return chosen
  const elsewhere = chosen.find((each) => each.mountPoint !== undefined && each.mountPoint !== mountPoint)?.mountPoint
  if (elsewhere !== undefined) {
    const message = `Volume ${quoted(name)} is already attached, with the mount point ${quoted(elsewhere)}.`
    return refuse("AlreadyAttached", message, "Use that mount point, or detach the volume first.")
  }
  const where = mountPoint === undefined ? "" : ` at ${quoted(mountPoint)}`
  const next = chosen.find((each) => each.devicePath === undefined || each.mountPoint !== mountPoint)
  if (next) {
    const step = { _tag: "Attach", ref: definitionRef(found), device: next.device, mountPoint } as const
    return act(step, `Attach volume ${next.number} of ${quoted(name)}${where}`)
  }
  const paths = chosen.map(({ devicePath }) => devicePath).join(", ")
  return done("Attached", `Volume ${quoted(name)} is attached as ${paths}${where && `, and mounted${where}`}.`, {
    volumes: chosen.map(({ number, devicePath }) => ({ number, devicePath, mountPoint }))
  })
}

export function decideDetach(request: DetachVolumeRequest, observed: AttachmentObservation): Decision<AttachmentStep> {
  const { name } = request
  const { found } = observed
  if (found === undefined) return volumeNotFound(name)
  const chosen = choose(request, observed.devices)
  if (!Array.isArray(chosen)) return chosen
  const next = chosen.find(({ opened }) => opened)
  return next
    ? act(
        { _tag: "Detach", ref: definitionRef(found), device: next.device },
        `Detach volume ${next.number} of ${quoted(name)}`
      )
    : done("Detached", `Volume ${quoted(name)} is detached.`)
}
