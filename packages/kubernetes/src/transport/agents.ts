import * as http from "node:http"
import * as https from "node:https"
import { isIP } from "node:net"
import type { Duplex } from "node:stream"
import * as tls from "node:tls"
import type { Credential } from "../credentials/credential.js"
import { hostOf } from "./proxy-choice.js"
import { openTunnel } from "./tunnel.js"

/** How to reach and recognise one API server. */
export interface Endpoint {
  readonly server: URL
  readonly proxy?: URL
  readonly ca?: string
  readonly tlsServerName?: string
  readonly skipTlsVerify: boolean
  readonly requestTimeoutMs: number
}

/** Pools of keep-alive connections: one for each client certificate, since a connection keeps the one it began with. */
export interface Agents {
  for(credential: Credential): http.Agent
  destroy(): void
}

const MAX_IDLE_CONNECTIONS = 64
/** Below the idle limits of the API server and of common load balancers. */
const IDLE_TIMEOUT_MS = 50_000

function createAgent(endpoint: Endpoint, { cert, key }: Credential): http.Agent {
  const { server, proxy, ca, tlsServerName, skipTlsVerify } = endpoint
  const pooling = { keepAlive: true, maxFreeSockets: MAX_IDLE_CONNECTIONS, timeout: IDLE_TIMEOUT_MS, noDelay: true }
  const name = tlsServerName ?? hostOf(server)
  const security: tls.ConnectionOptions | undefined =
    server.protocol === "https:"
      ? {
          secureContext: tls.createSecureContext({ ca, cert, key }),
          rejectUnauthorized: !skipTlsVerify,
          servername: isIP(name) ? "" : name,
          checkServerIdentity: (_host, certificate) => tls.checkServerIdentity(name, certificate)
        }
      : undefined
  const agent = security ? new https.Agent({ ...pooling, ...security }) : new http.Agent(pooling)
  if (!proxy) return agent
  return Object.assign(agent, {
    createConnection(_options: unknown, connected: (error: unknown, socket?: Duplex) => void): void {
      openTunnel(proxy, server, endpoint.requestTimeoutMs)
        .then((socket) => (security ? tls.connect({ ...security, socket }) : socket))
        .then((socket) => connected(null, socket), connected)
    }
  })
}

const socketsOf = (pool: http.Agent["sockets"]): Duplex[] => Object.values(pool).flatMap((sockets) => sockets ?? [])

export function createAgents(endpoint: Endpoint): Agents {
  let current: { readonly cert: string | undefined; readonly agent: http.Agent } | undefined
  let retired: http.Agent[] = []
  return {
    for(credential) {
      if (current && current.cert === credential.cert) return current.agent
      // Requests under way keep their connections; the idle ones go.
      if (current) retired.push(current.agent)
      for (const agent of retired) for (const socket of socketsOf(agent.freeSockets)) socket.destroy()
      retired = retired.filter((agent) => socketsOf(agent.sockets).length > 0)
      current = { cert: credential.cert, agent: createAgent(endpoint, credential) }
      return current.agent
    },
    destroy() {
      for (const agent of [current?.agent, ...retired]) agent?.destroy()
    }
  }
}
