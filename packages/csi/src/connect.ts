import { InvalidInputError, type ControllerExpandCall, type CsiAccess, type NodeExpandReply } from "@volguard/core"
import { checkAccess, checkNodePath, checkRange, checkVolumeId, CSI_ACCESS_MODES } from "@volguard/core/internal"
import { CsiDriver, PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { readCapabilities } from "./capabilities.js"
import { openChannel } from "./channel.js"
import { callTimeoutOf, checkSecrets, socketPathOf, type CsiOptions } from "./options.js"
import { EXPANSION_PROTOCOL, loadMethods } from "./protocol.js"
import { takingTurns } from "./turns.js"

/** The CSI port on a driver's socket. */
export interface CsiConnection extends CsiDriver {
  close(): Promise<void>
}

const NodeReply = Schema.Struct({ capacityBytes: Schema.NonNegativeBigInt })
const ControllerReply = Schema.Struct({ ...NodeReply.fields, nodeExpansionRequired: Schema.Boolean })

/** Zero is how protobuf leaves a number out. */
const capacityOf = (capacityBytes: bigint): NodeExpandReply => (capacityBytes === 0n ? {} : { capacityBytes })

const volumeCapabilityOf = ({ type, fsType, mode = "SINGLE_NODE_WRITER" }: CsiAccess): object => ({
  ...(type === "block" ? { block: {} } : { mount: { fsType } }),
  accessMode: { mode: CSI_ACCESS_MODES.indexOf(mode) + 1 }
})

/** The fields that both calls share, checked first: the encoder would send a bad number as some other number. */
const requestOf = (
  { volumeId, range, access }: ControllerExpandCall,
  paths: readonly (string | undefined)[] = []
): Effect.Effect<{ readonly volumeId: string }, PortError> =>
  Effect.suspend(() => {
    try {
      checkVolumeId(volumeId)
      checkRange(range)
      if (access) checkAccess(access)
      for (const path of paths) if (path !== undefined) checkNodePath(path)
    } catch (error) {
      if (!(error instanceof InvalidInputError)) throw error
      return new PortError({ reason: "Invalid", code: error.code, message: error.message, remedy: error.remedy })
    }
    return Effect.succeed({
      volumeId,
      capacityRange: { requiredBytes: String(range.requiredBytes), limitBytes: String(range.limitBytes ?? 0n) },
      volumeCapability: access && volumeCapabilityOf(access)
    })
  })

/**
 * Opens the CSI port on a driver's socket. It connects on first use, and keeps one call in flight per volume.
 *
 * @throws `InvalidInputError` if an option is malformed.
 */
export function connectCsi(options: CsiOptions): CsiConnection {
  const { controllerSecrets = {}, nodeSecrets = {} } = options
  checkSecrets(controllerSecrets)
  checkSecrets(nodeSecrets)
  const controllerPath = socketPathOf(options.endpoint)
  const nodePath = socketPathOf(options.nodeEndpoint ?? options.endpoint)
  const shared = {
    timeoutMs: callTimeoutOf(options),
    methods: loadMethods(EXPANSION_PROTOCOL),
    secrets: [...Object.values(controllerSecrets), ...Object.values(nodeSecrets)]
  }
  const controller = openChannel(controllerPath, shared)
  const node = nodePath === controllerPath ? controller : openChannel(nodePath, shared)
  const inTurn = takingTurns()

  return {
    getCapabilities: () => readCapabilities(controller, node),
    controllerExpand: (call) =>
      Effect.gen(function* () {
        const request = { ...(yield* requestOf(call)), secrets: controllerSecrets }
        const rpc = { method: "ControllerExpandVolume", request, reply: ControllerReply }
        const { capacityBytes, nodeExpansionRequired } = yield* inTurn(call.volumeId, controller.call(rpc))
        return { ...capacityOf(capacityBytes), nodeExpansionRequired }
      }),
    nodeExpand: (call) =>
      Effect.gen(function* () {
        const { volumePath, stagingPath } = call
        const common = yield* requestOf(call, [volumePath, stagingPath])
        const request = { ...common, volumePath, stagingTargetPath: stagingPath, secrets: nodeSecrets }
        const reply = yield* inTurn(call.volumeId, node.call({ method: "NodeExpandVolume", request, reply: NodeReply }))
        return capacityOf(reply.capacityBytes)
      }),
    close() {
      for (const channel of new Set([controller, node])) channel.close()
      return Promise.resolve()
    }
  }
}

/** Provides the CSI port, and closes it when the layer's scope ends. */
export const csiLayer = (options: CsiOptions): Layer.Layer<CsiDriver, InvalidInputError> =>
  Layer.scoped(
    CsiDriver,
    Effect.acquireRelease(
      Effect.suspend(() => {
        try {
          return Effect.succeed(connectCsi(options))
        } catch (error) {
          return error instanceof InvalidInputError ? Effect.fail(error) : Effect.die(error)
        }
      }),
      (connection) => Effect.promise(() => connection.close())
    )
  )
