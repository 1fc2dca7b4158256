import { InvalidInputError, quoted } from "../outcome/invalid-input.js"
import { MAX_SIZE_BYTES } from "../quantity/quantity.js"
import { CSI_ACCESS_MODES, type CapacityRange, type CsiAccess } from "./model.js"

// The specification says 128 bytes, but drivers that pack a server and a path into an id go past it.
const MAX_VOLUME_ID_LENGTH = 400
const MAX_PATH_LENGTH = 4096

/** Checks a volume id before it reaches the wire or a journal key. */
export function checkVolumeId(id: string): void {
  if (typeof id === "string" && id !== "" && id.length <= MAX_VOLUME_ID_LENGTH && !/\p{Cc}/u.test(id)) return
  throw new InvalidInputError(
    "InvalidVolumeId",
    `The CSI volume id ${quoted(String(id))} is empty, holds a control character or is longer than ${MAX_VOLUME_ID_LENGTH} characters.`,
    "Give the id that the driver's CreateVolume returned. A PersistentVolume has it in spec.csi.volumeHandle."
  )
}

/** Checks a range. Protobuf encoders wrap a size beyond int64 round in silence. */
export function checkRange({ requiredBytes, limitBytes = MAX_SIZE_BYTES }: CapacityRange): void {
  if (requiredBytes > 0n && requiredBytes <= limitBytes && limitBytes <= MAX_SIZE_BYTES) return
  throw new InvalidInputError(
    "InvalidCapacityRange",
    `No CSI volume can have at least ${requiredBytes} and at most ${limitBytes} bytes.`,
    "Give a positive size, and a limit between that size and 2^63 - 1."
  )
}

/** Checks a path on the node. */
export function checkNodePath(path: string): void {
  if (typeof path === "string" && path.startsWith("/") && path.length <= MAX_PATH_LENGTH && !path.includes("\0")) return
  throw new InvalidInputError(
    "InvalidVolumePath",
    `The path ${quoted(String(path))} is not absolute, or is longer than ${MAX_PATH_LENGTH} characters.`,
    "Give the path as the driver's node plugin sees it."
  )
}

/** Checks a volume capability. */
export function checkAccess({ type, fsType, mode }: CsiAccess): void {
  const fits =
    fsType === undefined
      ? ["block", "mount"].includes(type)
      : type === "mount" && typeof fsType === "string" && fsType.length <= 128
  if (fits && (mode === undefined || CSI_ACCESS_MODES.includes(mode))) return
  throw new InvalidInputError(
    "InvalidAccess",
    `The access ${quoted([type, fsType, mode].filter(Boolean).join(" "))} is no CSI volume capability.`,
    `Give block, or mount with an optional filesystem type, and one of ${CSI_ACCESS_MODES.join(", ")}.`
  )
}
