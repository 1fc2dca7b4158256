// A simulated driver behind real gRPC, strict about the specification. It covers OFFLINE, which few drivers declare.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Server, ServerCredentials, type sendUnaryData, type ServerUnaryCall } from "@grpc/grpc-js"
import type { ControllerExpandCall } from "@volguard/core"
import type { PortError } from "@volguard/runtime"
import { promised } from "@volguard/runtime/promise"
import type { SimulatedCsiDriver } from "@volguard/testkit"
import { EXPANSION_PROTOCOL, loadMethods } from "../src/protocol.js"

export interface WireRequest {
  readonly volumeId: string
  readonly volumePath: string
  readonly capacityRange: { readonly requiredBytes: string; readonly limitBytes: string }
  readonly volumeCapability: { readonly block?: object } | null
  readonly secrets: Record<string, string>
}

export type Handlers = Record<string, ((request: WireRequest) => object | Promise<object>) | undefined>

export interface ServedDriver {
  readonly endpoint: string
  /** By method. A test may replace one, or remove it to have the method unimplemented. */
  readonly handlers: Handlers
  readonly requests: readonly { readonly method: string; readonly request: WireRequest }[]
  stop(): void
}

/** With what a sidecar and a test's set-up call besides. */
export const TEST_METHODS = loadMethods({
  services: {
    ...EXPANSION_PROTOCOL.services,
    Identity: [...(EXPANSION_PROTOCOL.services.Identity ?? []), "Probe"],
    Controller: [...(EXPANSION_PROTOCOL.services.Controller ?? []), "CreateVolume"]
  },
  messages: {
    ...EXPANSION_PROTOCOL.messages,
    ProbeRequest: {},
    ProbeResponse: {},
    CreateVolumeRequest: {
      name: { id: 1, type: "string" },
      capacityRange: { id: 2, type: "CapacityRange" },
      volumeCapabilities: { id: 3, type: "VolumeCapability", rule: "repeated" }
    },
    Volume: { capacityBytes: { id: 1, type: "int64" }, volumeId: { id: 2, type: "string" } },
    CreateVolumeResponse: { volume: { id: 1, type: "Volume" } }
  }
})

function callOf({ volumeId, capacityRange, volumeCapability }: WireRequest): ControllerExpandCall {
  const limitBytes = BigInt(capacityRange.limitBytes) || undefined
  const range = { requiredBytes: BigInt(capacityRange.requiredBytes), limitBytes }
  return { volumeId, range, ...(volumeCapability?.block && { access: { type: "block" } }) }
}

const rpcs = (offered: Record<number, boolean>): object => ({
  capabilities: Object.entries(offered).flatMap(([type, on]) => (on ? [{ rpc: { type: Number(type) } }] : []))
})

function handlersOf(driver: SimulatedCsiDriver): Handlers {
  const { driver: name, mode, controllerExpand, nodeExpand, controllerPublish, stageUnstage } = driver.capabilities
  const modes = mode ? [{ volumeExpansion: { type: mode === "ONLINE" ? 1 : 2 } }] : []
  return {
    Probe: () => ({}),
    GetPluginInfo: () => ({ name }),
    GetPluginCapabilities: () => ({ capabilities: [{ service: { type: 1 } }, ...modes] }),
    // 99 stands for a capability of a later specification.
    ControllerGetCapabilities: () => rpcs({ 2: controllerPublish, 9: controllerExpand, 99: true }),
    NodeGetCapabilities: () => rpcs({ 1: stageUnstage, 3: nodeExpand }),
    async ControllerExpandVolume(request) {
      const reply = await promised(driver).controllerExpand(callOf(request))
      return { ...reply, capacityBytes: String(reply.capacityBytes) }
    },
    async NodeExpandVolume(request) {
      const reply = await promised(driver).nodeExpand({ ...callOf(request), volumePath: request.volumePath })
      return { capacityBytes: String(reply.capacityBytes) }
    }
  }
}

export async function serveDriver(driver: SimulatedCsiDriver): Promise<ServedDriver> {
  const directory = mkdtempSync(join(tmpdir(), "volguard-csi-"))
  const endpoint = join(directory, "csi.sock")
  const handlers = handlersOf(driver)
  const requests: { method: string; request: WireRequest }[] = []
  const server = new Server()
  for (const [method, definition] of Object.entries(TEST_METHODS)) {
    const handle = async ({ request }: ServerUnaryCall<WireRequest, object>, reply: sendUnaryData<object>) => {
      requests.push({ method, request })
      const handler = handlers[method]
      try {
        if (handler) reply(null, await handler(request))
        else reply({ code: 12, details: "not served" })
      } catch (error) {
        const { status = 2, message } = error as PortError
        reply({ code: status, details: message })
      }
    }
    server.addService({ [method]: definition }, { [method]: handle })
  }
  await new Promise<void>((resolve, reject) => {
    server.bindAsync(`unix:${endpoint}`, ServerCredentials.createInsecure(), (error) =>
      error ? reject(error) : resolve()
    )
  })
  return {
    endpoint,
    handlers,
    requests,
    stop() {
      server.forceShutdown()
      rmSync(directory, { recursive: true, force: true })
    }
  }
}
