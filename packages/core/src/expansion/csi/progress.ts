import type { ControllerExpandReply, CsiCapabilities, NodeExpandReply } from "../../csi/model.js"
import { largest } from "../sizes.js"
import type { CsiExpansionStep } from "./decide.js"

/** How far the expansion of a CSI volume has come. It starts as `{}`. */
export interface CsiProgress {
  /** The size asked for by a call that has had no answer. */
  readonly unansweredBytes?: bigint
  /** The size that the driver has confirmed. */
  readonly grownBytes?: bigint
  /** The node's part is known to be needed. */
  readonly nodeOwed?: boolean
  /** An earlier controller call may have taken effect unseen. Its replay need not ask for the node's part again. */
  readonly replyLost?: boolean
}

/** What happens to a call. `Calling` must be durable before the call is made. */
export type CsiCallEvent =
  | { readonly type: "Calling" | "Rejected"; readonly step: CsiExpansionStep }
  | {
      readonly type: "Answered"
      readonly step: CsiExpansionStep
      readonly reply: NodeExpandReply | ControllerExpandReply
    }

/** Folds what happened to a call into the progress. A call with no answer needs no event after `Calling`. */
export function advanceCsiProgress(progress: CsiProgress, event: CsiCallEvent): CsiProgress {
  const { unansweredBytes, ...settled } = progress
  const { requiredBytes } = event.step.call.range
  const onNode = event.step._tag === "NodeExpandVolume"
  switch (event.type) {
    case "Calling":
      if (onNode && (progress.nodeOwed || progress.replyLost || unansweredBytes)) return { ...settled, nodeOwed: true }
      return { ...progress, unansweredBytes: requiredBytes, ...(unansweredBytes !== undefined && { replyLost: true }) }
    case "Rejected":
      return settled
    case "Answered": {
      const { reply } = event
      const grownBytes = largest(progress.grownBytes, reply.capacityBytes ?? requiredBytes)
      if (onNode) return { grownBytes }
      const nodeOwed = "nodeExpansionRequired" in reply && reply.nodeExpansionRequired
      const rivalIsCalling = unansweredBytes !== undefined && unansweredBytes > requiredBytes
      return { ...(rivalIsCalling ? progress : settled), grownBytes, ...(nodeOwed && { nodeOwed }) }
    }
  }
}

/** Whether NodeExpandVolume is due once the controller's part is done. */
export const owesNodeCall = (progress: CsiProgress, capabilities: CsiCapabilities): boolean =>
  progress.nodeOwed === true ||
  (capabilities.nodeExpand && (progress.replyLost === true || progress.unansweredBytes !== undefined))
