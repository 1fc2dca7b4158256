import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http"
import { createServer as createTlsServer, type ServerOptions } from "node:https"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { connectLinstor, type LinstorOptions } from "@volguard/linstor"
import { promised } from "@volguard/runtime/promise"
import { onTestFinished } from "vitest"
import { packRetCode, stringifyJson, type Severity } from "../../src/wire/index.js"

export interface Received {
  /** Such as `GET view/resources`. */
  readonly route: string
  readonly query: URLSearchParams
  readonly body: Record<string, unknown>
  readonly headers: IncomingHttpHeaders
}

export class Reply {
  constructor(
    readonly status: number,
    readonly body: unknown,
    readonly headers: Record<string, string> = {}
  ) {}
}

export const HANG = Symbol("never answers")
export const DROP = Symbol("closes the connection")

/** Gives a body, a {@link Reply}, {@link HANG} or {@link DROP}; or nothing, for the usual answer. */
export type Script = (request: Received) => unknown

export const entry = (severity: Severity, code: number, message = "Something happened.") => ({
  ret_code: packRetCode({ severity, code, action: "create", subject: "definition" }),
  message
})

export const VERSIONS = {
  linstor: { version: "1.33.3", git_hash: "1ff3a1ea", rest_api_version: "1.27.0" },
  blockstor: { version: "1.33.2", git_hash: "blockstor", rest_api_version: "1.27.0" }
}

function usualAnswer({ route }: Received): unknown {
  if (route === "GET controller/version") return VERSIONS.linstor
  if (route === "GET healthz") return new Reply(404, [entry("error", 998)])
  if (route === "GET resource-definitions/properties/info") return { StorPoolName: { prop_type: "regex" } }
  return route.startsWith("GET") ? [] : [entry("success", 1)]
}

/** A controller on loopback that answers as the test says, and stops with it. */
export async function scriptedController(script: Script = () => undefined, tls?: ServerOptions) {
  const requests: Received[] = []
  let connections = 0

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "", "http://localhost")
    const received = {
      route: `${request.method} ${url.pathname.replace(/^\/v1\//, "")}`,
      query: url.searchParams,
      body: JSON.parse((await text(request)) || "{}"),
      headers: request.headers
    }
    requests.push(received)
    const said = script(received) ?? usualAnswer(received)
    if (said === HANG) return
    if (said === DROP) return void request.socket.destroy()
    const { status, body, headers } = said instanceof Reply ? said : new Reply(200, said)
    response.writeHead(status, headers).end(typeof body === "string" ? body : stringifyJson(body))
  }

  const server = (tls ? createTlsServer(tls, answer) : createServer(answer)).on("connection", () => connections++)
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  const stop = (): Promise<unknown> => new Promise((resolve) => server.close(resolve).closeAllConnections())
  onTestFinished(async () => void (await stop()))
  return {
    url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    writes: () => requests.filter(({ route }) => !route.startsWith("GET")),
    connections: () => connections,
    stop
  }
}

/** Connects for the length of a test, with none of the `LS_*` variables unless the test gives them. */
export async function connect(options: LinstorOptions) {
  const port = await connectLinstor({ env: {}, ...options })
  onTestFinished(port.close)
  return { port, store: promised(port) }
}

export async function connectTo(script?: Script, options: LinstorOptions = {}) {
  const controller = await scriptedController(script)
  return { ...controller, ...(await connect({ controllers: controller.url, ...options })) }
}
