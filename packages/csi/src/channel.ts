import { Client, credentials, Metadata } from "@grpc/grpc-js"
import { GrpcStatus, quoted } from "@volguard/core/internal"
import { PortError } from "@volguard/runtime"
import { csiError } from "@volguard/runtime/internal"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Method } from "./protocol.js"

/** One call: the method's name, its request, and what its reply must look like. */
export interface Rpc<Reply, Wire> {
  readonly method: string
  readonly request?: { readonly volumeId?: string; readonly [field: string]: unknown }
  readonly reply: Schema.Schema<Reply, Wire>
}

/** A connection to one socket. It connects on first use, and again after a drop. */
export interface Channel {
  call<Reply, Wire>(rpc: Rpc<Reply, Wire>): Effect.Effect<Reply, PortError>
  close(): void
}

export interface ChannelOptions {
  readonly methods: Readonly<Record<string, Method>>
  readonly timeoutMs: number
  /** Taken out of the driver's messages: some drivers echo the request that they turn down. */
  readonly secrets: readonly string[]
}

const MAX_REPLY_BYTES = 1024 * 1024

/** Longest first, so that a secret inside another leaves no part of it. A request dump shows them escaped. */
const redact = (text: string, secrets: readonly string[]): string =>
  secrets
    .flatMap((secret) => (secret === "" ? [] : [secret, JSON.stringify(secret).slice(1, -1)]))
    .sort((a, b) => b.length - a.length)
    .reduce((shown, secret) => shown.replaceAll(secret, "***"), text)

export function openChannel(socketPath: string, { methods, timeoutMs, secrets }: ChannelOptions): Channel {
  const client = new Client(`unix:${socketPath}`, credentials.createInsecure(), {
    "grpc.default_authority": "localhost",
    "grpc.enable_http_proxy": 0,
    // The loop retries, after it has recorded that a reply was lost.
    "grpc.enable_retries": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.max_receive_message_length": MAX_REPLY_BYTES,
    "grpc.use_local_subchannel_pool": 1
  })
  let closed = false

  const send = (name: string, what: string, request: object): Effect.Effect<unknown, PortError> =>
    Effect.async((resume) => {
      const method = methods[name]
      if (method === undefined) return resume(Effect.dieMessage(`The protocol description lacks ${name}.`))
      if (closed) return resume(new PortError({ reason: "Failed", message: `${what} came after close().` }))
      const { path, requestSerialize, responseDeserialize } = method
      const options = { deadline: Date.now() + timeoutMs }
      const call = client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request,
        new Metadata(),
        options,
        (error, reply) => {
          if (!error) return resume(Effect.succeed(reply))
          const status: number = error.code
          // gRPC's own text for a deadline holds timings, and a message must stay the same while nothing changes.
          const detail =
            status === GrpcStatus.DEADLINE_EXCEEDED && error.details.startsWith("Deadline exceeded")
              ? `no answer within ${timeoutMs} ms`
              : quoted(redact(error.details.replace(/ \(\d{4}-\d\d-\d\dT[\d:.]+Z\)/, ""), secrets))
          resume(csiError(what, status, `${detail}.`))
        }
      )
      return Effect.sync(() => call.cancel())
    })

  return {
    call({ method, request = {}, reply }) {
      const { volumeId } = request
      const what = volumeId === undefined ? `${method} at ${quoted(socketPath)}` : `${method} of ${quoted(volumeId)}`
      const malformed = (): PortError =>
        new PortError({
          reason: "Failed",
          code: "UnreadableReply",
          message: `${what} gave a reply that the CSI specification does not allow.`,
          remedy: "Check that the endpoint is a CSI driver, and look in its log."
        })
      return Effect.flatMap(send(method, what, request), (answer) =>
        Effect.mapError(Schema.decodeUnknown(reply)(answer), malformed)
      )
    },
    close() {
      closed = true
      client.close()
    }
  }
}
