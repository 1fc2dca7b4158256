import * as http from "node:http"
import * as https from "node:https"
import { InvalidInputError } from "@volguard/core"
import { PortError } from "@volguard/runtime"
import { messageOf } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import { credentialsUnavailable, type Credential, type CredentialCache } from "../credentials/credential.js"
import { createAgents, type Endpoint } from "./agents.js"
import { hostOf, portOf } from "./proxy-choice.js"

export interface Request {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE"
  /** With its query. */
  readonly path: string
  /** Completes "Cannot …" in an error. */
  readonly purpose: string
  readonly body?: unknown
  /** Takes a successful reply's body as it arrives. The timeout then bounds silences, not the whole. */
  readonly stream?: { readonly onText: (text: string) => PortError | undefined; readonly silenceMs: number }
}

export interface Reply {
  readonly status: number
  readonly retryAfter: string | undefined
  readonly text: string
}

/** Sends requests to one API server. Any status is a reply; only the lack of one is an error. */
export interface Transport {
  send(request: Request): Effect.Effect<Reply, PortError>
  close(): void
}

const MAX_REPLY_BYTES = 256 * 1024 * 1024
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/

export const isSuccess = (status: number): boolean => status >= 200 && status < 300

function transportError({ server }: Endpoint, { purpose }: Request, cause: unknown): PortError {
  if (cause instanceof PortError) return cause
  if (cause instanceof InvalidInputError) return credentialsUnavailable(cause.message, cause.remedy)
  const code = (cause as NodeJS.ErrnoException).code ?? ""
  const message = `Cannot ${purpose} at ${server.origin}: ${code || messageOf(cause)}.`
  if (code.startsWith("ERR_OSSL") || code === "ERR_INVALID_CHAR") {
    return credentialsUnavailable(message, "Check the kubeconfig's token, or that its client key fits its certificate.")
  }
  if (!UNTRUSTED.test(code)) return new PortError({ reason: "Unavailable", message })
  const remedy = "Check the kubeconfig's certificate-authority, tls-server-name and client certificate."
  return new PortError({ reason: "Failed", code: "UntrustedCertificate", message, remedy })
}

export function createTransport(endpoint: Endpoint, credentials: CredentialCache): Transport {
  const { server } = endpoint
  const agents = createAgents(endpoint)
  const client = server.protocol === "https:" ? https : http
  const [host, port, prefix] = [hostOf(server), portOf(server), server.pathname.replace(/\/+$/, "")]
  let closed = false

  const open = (request: Request, credential: Credential): http.ClientRequest => {
    const { method, body } = request
    const headers: http.OutgoingHttpHeaders = {
      accept: "application/json",
      "user-agent": "volguard",
      ...credential.headers
    }
    const payload = body === undefined ? undefined : JSON.stringify(body)
    if (payload !== undefined) {
      headers["content-type"] = method === "PATCH" ? "application/merge-patch+json" : "application/json"
      // Node frames no body of a DELETE by itself, and a delete that lost its body would have no preconditions.
      headers["content-length"] = Buffer.byteLength(payload)
    }
    const agent = agents.for(credential)
    return client.request({ host, port, method, path: prefix + request.path, headers, agent }).end(payload)
  }

  const exchange = (request: Request, credential: Credential): Effect.Effect<Reply, PortError> =>
    Effect.async<Reply, PortError>((resume) => {
      const { stream } = request
      const timeoutMs = stream?.silenceMs ?? endpoint.requestTimeoutMs
      let outgoing: http.ClientRequest | undefined
      let settled = false
      const settle = (result: Effect.Effect<Reply, PortError>, abandon: boolean): void => {
        if (settled) return
        settled = true
        clearTimeout(timer)
        if (abandon) outgoing?.destroy()
        resume(result)
      }
      const fail = (cause: unknown): void => settle(Effect.fail(transportError(endpoint, request, cause)), true)
      const timer = setTimeout(() => fail(new Error(`no answer in ${timeoutMs / 1000} s`)), timeoutMs)

      const receive = (response: http.IncomingMessage): void => {
        const status = response.statusCode ?? 0
        const chunks: Buffer[] = []
        let size = 0
        if (stream && isSuccess(status)) {
          response.setEncoding("utf8").on("data", (text: string) => {
            if (settled) return
            timer.refresh()
            try {
              const error = stream.onText(text)
              if (error) fail(error)
            } catch (defect) {
              settle(Effect.die(defect), true)
            }
          })
        } else {
          response.on("data", (chunk: Buffer) => {
            chunks.push(chunk)
            if ((size += chunk.length) > MAX_REPLY_BYTES) fail(new Error("the reply is larger than 256 MiB"))
          })
        }
        response.on("error", fail).on("end", () => {
          const text = Buffer.concat(chunks).toString()
          settle(Effect.succeed({ status, retryAfter: response.headers["retry-after"], text }), false)
        })
      }

      const start = (): void => {
        try {
          if (closed) throw new Error("the connection is closed")
          const attempt = (outgoing = open(request, credential))
          let answered = false
          attempt.on("response", (response) => {
            answered = true
            receive(response)
          })
          attempt.on("error", (error) => {
            // The server had closed this idle connection. Only a read is safe to send again.
            if (attempt.reusedSocket && request.method === "GET" && !answered && !settled) start()
            else fail(error)
          })
        } catch (error) {
          fail(error)
        }
      }
      start()
      return Effect.sync(() => {
        settled = true
        clearTimeout(timer)
        outgoing?.destroy()
      })
    })

  const withCredential = <A>(
    request: Request,
    use: (credential: Credential) => Effect.Effect<A, PortError>
  ): Effect.Effect<A, PortError> =>
    Effect.suspend(() => {
      const credential = credentials.current()
      if (!(credential instanceof Promise)) return use(credential)
      const onError = (cause: unknown): PortError => transportError(endpoint, request, cause)
      return Effect.flatMap(Effect.tryPromise({ try: () => credential, catch: onError }), use)
    })

  return {
    send: (request) =>
      withCredential(request, (credential) =>
        Effect.flatMap(exchange(request, credential), (reply) => {
          if (reply.status !== 401) return Effect.succeed(reply)
          credentials.reject(credential)
          return withCredential(request, (renewed) => exchange(request, renewed))
        })
      ),
    close() {
      closed = true
      agents.destroy()
    }
  }
}
