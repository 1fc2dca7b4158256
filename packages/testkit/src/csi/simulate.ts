import {
  parseSize,
  type ControllerExpandCall,
  type ControllerExpandReply,
  type CsiCall,
  type CsiCapabilities,
  type CsiVolumeState,
  type NodeExpandCall,
  type NodeExpandReply,
  type Size
} from "@volguard/core"
import { GrpcStatus, quoted } from "@volguard/core/internal"
import { PortError, type CsiDriver } from "@volguard/runtime"
import { csiError } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import type { PortPlan } from "../explorer/port-plan.js"

/** How a simulated driver behaves. By default it is ONLINE, with every capability. */
export interface CsiDriverOptions extends Partial<CsiCapabilities> {
  /** It grows only released volumes, whatever mode it declares. */
  readonly refusesInUse?: boolean
  /** A larger size is out of range. 1Ti by default. */
  readonly maxSize?: Size
  /** Sizes are rounded up to a multiple of this. */
  readonly roundUpTo?: Size
}

/** A volume of a simulated driver. */
export interface SimulatedCsiVolume {
  /** Set it to play an attach, a mount or their reverse. */
  state: CsiVolumeState
  readonly diskBytes: bigint
  /** What a workload would see: behind `diskBytes` for as long as the node's part is owed. */
  readonly usableBytes: bigint
}

/** A strict CSI driver in memory. Only the first answer for a size asks for the node's part, as the specification allows. */
export interface SimulatedCsiDriver extends CsiDriver {
  readonly capabilities: CsiCapabilities
  addVolume(id: string, size: Size, state?: CsiVolumeState): SimulatedCsiVolume
  /** Throws if there is none. */
  volume(id: string): SimulatedCsiVolume
  /** The expansion calls so far, oldest first. */
  readonly calls: readonly { readonly method: CsiCall; readonly call: ControllerExpandCall }[]
  /** The calls that the specification forbade, each in a sentence. They were turned down. */
  readonly violations: readonly string[]
}

type Volume = { -readonly [K in keyof SimulatedCsiVolume]: SimulatedCsiVolume[K] }

/** Starts a simulated driver. It holds no timer or socket, so there is nothing to close. */
export function simulateCsiDriver(options: CsiDriverOptions = {}): SimulatedCsiDriver {
  const { refusesInUse = false, maxSize = "1Ti", roundUpTo = 1n, ...declared } = options
  const offered = { controllerExpand: true, nodeExpand: true, controllerPublish: true, stageUnstage: true }
  const capabilities: CsiCapabilities = { driver: "csi.volguard.test", mode: "ONLINE", ...offered, ...declared }
  const volumes = new Map<string, Volume>()
  const calls: { method: CsiCall; call: ControllerExpandCall }[] = []
  const violations: string[] = []

  /** Gives the volume and its next size, or the driver's error. */
  function admit(method: CsiCall, call: ControllerExpandCall): { volume: Volume; bytes: bigint } | PortError {
    calls.push({ method, call })
    const fail = (status: number, why: string): PortError =>
      csiError(`${method} of ${quoted(call.volumeId)}`, status, why)
    const forbid = (status: number, why: string): PortError => {
      violations.push(`${method} was called although ${why}`)
      return fail(status, why)
    }
    const volume = volumes.get(call.volumeId)
    const onNode = method === "NodeExpandVolume"
    if (!(onNode ? capabilities.nodeExpand : capabilities.controllerExpand)) {
      return forbid(GrpcStatus.UNIMPLEMENTED, "the driver does not offer it.")
    }
    if (!volume) return fail(GrpcStatus.NOT_FOUND, "there is no such volume.")
    if (onNode && volume.state !== "staged" && volume.state !== "node-published") {
      return forbid(GrpcStatus.FAILED_PRECONDITION, "the volume is neither staged nor published.")
    }
    if (!onNode && volume.state !== "created") {
      const why = `the volume is ${volume.state}, and the driver grows only released ones.`
      if (capabilities.mode === "OFFLINE") return forbid(GrpcStatus.FAILED_PRECONDITION, why)
      if (refusesInUse) return fail(GrpcStatus.FAILED_PRECONDITION, why)
    }
    const { requiredBytes, limitBytes } = call.range
    if (volume.diskBytes >= requiredBytes) return { volume, bytes: volume.diskBytes }
    if (onNode && capabilities.controllerExpand) {
      return forbid(GrpcStatus.OUT_OF_RANGE, "the controller has not grown the disk.")
    }
    const unit = parseSize(roundUpTo)
    const bytes = ((requiredBytes + unit - 1n) / unit) * unit
    const fits = bytes <= parseSize(maxSize) && bytes <= (limitBytes ?? bytes)
    return fits ? { volume, bytes } : fail(GrpcStatus.OUT_OF_RANGE, "no supported size lies in the range.")
  }

  const controllerExpand = (call: ControllerExpandCall): Effect.Effect<ControllerExpandReply, PortError> =>
    Effect.suspend(() => {
      const admitted = admit("ControllerExpandVolume", call)
      if (admitted instanceof PortError) return admitted
      const { volume, bytes } = admitted
      const nodeExpansionRequired = capabilities.nodeExpand && call.access?.type !== "block" && bytes > volume.diskBytes
      if (bytes > volume.diskBytes && !nodeExpansionRequired) volume.usableBytes = bytes
      volume.diskBytes = bytes
      return Effect.succeed({ capacityBytes: bytes, nodeExpansionRequired })
    })

  const nodeExpand = (call: NodeExpandCall): Effect.Effect<NodeExpandReply, PortError> =>
    Effect.suspend(() => {
      const admitted = admit("NodeExpandVolume", call)
      if (admitted instanceof PortError) return admitted
      const { volume, bytes } = admitted
      volume.diskBytes = volume.usableBytes = bytes
      return Effect.succeed({ capacityBytes: bytes })
    })

  return {
    capabilities,
    calls,
    violations,
    getCapabilities: () => Effect.succeed(capabilities),
    controllerExpand,
    nodeExpand,
    addVolume(id, size, state = "created") {
      const volume = { state, diskBytes: parseSize(size), usableBytes: parseSize(size) }
      volumes.set(id, volume)
      return volume
    },
    volume(id) {
      const volume = volumes.get(id)
      if (!volume) throw new Error(`The simulated driver has no volume ${quoted(id)}.`)
      return volume
    }
  }
}

/** Any CSI port, ready for the explorer or for `crashAfterWrite`. */
export const csiPort = (driver: CsiDriver): PortPlan<CsiDriver> => ({
  port: {
    getCapabilities: () => driver.getCapabilities(),
    controllerExpand: (call) => driver.controllerExpand(call),
    nodeExpand: (call) => driver.nodeExpand(call)
  },
  writes: ["controllerExpand", "nodeExpand"],
  describe: (method, [call]) => (call ? `${method} ${(call as ControllerExpandCall).volumeId}` : method)
})
