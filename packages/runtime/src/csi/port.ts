import type {
  ControllerExpandCall,
  ControllerExpandReply,
  CsiCapabilities,
  NodeExpandCall,
  NodeExpandReply
} from "@volguard/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PortError } from "../ports/port-error.js"

/**
 * The CSI port: a driver's capabilities and its two expansion calls. Both calls are idempotent.
 *
 * An error that the driver answered with carries its gRPC code in `status`. One without it may have taken effect.
 */
export interface CsiDriver {
  getCapabilities(): Effect.Effect<CsiCapabilities, PortError>
  controllerExpand(call: ControllerExpandCall): Effect.Effect<ControllerExpandReply, PortError>
  nodeExpand(call: NodeExpandCall): Effect.Effect<NodeExpandReply, PortError>
}

/** The Effect service of the CSI port. */
export const CsiDriver: Context.Tag<CsiDriver, CsiDriver> = Context.GenericTag("volguard/csi")
