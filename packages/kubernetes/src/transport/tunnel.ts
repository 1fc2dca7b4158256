import { once } from "node:events"
import * as http from "node:http"
import * as https from "node:https"
import { connect, isIP, type Socket } from "node:net"
import { unescape } from "node:querystring"
import { hostOf, portOf } from "./proxy-choice.js"

async function httpTunnel(proxy: URL, server: URL, signal: AbortSignal): Promise<Socket> {
  const target = `${server.hostname}:${portOf(server)}`
  const login = Buffer.from(`${unescape(proxy.username)}:${unescape(proxy.password)}`).toString("base64")
  const request = (proxy.protocol === "https:" ? https : http).request({
    host: hostOf(proxy),
    port: portOf(proxy),
    method: "CONNECT",
    path: target,
    headers: { host: target, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) },
    // Left alone, Node would check the proxy's certificate against the Host header.
    servername: isIP(hostOf(proxy)) ? "" : hostOf(proxy),
    agent: false,
    signal
  })
  const [response, socket] = (await once(request.end(), "connect")) as [http.IncomingMessage, Socket]
  if (response.statusCode === 200) return socket
  socket.destroy()
  throw new Error(`the proxy answered ${response.statusCode}`)
}

async function readBytes(socket: Socket, count: number): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(count) as Buffer | null
    if (bytes?.length === count) return bytes
    if (bytes !== null || socket.readableEnded || socket.destroyed) throw new Error("the proxy hung up")
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        socket.off("readable", wake).off("close", wake)
        resolve()
      }
      socket.on("readable", wake).on("close", wake)
    })
  }
}

const counted = (text: string): number[] => [Buffer.byteLength(text), ...Buffer.from(text)]

/** RFC 1928, with the password login of RFC 1929. The proxy resolves the server's name. */
async function socksHandshake(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const ask = (bytes: number[], replyLength: number): Promise<Buffer> => {
    socket.write(Buffer.from(bytes))
    return readBytes(socket, replyLength)
  }
  const [NO_LOGIN, PASSWORD] = [0, 2]
  const [, method] = await ask(proxy.username ? [5, 2, NO_LOGIN, PASSWORD] : [5, 1, NO_LOGIN], 2)
  if (method !== NO_LOGIN) {
    const login = [1, ...counted(unescape(proxy.username)), ...counted(unescape(proxy.password))]
    if (method !== PASSWORD || (await ask(login, 2))[1] !== 0) throw new Error("the proxy refused the login")
  }
  const port = portOf(server)
  const [, result, , addressType, firstByte = 0] = await ask(
    [5, 1, 0, 3, ...counted(hostOf(server)), port >> 8, port],
    5
  )
  if (result !== 0) throw new Error(`the proxy answered SOCKS error ${result}`)
  const addressLeft = addressType === 1 ? 3 : addressType === 4 ? 15 : firstByte
  await readBytes(socket, addressLeft + 2)
}

async function socksTunnel(proxy: URL, server: URL, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ host: hostOf(proxy), port: portOf(proxy), signal })
  try {
    // An error closes the socket, and the read under way reports that.
    await once(
      socket.on("error", () => undefined),
      "connect"
    )
    await socksHandshake(socket, proxy, server)
    return socket
  } catch (error) {
    socket.destroy()
    throw error
  }
}

/** Opens a byte stream to `server` through `proxy`. */
export async function openTunnel(proxy: URL, server: URL, timeoutMs: number): Promise<Socket> {
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(), timeoutMs).unref()
  try {
    return await (proxy.protocol.startsWith("socks") ? socksTunnel : httpTunnel)(proxy, server, deadline.signal)
  } finally {
    clearTimeout(timer)
  }
}
