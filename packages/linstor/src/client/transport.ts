import { Buffer } from "node:buffer"
import { InvalidInputError } from "@volguard/core"
import { PortError } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import { buildConnector, Pool } from "undici"
import type { Controller } from "./controllers.js"
import type { Settings } from "./settings.js"

export interface HttpRequest {
  readonly method: "GET" | "POST" | "PUT" | "DELETE"
  /** Below `/v1/`, already escaped. */
  readonly path: string
  readonly body?: object
}

export interface HttpReply {
  readonly origin: string
  readonly status: number
  readonly text: string
  readonly retryAfterMs?: number
}

/** Keep-alive connections to the controllers of one cluster. */
export interface Transport {
  send(request: HttpRequest, signal: AbortSignal): Promise<HttpReply>
  close(): Promise<void>
}

export const MAX_REPLY_BYTES = 128 * 1024 * 1024
const MAX_CONNECTIONS = 64
const CONNECT_TIMEOUT_MS = 10_000
const GATEWAY_STATUSES = new Set([502, 503, 504])

/** No connection was made, so the request was certainly not sent. */
class ConnectError extends Error {
  constructor(override readonly cause: unknown) {
    super(messageOf(cause) || codeOf(cause))
  }
}

const codeOf = (cause: unknown): string => (cause instanceof Error && "code" in cause ? String(cause.code) : "")

const isTlsFailure = (cause: unknown): boolean =>
  /^ERR_(SSL|TLS|OSSL)_|CERT|^UNABLE_TO_/.test(codeOf(cause instanceof ConnectError ? cause.cause : cause))

const openPool = ({ origin }: Controller, settings: Settings): Pool =>
  new Pool(origin, {
    connections: MAX_CONNECTIONS,
    headersTimeout: 0,
    bodyTimeout: 0,
    maxResponseSize: MAX_REPLY_BYTES,
    connect(options, connected) {
      try {
        const timeout = Math.min(CONNECT_TIMEOUT_MS, settings.readTimeoutMs)
        buildConnector({ ...settings.tls(), timeout })(options, (...[error, socket]) =>
          error ? connected(new ConnectError(error), null) : connected(null, socket)
        )
      } catch (cause) {
        connected(new ConnectError(cause), null)
      }
    }
  })

function unanswered(request: HttpRequest, failures: ReadonlyMap<string, unknown>): PortError {
  const causes = [...failures.values()]
  const detail = [...failures].map(([origin, cause]) => `${origin}: ${messageOf(cause).trim()}`).sort()
  const message = `No answer to ${request.method} /v1/${request.path} from ${detail.join("; ")}.`
  if (causes.some((cause) => codeOf(cause) === "UND_ERR_RES_EXCEEDED_MAX_SIZE")) {
    return new PortError({ reason: "Failed", code: "ControllerReplyTooLarge", message, remedy: "Lower pageSize." })
  }
  if (causes.every(isTlsFailure)) {
    const remedy = "Check the URL's scheme, LS_ROOT_CA, LS_USER_CERTIFICATE and LS_USER_KEY."
    return new PortError({ reason: "Failed", code: "ControllerTlsFailed", message, remedy })
  }
  const remedy = "Check that a controller runs at that address, then repeat the request."
  return new PortError({ reason: "Unavailable", code: "ControllerUnreachable", message, remedy })
}

export function openTransport(settings: Settings): Transport {
  const peers = settings.controllers.map((controller) => ({ ...controller, pool: openPool(controller, settings) }))
  let preferred = 0

  async function headersFor({ body }: HttpRequest): Promise<Record<string, string>> {
    const authorization = await settings.authorization().catch((cause: unknown) => {
      const remedy = cause instanceof InvalidInputError ? cause.remedy : "Mend the source of the token."
      throw new PortError({ reason: "Failed", code: "InvalidControllerCredentials", message: messageOf(cause), remedy })
    })
    return {
      accept: "application/json",
      "user-agent": "volguard",
      ...(authorization && { authorization }),
      ...(body && { "content-type": "application/json" })
    }
  }

  async function exchange(
    { origin, prefix, pool }: Controller & { readonly pool: Pool },
    { method, path, body }: HttpRequest,
    headers: Record<string, string>,
    signal: AbortSignal
  ): Promise<HttpReply> {
    const timeoutMs = method === "GET" ? settings.readTimeoutMs : settings.writeTimeoutMs
    const deadline = new AbortController()
    const cancel = (): void => deadline.abort(signal.reason)
    const timer = setTimeout(() => deadline.abort(new Error(`no reply within ${timeoutMs} ms`)), timeoutMs)
    signal.addEventListener("abort", cancel)
    try {
      const reply = await pool.request({
        method,
        path: `${prefix}/v1/${path}`,
        headers,
        body: body && JSON.stringify(body),
        // Undici would otherwise count PUT and DELETE as safe to send twice.
        idempotent: method === "GET",
        signal: deadline.signal
      })
      const text = Buffer.from(await reply.body.arrayBuffer()).toString("utf8")
      const retryAfterMs = Math.min(Number(reply.headers["retry-after"]), 60) * 1000
      return { origin, status: reply.statusCode, text, ...(retryAfterMs > 0 && { retryAfterMs }) }
    } finally {
      clearTimeout(timer)
      signal.removeEventListener("abort", cancel)
    }
  }

  return {
    async send(request, signal) {
      const headers = await headersFor(request)
      const failures = new Map<string, unknown>()
      let gatewayReply: HttpReply | undefined
      for (const peer of [...peers.slice(preferred), ...peers.slice(0, preferred)]) {
        signal.throwIfAborted()
        let wasSent = true
        try {
          const reply = await exchange(peer, request, headers, signal)
          if (!GATEWAY_STATUSES.has(reply.status)) {
            preferred = peers.indexOf(peer)
            return reply
          }
          gatewayReply = reply
        } catch (cause) {
          failures.set(peer.origin, cause)
          wasSent = !(cause instanceof ConnectError)
        }
        // A write that may have arrived is never sent again: only a fresh read can tell whether it is still right.
        if (wasSent && request.method !== "GET") break
      }
      if (gatewayReply) return gatewayReply
      throw unanswered(request, failures)
    },
    close: async () => void (await Promise.all(peers.map(({ pool }) => pool.destroy())))
  }
}
