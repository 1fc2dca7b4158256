import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo, Server, Socket } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { kinds } from "@volguard/core"
import { connectCluster, type ClusterOptions, type KubeConfigCluster, type KubeConfigUser } from "@volguard/kubernetes"
import { promised } from "@volguard/runtime/promise"
import { onTestFinished } from "vitest"

export interface Seen {
  readonly method: string | undefined
  readonly url: URL
  readonly headers: IncomingMessage["headers"]
  readonly body: unknown
}

export const kind = kinds.StorageClass
export const ref = { kind, name: "fast" }
export const stored = (name = "fast", resourceVersion = "7") => ({
  metadata: { name, uid: `uid-${name}`, resourceVersion }
})

export const reply = (response: ServerResponse, status: number, body: unknown, headers = {}): void =>
  void response.writeHead(status, headers).end(JSON.stringify(body))

export function scratchDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), "volguard-kubernetes-"))
  onTestFinished(() => rmSync(directory, { recursive: true }))
  return directory
}

/** Listens on loopback until the test ends, and keeps the connections that it gets. */
export async function listen(server: Server): Promise<{ readonly port: number; readonly sockets: Socket[] }> {
  const sockets: Socket[] = []
  server.on("connection", (socket: Socket) => sockets.push(socket.on("error", () => undefined)))
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return { port: (server.address() as AddressInfo).port, sockets }
}

/** A server that answers as the test says. `count` is the number of the request, from 1. */
export async function fakeServer(
  answer: (response: ServerResponse, seen: Seen, count: number) => unknown = (response) =>
    reply(response, 200, stored())
) {
  const requests: Seen[] = []
  const { port, sockets } = await listen(
    createServer(async (request, response) => {
      const text = (await request.toArray()).join("")
      const { method, headers } = request
      const seen = { method, headers, url: new URL(request.url ?? "", "http://x"), body: text && JSON.parse(text) }
      answer(response, seen, requests.push(seen))
    })
  )
  return { url: `http://127.0.0.1:${port}`, port, requests, sockets }
}

export function connect(cluster: KubeConfigCluster | string, user: KubeConfigUser = {}, options: ClusterOptions = {}) {
  const kubeConfig = {
    getCurrentCluster: () => (typeof cluster === "string" ? { server: cluster } : cluster),
    getCurrentUser: () => user
  }
  const connected = connectCluster({ kubeConfig, ...options })
  onTestFinished(() => connected.close())
  return promised(connected)
}
