// The part of `csi.v1` that expansion uses. Names and field numbers are the protocol's; enums travel as plain numbers,
// so that a capability from a newer specification is passed over.
import { fromJSON, type MethodDefinition } from "@grpc/proto-loader"

interface Field {
  readonly id: number
  readonly type: string
  readonly rule?: "repeated"
  readonly keyType?: "string"
}

/** Messages and services, by name. */
export interface ProtocolDescription {
  readonly messages: Readonly<Record<string, Readonly<Record<string, Field>>>>
  /** Each method takes `<Method>Request` and gives `<Method>Response`. */
  readonly services: Readonly<Record<string, readonly string[]>>
}

export const PluginService = { CONTROLLER_SERVICE: 1 } as const
export const VolumeExpansion = { ONLINE: 1, OFFLINE: 2 } as const
export const ControllerRpc = { PUBLISH_UNPUBLISH_VOLUME: 2, EXPAND_VOLUME: 9 } as const
export const NodeRpc = { STAGE_UNSTAGE_VOLUME: 1, EXPAND_VOLUME: 3 } as const

export const EXPANSION_PROTOCOL: ProtocolDescription = {
  services: {
    Identity: ["GetPluginInfo", "GetPluginCapabilities"],
    Controller: ["ControllerGetCapabilities", "ControllerExpandVolume"],
    Node: ["NodeGetCapabilities", "NodeExpandVolume"]
  },
  messages: {
    Typed: { type: { id: 1, type: "int32" } },
    PluginCapability: { service: { id: 1, type: "Typed" }, volumeExpansion: { id: 2, type: "Typed" } },
    ServiceCapability: { rpc: { id: 1, type: "Typed" } },
    CapacityRange: { requiredBytes: { id: 1, type: "int64" }, limitBytes: { id: 2, type: "int64" } },
    BlockVolume: {},
    MountVolume: { fsType: { id: 1, type: "string" } },
    AccessMode: { mode: { id: 1, type: "int32" } },
    VolumeCapability: {
      block: { id: 1, type: "BlockVolume" },
      mount: { id: 2, type: "MountVolume" },
      accessMode: { id: 3, type: "AccessMode" }
    },

    GetPluginInfoRequest: {},
    GetPluginInfoResponse: { name: { id: 1, type: "string" } },
    GetPluginCapabilitiesRequest: {},
    GetPluginCapabilitiesResponse: { capabilities: { id: 1, type: "PluginCapability", rule: "repeated" } },
    ControllerGetCapabilitiesRequest: {},
    ControllerGetCapabilitiesResponse: { capabilities: { id: 1, type: "ServiceCapability", rule: "repeated" } },
    NodeGetCapabilitiesRequest: {},
    NodeGetCapabilitiesResponse: { capabilities: { id: 1, type: "ServiceCapability", rule: "repeated" } },

    ControllerExpandVolumeRequest: {
      volumeId: { id: 1, type: "string" },
      capacityRange: { id: 2, type: "CapacityRange" },
      secrets: { id: 3, type: "string", keyType: "string" },
      volumeCapability: { id: 4, type: "VolumeCapability" }
    },
    ControllerExpandVolumeResponse: {
      capacityBytes: { id: 1, type: "int64" },
      nodeExpansionRequired: { id: 2, type: "bool" }
    },
    NodeExpandVolumeRequest: {
      volumeId: { id: 1, type: "string" },
      volumePath: { id: 2, type: "string" },
      capacityRange: { id: 3, type: "CapacityRange" },
      stagingTargetPath: { id: 4, type: "string" },
      volumeCapability: { id: 5, type: "VolumeCapability" },
      secrets: { id: 6, type: "string", keyType: "string" }
    },
    NodeExpandVolumeResponse: { capacityBytes: { id: 1, type: "int64" } }
  }
}

/** A method's path and codecs. */
export type Method = MethodDefinition<object, object>

/** Builds the codecs, by method name. An int64 is a decimal string on both sides, since a number would round. */
export function loadMethods({ messages, services }: ProtocolDescription): Readonly<Record<string, Method>> {
  const method = (name: string): [string, object] => [
    name,
    { requestType: `${name}Request`, responseType: `${name}Response` }
  ]
  const nested = Object.fromEntries<object>([
    ...Object.entries(messages).map(([name, fields]): [string, object] => [name, { fields }]),
    ...Object.entries(services).map(([name, methods]): [string, object] => [
      name,
      { methods: Object.fromEntries(methods.map(method)) }
    ])
  ])
  const loaded = fromJSON({ nested: { csi: { nested: { v1: { nested } } } } }, { longs: String, defaults: true })
  return Object.fromEntries(
    Object.keys(services).flatMap((name) => Object.entries(loaded[`csi.v1.${name}`] as Record<string, Method>))
  )
}
