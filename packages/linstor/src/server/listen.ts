import { once } from "node:events"
import * as http from "node:http"
import * as https from "node:https"
import type { AddressInfo } from "node:net"
import { hostname as machineName, networkInterfaces } from "node:os"
import type { Duplex } from "node:stream"
import { getRequestListener } from "@hono/node-server"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import { hostnameOf, isLoopback } from "./access.js"
import { linstorHandler, type LinstorHandlerOptions } from "./handler.js"
import { errorReply, responseOf, type Reply } from "./replies.js"

/** Certificates and keys, as PEM text. */
export interface LinstorServerTls {
  readonly cert: string
  readonly key: string
  /** Turns on mutual TLS: clients need a certificate that this authority signed. */
  readonly clientCa?: string
}

/** Options of {@link serveLinstor}. */
export interface LinstorServerOptions extends LinstorHandlerOptions {
  /** `HOST:PORT`, by default `127.0.0.1:3370`. Port 0 picks a free one. Beyond loopback needs `token` or `clientCa`. */
  readonly listen?: string
  readonly tls?: LinstorServerTls
  /** How long `close` lets requests under way go on. Thirty seconds by default. */
  readonly drainMs?: number
}

/** A server that is listening. */
export interface LinstorServer {
  readonly url: string
  /** Stops listening, answers the requests under way, and stops its copies. The next start resumes them. */
  close(): Promise<void>
}

const DEFAULT_DRAIN_MS = 30_000
/** `requestTimeout` bounds receiving a request, and not answering it. */
const TIMEOUTS = { headersTimeout: 20_000, requestTimeout: 30_000, connectionsCheckingInterval: 5000 }
/** Longer than Go's 90 seconds, so that the client is the one to close an idle connection. */
const KEEP_ALIVE_MS = 120_000

export function parseListenAddress(address: string): { readonly hostname: string; readonly port: number } {
  const [, host, port] = /^([^:]+|\[[^\]]+\]):(\d{1,5})$/.exec(address) ?? []
  if (host !== undefined && Number(port) <= 65_535) return { hostname: hostnameOf(host), port: Number(port) }
  const remedy = "Give an address such as 127.0.0.1:3370 or [::1]:3370."
  throw new InvalidInputError("InvalidListenAddress", `The address ${quoted(address)} is not HOST:PORT.`, remedy)
}

/** Refuses to offer the store to other machines unless callers must prove who they are. */
export function checkExposure(hostname: string, { token, tls }: Pick<LinstorServerOptions, "token" | "tls">): void {
  if (isLoopback(hostname) || token !== undefined || tls?.clientCa) return
  throw new InvalidInputError(
    "UnprotectedListener",
    `Listening on ${hostname} would let anyone who reaches it delete every volume.`,
    "Add --token-file, or --tls-cert, --tls-key and --tls-client-ca."
  )
}

const ownHosts = (): string[] => [
  machineName(),
  ...Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address))
]

function createServer(tls: LinstorServerTls | undefined): http.Server {
  // The handler refuses a request with no Host itself, and in an envelope.
  const options = { ...TIMEOUTS, keepAliveTimeout: KEEP_ALIVE_MS, requireHostHeader: false }
  if (tls === undefined) return http.createServer(options)
  const { cert, key, clientCa } = tls
  try {
    if ([cert, key, clientCa].some((pem) => pem !== undefined && !pem.includes("-----BEGIN "))) throw Error("not PEM")
    return https.createServer({ ...options, cert, key, ca: clientCa, requestCert: clientCa !== undefined })
  } catch (cause) {
    const remedy = "Give a PEM certificate, its unencrypted key and, for mutual TLS, a PEM authority."
    throw new InvalidInputError("InvalidServerTls", `The TLS files cannot be used: ${messageOf(cause)}.`, remedy)
  }
}

const notHttp = (): Reply =>
  errorReply(
    new InvalidInputError(
      "MalformedRequest",
      "The request is not valid HTTP, or took too long to arrive.",
      "Send HTTP/1.1 with a Host header and at most 16 KiB of headers."
    )
  )

function answerUnparsed(socket: Duplex): void {
  const { status, text } = notHttp()
  const head = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(text)}\r\nConnection: close`
  if (socket.writable) socket.end(`HTTP/1.1 ${status} Bad Request\r\n${head}\r\n\r\n${text}`, () => socket.destroy())
  else socket.destroy()
}

async function drain(server: http.Server, unanswered: ReadonlySet<http.ServerResponse>, ms: number): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve))
  const deadline = setTimeout(() => server.closeAllConnections(), ms)
  // A set's iterator also visits what is added on the way.
  for (const response of unanswered) {
    if (!response.headersSent) response.setHeader("connection", "close")
    await once(response, "close").catch(() => undefined)
  }
  server.closeAllConnections()
  await closed
  clearTimeout(deadline)
}

/**
 * Serves LINSTOR's REST API on a store, and resolves once it is listening.
 *
 * @throws `InvalidInputError` for bad options, and `PortError` if it cannot listen.
 */
export async function serveLinstor(options: LinstorServerOptions): Promise<LinstorServer> {
  const { listen = "127.0.0.1:3370", tls, drainMs = DEFAULT_DRAIN_MS, allowedHosts = [] } = options
  const { hostname, port } = parseListenAddress(listen)
  checkExposure(hostname, options)
  const server = createServer(tls)
  const handler = linstorHandler({
    ...options,
    allowedHosts: isLoopback(hostname) ? allowedHosts : [...allowedHosts, hostname, ...ownHosts()]
  })
  const answer = getRequestListener(handler.fetch, {
    overrideGlobalObjects: false,
    errorHandler: () => responseOf(notHttp())
  })
  const unanswered = new Set<http.ServerResponse>()
  server.on("request", (request, response) => {
    unanswered.add(response.once("close", () => unanswered.delete(response)))
    void answer(request, response)
  })
  server.on("clientError", (_error, socket) => answerUnparsed(socket))

  try {
    await once(server.listen(port, hostname.replace(/^\[|\]$/g, "")), "listening")
  } catch (cause) {
    await handler.close()
    const message = `Cannot listen on ${listen}: ${messageOf(cause)}.`
    throw new PortError({ reason: "Failed", code: "CannotListen", message, remedy: "Choose another with --listen." })
  }
  let closing: Promise<void> | undefined
  return {
    url: `${tls ? "https" : "http"}://${hostname}:${(server.address() as AddressInfo).port}`,
    close: () => (closing ??= drain(server, unanswered, drainMs).then(() => handler.close()))
  }
}
