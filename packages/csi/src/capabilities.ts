import type { CsiCapabilities } from "@volguard/core"
import { GrpcStatus, quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Channel } from "./channel.js"
import { ControllerRpc, NodeRpc, PluginService, VolumeExpansion } from "./protocol.js"

const Typed = Schema.NullishOr(Schema.Struct({ type: Schema.Number }))
const PluginInfo = Schema.Struct({ name: Schema.String.pipe(Schema.pattern(/^[\w.-]{1,63}$/)) })
const PluginCapabilities = Schema.Struct({
  capabilities: Schema.Array(Schema.Struct({ service: Typed, volumeExpansion: Typed }))
})
const ServiceCapabilities = Schema.Struct({ capabilities: Schema.Array(Schema.Struct({ rpc: Typed })) })

const nameAt = (channel: Channel): Effect.Effect<string, PortError> =>
  Effect.map(channel.call({ method: "GetPluginInfo", reply: PluginInfo }), ({ name }) => name)

/** The calls that a service offers, or `undefined` if the endpoint does not serve it. */
const offeredBy = (channel: Channel, method: string): Effect.Effect<readonly number[] | undefined, PortError> =>
  channel.call({ method, reply: ServiceCapabilities }).pipe(
    Effect.map(({ capabilities }) => capabilities.flatMap(({ rpc }) => rpc?.type ?? [])),
    Effect.catchIf(
      ({ status }) => status === GrpcStatus.UNIMPLEMENTED,
      () => Effect.succeed(undefined)
    )
  )

const wrongEndpoint = (message: string): PortError =>
  new PortError({
    reason: "Refused",
    code: "WrongEndpoint",
    message,
    remedy:
      "Give the controller plugin's socket as the endpoint, and the same driver's node plugin as the node endpoint."
  })

/** Asks a driver what it can do. `node` is `controller` unless the node plugin has a socket of its own. */
export const readCapabilities = (controller: Channel, node: Channel): Effect.Effect<CsiCapabilities, PortError> =>
  Effect.gen(function* () {
    const driver = yield* nameAt(controller)
    const nodeDriver = node === controller ? driver : yield* nameAt(node)
    if (nodeDriver !== driver) {
      return yield* wrongEndpoint(`The two endpoints belong to drivers ${quoted(driver)} and ${quoted(nodeDriver)}.`)
    }
    const { capabilities } = yield* controller.call({ method: "GetPluginCapabilities", reply: PluginCapabilities })
    const hasController = capabilities.some(({ service }) => service?.type === PluginService.CONTROLLER_SERVICE)
    const controllerCalls = hasController ? yield* offeredBy(controller, "ControllerGetCapabilities") : []
    // Taking this for a node-only driver would report a volume as grown whose disk never was.
    if (controllerCalls === undefined) {
      return yield* wrongEndpoint(`Driver ${quoted(driver)} has a controller service, but not at this endpoint.`)
    }
    const nodeCalls = yield* offeredBy(node, "NodeGetCapabilities")
    if (nodeCalls === undefined && node !== controller) {
      return yield* wrongEndpoint(`Driver ${quoted(driver)} has no node service at the node endpoint.`)
    }
    // ONLINE allows all that OFFLINE does, so it wins if both are declared.
    const mode = (["ONLINE", "OFFLINE"] as const).find((name) =>
      capabilities.some(({ volumeExpansion }) => volumeExpansion?.type === VolumeExpansion[name])
    )
    return {
      driver,
      ...(mode && { mode }),
      controllerExpand: controllerCalls.includes(ControllerRpc.EXPAND_VOLUME),
      controllerPublish: controllerCalls.includes(ControllerRpc.PUBLISH_UNPUBLISH_VOLUME),
      nodeExpand: nodeCalls?.includes(NodeRpc.EXPAND_VOLUME) ?? false,
      stageUnstage: nodeCalls?.includes(NodeRpc.STAGE_UNSTAGE_VOLUME) ?? false
    }
  })
