import { checkAccess, checkNodePath, checkRange, checkVolumeId } from "../../csi/arguments.js"
import { CSI_VOLUME_STATES, type ControllerExpandCall, type CsiAccess, type CsiVolumeState } from "../../csi/model.js"
import { InvalidInputError, quoted } from "../../outcome/invalid-input.js"
import { parseSize, type Size } from "../../quantity/quantity.js"
import { checkFields } from "../../requests/fields.js"

/** What the caller knows of a volume. CSI has no call that tells it. */
export interface CsiVolume {
  readonly state: CsiVolumeState
  /** The size now. Given it, a volume that is large enough gets no call; without it the driver is asked. */
  readonly size?: Size
  /** Where the volume is published on its node. */
  readonly path?: string
  /** Where it is staged. */
  readonly stagingPath?: string
}

/** Asks for a volume of a CSI driver to be at least `size`. */
export interface ExpandCsiVolumeRequest {
  /** The driver's id for the volume. */
  readonly id: string
  readonly size: Size
  /** The most that the volume may become. Equal to `size`, it asks for that size exactly. */
  readonly limit?: Size
  readonly access?: CsiAccess
  /** A function is asked afresh before every step, so that one `run` can follow a detach and an attach. */
  readonly volume: CsiVolume | (() => CsiVolume | Promise<CsiVolume>)
}

/** Checks a request and gives the arguments that both calls share. */
export function csiCallOf(request: ExpandCsiVolumeRequest): ControllerExpandCall {
  checkFields(request, ["id", "size", "limit", "access", "volume"])
  const { id, size, limit, access } = request
  const range = { requiredBytes: parseSize(size), ...(limit !== undefined && { limitBytes: parseSize(limit) }) }
  checkVolumeId(id)
  checkRange(range)
  if (access !== undefined) {
    checkFields(access, ["type", "fsType", "mode"])
    checkAccess(access)
  }
  return { volumeId: id, range, ...(access && { access }) }
}

/** Checks what a caller says of a volume. */
export function checkCsiVolume(volume: CsiVolume | undefined): void {
  if (!volume || !CSI_VOLUME_STATES.includes(volume.state)) {
    throw new InvalidInputError(
      "InvalidVolumeState",
      `The volume state ${quoted(String(volume?.state))} is unknown.`,
      `Give one of ${CSI_VOLUME_STATES.join(", ")}.`
    )
  }
  checkFields(volume, ["state", "size", "path", "stagingPath"])
  if (volume.size !== undefined) parseSize(volume.size)
  for (const path of [volume.path, volume.stagingPath]) if (path !== undefined) checkNodePath(path)
}
