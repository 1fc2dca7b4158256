import { parseName, sameName } from "../names/name.js"
import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { checkFields, parseFlag } from "../requests/fields.js"
import type { CloneVolumeRequest, RestoreVolumeRequest } from "../store/requests.js"
import type { Marker } from "./marker.js"
import { parseShape, SHAPE_FIELDS, type AskedShape } from "./shape.js"
import { internalSnapshotName } from "./snapshot-marker.js"

/** A clone or a restore, checked. */
export interface CopyRequest {
  readonly operation: "clone" | "restore"
  readonly source: string
  /** The snapshot that the bytes come through: the caller's, or a clone's internal one. */
  readonly snapshot: string
  readonly target: string
  readonly shape: AskedShape
  readonly allowReplace: boolean
  readonly allowPrepared: boolean
  /** Recorded in the marker, if this request is the one to write it. */
  readonly served?: boolean
}

function parseEnds(request: CloneVolumeRequest): Pick<CopyRequest, "source" | "target" | "shape"> {
  const [source, target] = [parseName("volume", request.source), parseName("volume", request.target)]
  if (!sameName(source, target)) return { source, target, shape: parseShape(request) }
  const message = `The source and the target are both ${quoted(source)}, since names ignore case.`
  throw new InvalidInputError("TargetIsSource", message, "Choose another name for the target.")
}

export function parseCloneRequest(request: CloneVolumeRequest): CopyRequest {
  checkFields(request, ["source", "target", ...SHAPE_FIELDS])
  const ends = parseEnds(request)
  const snapshot = internalSnapshotName(ends.target)
  return { operation: "clone", ...ends, snapshot, allowReplace: false, allowPrepared: false }
}

export function parseRestoreRequest(request: RestoreVolumeRequest): CopyRequest {
  checkFields(request, ["source", "snapshot", "target", ...SHAPE_FIELDS, "allowReplace", "allowPrepared"])
  return {
    operation: "restore",
    ...parseEnds(request),
    snapshot: parseName("snapshot", request.snapshot),
    allowReplace: parseFlag("allowReplace", request.allowReplace),
    allowPrepared: parseFlag("allowPrepared", request.allowPrepared)
  }
}

/** The request that began a copy, as far as its marker tells. */
export function requestOfMarker({ operation, source, target, shape }: Marker): CopyRequest | undefined {
  if (operation === "create" || source === undefined) return undefined
  const snapshot = source.snapshot ?? internalSnapshotName(target)
  return { operation, source: source.name, snapshot, target, shape, allowReplace: false, allowPrepared: false }
}

/** Names what a request copies. */
export const describeOrigin = ({ operation, source, snapshot }: CopyRequest): string =>
  operation === "clone" ? `volume ${quoted(source)}` : `snapshot ${quoted(`${source}@${snapshot}`)}`

/** Names the operation that wrote a marker, as in `clone of "db"`. */
export function describeMarker({ operation, source }: Marker): string {
  if (source === undefined) return "creation"
  if (operation === "create") return `import of ${quoted(source.name)}`
  return `${operation} of ${quoted(source.snapshot === undefined ? source.name : `${source.name}@${source.snapshot}`)}`
}
