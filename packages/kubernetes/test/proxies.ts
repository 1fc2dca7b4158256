import { once } from "node:events"
import { createServer } from "node:http"
import { connect, createServer as createTcpServer, type Socket } from "node:net"
import { listen } from "./fake-server.js"

// Both proxies want the login a:b@c, note where they were asked to go, and go to one port of loopback whatever it is.

const splice = (client: Socket, port: number): unknown =>
  client.pipe(connect(port, "127.0.0.1").on("error", () => client.destroy())).pipe(client)

async function httpProxy(port: number) {
  const targets: unknown[] = []
  const server = createServer().on("connect", (request, client: Socket) => {
    if (request.headers["proxy-authorization"] !== `Basic ${btoa("a:b@c")}`)
      return client.end("HTTP/1.1 407 No\r\n\r\n")
    targets.push(request.url)
    client.write("HTTP/1.1 200 OK\r\n\r\n")
    return splice(client, port)
  })
  return { url: `http://a:b%40c@127.0.0.1:${(await listen(server)).port}`, targets }
}

async function socksProxy(port: number) {
  const targets: unknown[] = []
  const server = createTcpServer(async (client) => {
    const next = async (): Promise<Buffer> => (await once(client, "data"))[0]
    await next()
    client.write(Buffer.from([5, 2]))
    if ((await next()).toString() !== "\x01\x01a\x03b@c") return client.end(Buffer.from([1, 1]))
    client.write(Buffer.from([1, 0]))
    const request = await next()
    targets.push(`${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`)
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
    return splice(client, port)
  })
  return { url: `socks5://a:b%40c@127.0.0.1:${(await listen(server)).port}`, targets }
}

export const proxies = { http: httpProxy, socks5: socksProxy }
