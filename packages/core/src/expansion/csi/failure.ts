import { classifyCsiError, GrpcStatus } from "../../csi/status.js"
import { refuse, wait, type Verdict } from "../../outcome/decision.js"
import { formatSize } from "../../quantity/quantity.js"
import { awaitRelease, csiVolumeName, type CsiExpansionObserved, type CsiExpansionStep } from "./decide.js"

/** A call that the driver turned down, or answered with less than was asked. */
export type CsiSetback =
  | { readonly step: CsiExpansionStep; readonly status: number; readonly message: string }
  | { readonly step: CsiExpansionStep; readonly shortBytes: bigint }

/** Whether a failed call has a verdict of its own. Any other failure is an outage, to be retried with backoff. */
export const isCsiSetback = (step: CsiExpansionStep, status: number): boolean =>
  status === GrpcStatus.ABORTED || ["Wait", "Final"].includes(classifyCsiError(step._tag, status))

function refusalOf(status: number, message: string): Verdict {
  switch (status) {
    case GrpcStatus.NOT_FOUND:
      return refuse("VolumeNotFound", message, "Check the volume's id, and that the driver can reach the volume.")
    case GrpcStatus.OUT_OF_RANGE:
      return refuse("CapacityOutOfRange", message, "Ask for a size that the driver supports.")
    case GrpcStatus.FAILED_PRECONDITION:
      return refuse(
        "NodeCannotExpand",
        message,
        "The filesystem cannot grow in this state. Unpublish the volume, leave it staged, and repeat the request."
      )
    case GrpcStatus.PERMISSION_DENIED:
    case GrpcStatus.UNAUTHENTICATED:
      return refuse("DriverDeniedAccess", message, "Check the secrets given to the driver, and their rights.")
    case GrpcStatus.UNIMPLEMENTED:
      return refuse("ExpansionNotOffered", message, "Turn expansion on in the driver, or check the endpoint.")
    default:
      return refuse("DriverRejectedCall", message, "Correct what the driver's message names.")
  }
}

/** Obeys the driver's answer. */
export function verdictOnSetback(setback: CsiSetback, observed: CsiExpansionObserved): Verdict {
  const { volumeId, range } = setback.step.call
  if ("shortBytes" in setback) {
    return refuse(
      "CapacityFellShort",
      `${setback.step._tag} left ${csiVolumeName(volumeId)} at ${formatSize(setback.shortBytes)}, ` +
        `less than the ${formatSize(range.requiredBytes)} asked for.`,
      "Look in the driver's log for the cause, then repeat the request."
    )
  }
  if (setback.status === GrpcStatus.ABORTED) {
    return wait("CallPending", `The driver is still busy with an earlier call on ${csiVolumeName(volumeId)}.`)
  }
  return classifyCsiError(setback.step._tag, setback.status) === "Wait"
    ? awaitRelease(volumeId, observed)
    : refusalOf(setback.status, setback.message)
}
