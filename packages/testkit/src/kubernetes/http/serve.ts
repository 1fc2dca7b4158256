import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { PortError, type PortErrorReason } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import { promised, type Promised } from "@volguard/runtime/promise"
import { ApiError } from "../api/api-error.js"
import { backstageOf, type SimulatedKubernetes } from "../simulate.js"
import { apiOf, refusals, type ApiReply, type KubernetesApi } from "./api-port.js"
import { UnsupportedError } from "./route.js"
import type { ApiRequest } from "./writes.js"

/** A simulated cluster that listens on loopback. */
export interface KubernetesServer {
  /** `http://127.0.0.1:PORT`. */
  readonly url: string
  /** The text of a kubeconfig for it. */
  readonly kubeconfig: string
  /** Rejects if a client has asked for something that the simulator lacks, even if the client shrugged it off. */
  close(): Promise<void>
}

const MAX_BODY_BYTES = 3 * 1024 * 1024
const MAX_WATCH_SECONDS = 86_400
const JSON_TYPE = { "content-type": "application/json" }
const STATUS_OF: Partial<Record<PortErrorReason, number>> = {
  Forbidden: 403,
  NotFound: 404,
  Conflict: 409,
  AlreadyExists: 409,
  Expired: 410,
  Invalid: 422
}

function statusBody({ status, reason, message, about }: ApiError): object {
  const causes =
    status === 429
      ? [{ reason: "DisruptionBudget" }]
      : about.fields?.map((field) => ({ reason: "FieldValueInvalid", field }))
  const details = { name: about.name, kind: about.kind?.plural, causes }
  return { apiVersion: "v1", kind: "Status", metadata: {}, status: "Failure", message, reason, details, code: status }
}

/** `undefined` for an outage, which the client meets as a broken connection. */
function refusalOf(error: PortError): ApiError | undefined {
  const known = refusals.get(error)
  if (known || (error.reason === "Unavailable" && error.status === undefined)) return known
  return new ApiError(error.status ?? STATUS_OF[error.reason] ?? 500, error.reason, error.message)
}

async function requestOf(incoming: IncomingMessage): Promise<ApiRequest> {
  const { method = "GET", url = "/", headers } = incoming
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    bytes += chunk.length
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk)
  }
  if (bytes > MAX_BODY_BYTES) throw new ApiError(413, "RequestEntityTooLarge", `the limit is ${MAX_BODY_BYTES} bytes`)
  return {
    method,
    url,
    accept: headers.accept,
    contentType: headers["content-type"],
    body: Buffer.concat(chunks).toString()
  }
}

function send(response: ServerResponse, status: number, { body, cutShort }: ApiReply): void {
  const text = Buffer.from(JSON.stringify(body))
  // Chunked when cut short, as the long replies of a real server are.
  response.writeHead(status, { ...JSON_TYPE, ...(!cutShort && { "content-length": text.length }) })
  if (cutShort) response.write(text.subarray(0, text.length >> 1), () => response.destroy())
  else response.end(text)
}

async function stream(
  api: Promised<KubernetesApi>,
  request: ApiRequest,
  seconds: number,
  response: ServerResponse
): Promise<void> {
  const over = new AbortController()
  const open = (): void => void (response.headersSent || response.writeHead(200, JSON_TYPE).flushHeaders())
  const emit = (event: object): void => {
    open()
    response.write(`${JSON.stringify(event)}\n`)
  }
  const watching = api.watch(request, emit, over.signal)
  // A turn later, so that a watch that is refused outright still gets its own status.
  const opening = setImmediate(open)
  const timeout = seconds > 0 ? setTimeout(() => over.abort(), Math.min(seconds, MAX_WATCH_SECONDS) * 1000) : undefined
  response.once("close", () => {
    clearTimeout(timeout)
    over.abort()
  })
  try {
    await watching
  } catch (error) {
    const refusal = error instanceof PortError ? refusalOf(error) : undefined
    if (!refusal || (refusal.status !== 410 && !response.headersSent)) throw error
    emit({ type: "ERROR", object: statusBody(refusal) })
  } finally {
    clearImmediate(opening)
  }
  open()
  response.end()
}

async function answer(
  api: Promised<KubernetesApi>,
  incoming: IncomingMessage,
  response: ServerResponse
): Promise<void> {
  const request = await requestOf(incoming)
  if (request.method !== "GET") return send(response, request.method === "POST" ? 201 : 200, await api.write(request))
  const parameters = new URLSearchParams(request.url.split(/\?(.*)/s)[1])
  if (/^(true|1)$/.test(parameters.get("watch") ?? "")) {
    return stream(api, request, Number(parameters.get("timeoutSeconds")), response)
  }
  send(response, 200, await (parameters.get("resourceVersion") === "0" ? api.cachedRead(request) : api.read(request)))
}

const kubeconfigFor = (server: string): string =>
  JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "simulated",
    // Without the flag, @kubernetes/client-node refuses a plain http URL.
    clusters: [{ name: "simulated", cluster: { server, "insecure-skip-tls-verify": true } }],
    users: [{ name: "simulated", user: { token: "simulated" } }],
    contexts: [{ name: "simulated", context: { cluster: "simulated", user: "simulated", namespace: "default" } }]
  })

/**
 * Serves a simulated cluster over HTTP on 127.0.0.1, to any Kubernetes client. It checks no credentials.
 *
 * @param source - The cluster or, under the explorer, the `promised` form of its {@link kubernetesApiPort}.
 * @param options - The server stops when `signal` is aborted. Under the explorer, pass the process's.
 */
export async function serveKubernetes(
  source: SimulatedKubernetes | Promised<KubernetesApi>,
  options: { readonly signal?: AbortSignal } = {}
): Promise<KubernetesServer> {
  const api = "admin" in source ? promised(apiOf(backstageOf(source).server, backstageOf(source).paced)) : source
  const complaints = new Set<string>()

  function refuse(error: unknown, incoming: IncomingMessage, response: ServerResponse): void {
    if (response.destroyed) return
    let refusal = error instanceof PortError ? refusalOf(error) : error instanceof ApiError ? error : undefined
    if (!(error instanceof PortError) && !refusal && incoming.complete) {
      complaints.add(`${incoming.method} ${incoming.url}: ${messageOf(error)}`)
      refusal = new ApiError(error instanceof UnsupportedError ? 501 : 500, "InternalError", messageOf(error))
    }
    if (refusal && !response.headersSent) send(response, refusal.status, { body: statusBody(refusal) })
    else response.destroy()
  }

  const server = createServer({ noDelay: true }, (incoming, response) => {
    // Clients put the headers in their errors, and a replay must read the same.
    response.sendDate = false
    answer(api, incoming, response).catch((error: unknown) => refuse(error, incoming, response))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const closed = once(server, "close")
  const stop = (): void => {
    if (server.listening) server.close().closeAllConnections()
  }
  if (options.signal?.aborted) stop()
  else options.signal?.addEventListener("abort", stop, { once: true })

  return {
    url,
    kubeconfig: kubeconfigFor(url),
    async close() {
      stop()
      await closed
      if (complaints.size > 0) throw new Error([...complaints].join("\n"))
    }
  }
}
