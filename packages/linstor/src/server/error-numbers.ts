import type { Outcome } from "@volguard/core"
import { RetCode } from "../wire/index.js"

/** An HTTP status, and the number for the `ret_code`. */
type Numbers = readonly [status: number, code: number]

/** golinstor reads no body after a 404, so that status is kept for an object that the request names and is absent. */
function numbersByCode(code: string): Numbers | undefined {
  switch (code) {
    case "InvalidName":
    case "TargetIsSource":
      return [400, RetCode.InvalidResourceName]
    case "InvalidSize":
      return [400, RetCode.InvalidVolumeSize]
    case "InvalidProperty":
    case "ReservedProperty":
    case "FilesystemOptionUnsupported":
      return [400, RetCode.InvalidProperty]
    case "InvalidLayerKind":
    case "LayerUnsupported":
      return [400, RetCode.InvalidLayerKind]
    case "InvalidLayerStack":
      return [400, RetCode.InvalidLayerStack]
    case "InvalidKeyValuesName":
      return [400, RetCode.InvalidKeyValueStoreName]
    case "InvalidPassphrase":
      return [400, RetCode.InvalidPassphrase]
    case "TokenRejected":
      return [401, RetCode.AccessDenied]
    case "ForeignHost":
    case "ForeignOrigin":
      return [403, RetCode.AccessDenied]
    case "WrongPassphrase":
      return [403, RetCode.InvalidPassphrase]
    case "UnknownRoute":
      return [404, RetCode.InvalidRequest]
    case "NodeNotFound":
      return [404, RetCode.NodeNotFound]
    case "VolumeNotFound":
    case "CloneNotFound":
      return [404, RetCode.DefinitionNotFound]
    case "ReplicaNotFound":
      return [404, RetCode.ReplicaNotFound]
    case "VolumeNumberNotFound":
      return [404, RetCode.VolumeNotFound]
    case "SnapshotNotFound":
      return [404, RetCode.SnapshotNotFound]
    case "GroupNotFound":
      return [404, RetCode.GroupNotFound]
    case "DefinitionExists":
    case "TargetExists":
    case "ShapeDiffers":
    case "SourceReplaced":
    case "GroupInUse":
    case "DefaultGroup":
      return [409, RetCode.DefinitionExists]
    case "ReplicaExists":
      return [409, RetCode.ReplicaExists]
    case "VolumeNumberTaken":
    case "VolumeGroupExists":
      return [409, RetCode.VolumeExists]
    case "SnapshotExists":
    case "SnapshotNameTaken":
    case "HasSnapshots":
      return [409, RetCode.SnapshotExists]
    case "GroupExists":
      return [409, RetCode.GroupExists]
    case "PassphraseExists":
      return [409, RetCode.PassphraseExists]
    case "KeyUnavailable":
    case "PassphraseUnset":
      return [409, RetCode.MasterKeyNotFound]
    case "LayerMismatch":
      return [409, RetCode.InvalidLayerStack]
    case "SmallerSize":
    case "VolumesDiffer":
    case "StaleSnapshot":
      return [409, RetCode.InvalidVolumeSize]
    case "TooFewNodes":
      return [409, RetCode.TooFewNodes]
    case "VolumeInUse":
    case "NeededByCopy":
      return [409, RetCode.InUse]
    case "VolumeUnfinished":
    case "VolumeDeleting":
    case "SnapshotDeleting":
      return [409, RetCode.NotUpToDate]
    case "BodyTooLarge":
      return [413, RetCode.InvalidRequest]
    case "NoSpace":
      return [500, RetCode.NoSpace]
    case "NotImplemented":
      return [501, RetCode.InvalidRequest]
    case "Unavailable":
    case "ServerStopping":
      return [503, RetCode.Unknown]
    default:
      return undefined
  }
}

function numbersByKind(outcome: Outcome): Numbers {
  if (outcome.outcome === "refused") return outcome.malformed ? [400, RetCode.InvalidRequest] : [409, RetCode.Unknown]
  return outcome.outcome === "waiting" ? [503, RetCode.NotUpToDate] : [500, RetCode.Unknown]
}

export const errorNumbers = (outcome: Outcome): Numbers => numbersByCode(outcome.code) ?? numbersByKind(outcome)
