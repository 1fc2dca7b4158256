import { judgeTargetState, sourceReplaced, targetTaken } from "../copy/claim.js"
import { awaitFill, decideCompletion, finished } from "../copy/complete.js"
import { hasUnreadableMarker, readMarker, type Marker, type Shape, type ShapeDefaults } from "../copy/marker.js"
import { judgeShape, parseShape, resolveShape, SHAPE_FIELDS, type AskedShape } from "../copy/shape.js"
import { createMarked } from "../copy/start.js"
import { decideVolumes, judgeSize } from "../copy/volumes.js"
import { DEFAULT_GROUP, parseName } from "../names/name.js"
import { act, refuse, type Decision, type Moment, type Refuse } from "../outcome/decision.js"
import { quoted } from "../outcome/invalid-input.js"
import { applyPropertyEdits } from "../properties/properties.js"
import { checkFields, invalidRequest, optional, parseText } from "../requests/fields.js"
import type { Definition, StoreNeeds } from "./model.js"
import { imagesUnsupported, judgeSurroundings, type Surroundings } from "./readiness.js"
import type { CreateVolumeRequest } from "./requests.js"
import { unreadableMarker } from "./status.js"
import { definitionRef, type StoreStep } from "./writes.js"

/** A creation, checked. */
export interface Creation {
  readonly name: string
  readonly image?: string
  readonly shape: AskedShape
}

export interface CreationObservation extends Surroundings {
  readonly target?: Definition
}

const DEFAULTS: ShapeDefaults = { group: DEFAULT_GROUP, layers: ["STORAGE"], replicas: 1 }
/** A marker has room only for the end of an image's path. The image's id is what identifies it. */
const IMAGE_NAME_LENGTH = 100

export function parseCreation(request: CreateVolumeRequest): Creation {
  checkFields(request, ["name", "image", "filesystem", "pool", ...SHAPE_FIELDS])
  const name = parseName("volume", request.name)
  const image = optional(request.image, (path) => parseText("image's path", path))
  const filesystem = optional(request.filesystem, (kind) => parseText("filesystem", kind, 16))
  const pool = optional(request.pool, (text) => parseText("pool", text, 128))
  if (image === undefined && request.size === undefined) {
    throw invalidRequest(`Volume ${quoted(name)} needs a size or an image.`, "Give --size or --from-file.")
  }
  if (image !== undefined && filesystem !== undefined) {
    throw invalidRequest("A new filesystem would format over the image.", "Give --fs or --from-file, not both.")
  }
  return { name, image, shape: { ...parseShape(request), filesystem, pool } }
}

export const shapeOfCreation = ({ shape }: Creation): Shape => resolveShape(shape, DEFAULTS)

export function needsOfCreation(creation: Creation): StoreNeeds {
  const { layers, filesystem, pool, size, replicas } = shapeOfCreation(creation)
  return {
    name: creation.name,
    replicas,
    layers,
    filesystem,
    pool,
    image: creation.image,
    sizeBytes: optional(size, BigInt)
  }
}

const imageNotFound = (path: string): Refuse =>
  refuse("ImageNotFound", `${quoted(path)} is missing, empty or cannot be read.`, "Give the path of an image file.")

function decideBeginning(creation: Creation, observed: CreationObservation, moment: Moment): Decision<StoreStep> {
  const shape = shapeOfCreation(creation)
  const path = creation.image
  const image = observed.readiness?.image
  if (path !== undefined && !observed.capabilities.images) return imagesUnsupported()
  if (path !== undefined && image === undefined) return imageNotFound(path)
  const marker: Marker = {
    id: moment.freshId,
    operation: "create",
    stage: "started",
    target: creation.name,
    source: image && { name: (path ?? "").slice(-IMAGE_NAME_LENGTH), id: image.id },
    shape,
    defaults: { ...DEFAULTS, size: image && String(image.sizeBytes) },
    startedAt: moment.now
  }
  return (
    (image && judgeSize(shape.size, `image ${quoted(path ?? "")}`, [{ number: 0, sizeBytes: image.sizeBytes }])) ??
    judgeSurroundings(shape, observed) ??
    createMarked(marker, applyPropertyEdits({}, creation.shape.edits ?? {}))
  )
}

function judgeImage(creation: Creation, observed: CreationObservation, target: Definition, marker: Marker) {
  const image = observed.readiness?.image
  if (image !== undefined && image.id === marker.source?.id) return undefined
  if (creation.image?.slice(-IMAGE_NAME_LENGTH) !== marker.source?.name) return targetTaken(target, marker)
  return image && sourceReplaced(`image ${quoted(creation.image ?? "")}`, target)
}

function decideImport({ image: path }: Creation, observed: CreationObservation, target: Definition, marker: Marker) {
  if (path === undefined || target.data === "present") return undefined
  if (target.data === "filling") return awaitFill(target)
  const image = observed.readiness?.image
  if (image === undefined) return imageNotFound(path)
  return act(
    { _tag: "ImportImage", ref: definitionRef(target), image: { path, id: image.id, pool: marker.shape.pool } },
    `Fill ${quoted(target.name)} from ${quoted(path)}`
  )
}

export function decideCreation(creation: Creation, observed: CreationObservation, moment: Moment): Decision<StoreStep> {
  const { target } = observed
  if (target === undefined) return decideBeginning(creation, observed, moment)
  if (hasUnreadableMarker(target)) return unreadableMarker(`volume ${quoted(target.name)}`)
  const marker = readMarker(target)
  if (marker?.operation !== "create") return targetTaken(target, marker)
  const refusal =
    judgeImage(creation, observed, target, marker) ?? judgeTargetState(target) ?? judgeShape(creation.shape, marker)
  if (refusal) return refusal
  if (marker.stage === "finished") return finished(target, marker)
  const sizeBytes = BigInt(marker.shape.size ?? marker.defaults.size ?? 0)
  return (
    (target.volumes.length === 0 ? decideVolumes(target, [{ number: 0, sizeBytes }]) : undefined) ??
    decideImport(creation, observed, target, marker) ??
    decideCompletion(target, marker)
  )
}
