import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { parseSize, type Size } from "../quantity/quantity.js"
import { checkFields } from "../requests/fields.js"
import { parseNamespace, parseObjectName } from "../workloads/objects.js"

/** Asks for a new claim filled from another claim or from a VolumeSnapshot. */
export interface ClaimFillRequest {
  readonly namespace: string
  /** The name of the claim to clone, or of the VolumeSnapshot to restore. */
  readonly source: string
  /** The name of the claim to make. */
  readonly target: string
  /** By default the class of the source claim, or of the claim that the snapshot was taken of; else the default. */
  readonly storageClass?: string
  /** By default the source's size. Never less. */
  readonly size?: Size
  /** By default those of the source claim, or of the claim that the snapshot was taken of; else `ReadWriteOnce`. */
  readonly accessModes?: readonly string[]
  /** For a snapshot whose claim is gone. `Filesystem` by default. */
  readonly volumeMode?: "Filesystem" | "Block"
}

/** What a request says about the new claim. It is part of the request's identity. */
export type ClaimShape = {
  readonly storageClass?: string
  readonly sizeBytes?: string
  /** Sorted and joined by commas. */
  readonly accessModes?: string
  readonly volumeMode?: string
}

/** A {@link ClaimFillRequest} that has been checked. */
export interface ClaimFill extends Pick<ClaimFillRequest, "namespace" | "source" | "target"> {
  readonly operation: "clone" | "restore"
  readonly shape: ClaimShape
}

const ACCESS_MODES = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"]

const invalid = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidClaimFill", message, remedy)

function parseAccessModes(modes: readonly string[]): string {
  if (Array.isArray(modes) && modes.length > 0 && modes.every((mode: string) => ACCESS_MODES.includes(mode))) {
    return ACCESS_MODES.filter((mode) => modes.includes(mode)).join()
  }
  throw invalid(`${quoted(String(modes))} is not a list of access modes.`, `Choose from ${ACCESS_MODES.join(", ")}.`)
}

/**
 * Checks a request, as `cloneClaim` and `restoreClaim` do before any I/O.
 *
 * @throws {@link InvalidInputError} if it is malformed.
 */
export function parseClaimFill(operation: ClaimFill["operation"], request: ClaimFillRequest): ClaimFill {
  checkFields(request, ["namespace", "source", "target", "storageClass", "size", "accessModes", "volumeMode"])
  const { storageClass, size, accessModes, volumeMode } = request
  const source = parseObjectName(operation === "clone" ? "a claim" : "a VolumeSnapshot", request.source)
  const target = parseObjectName("a claim", request.target)
  if (operation === "clone" && source === target) {
    throw invalid(`Claim ${quoted(source)} cannot be cloned onto itself.`, "Give the clone another name.")
  }
  if (volumeMode !== undefined && volumeMode !== "Filesystem" && volumeMode !== "Block") {
    throw invalid(`${quoted(String(volumeMode))} is not a volume mode.`, "Give Filesystem or Block.")
  }
  const shape = {
    storageClass: storageClass === undefined ? undefined : parseObjectName("a StorageClass", storageClass),
    sizeBytes: size === undefined ? undefined : String(parseSize(size)),
    accessModes: accessModes === undefined ? undefined : parseAccessModes(accessModes),
    volumeMode
  }
  return { operation, namespace: parseNamespace(request.namespace), source, target, shape }
}
