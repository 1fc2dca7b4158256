import { BlockList, isIP } from "node:net"
import { InvalidInputError } from "@volguard/core"

/** A URL's host as `net` takes it: an IPv6 address loses its brackets. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")

export const portOf = (url: URL): number =>
  Number(url.port || (url.protocol === "https:" ? 443 : url.protocol === "http:" ? 80 : 1080))

function inNetwork(host: string, network: string): boolean {
  const [address = "", bits] = network.split("/")
  const version = isIP(host)
  if (version === 0 || isIP(address) !== version) return false
  const [family, width] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const)
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= width)) return false
  const list = new BlockList()
  list.addSubnet(address, Number(bits ?? width), family)
  return list.check(host, family)
}

function exempts(entry: string, server: URL): boolean {
  const host = hostOf(server)
  if (entry === "*" || inNetwork(host, entry)) return true
  const [, name = "", port] = /^\*?\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? []
  if (name === "" || (port !== undefined && Number(port) !== portOf(server))) return false
  return name.startsWith(".") ? host.endsWith(name) : host === name || host.endsWith(`.${name}`)
}

function proxyInEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toLowerCase()]
  const entries = ["localhost", "127.0.0.0/8", "::1", ...(variable("NO_PROXY") ?? "").toLowerCase().split(",")]
  if (entries.some((entry) => exempts(entry.trim(), server))) return undefined
  const proxy = variable(server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY")
  return proxy && !proxy.includes("://") ? `http://${proxy}` : proxy
}

/** Picks a proxy as kubectl does: the kubeconfig's `proxy-url`, or else by `HTTPS_PROXY` and `NO_PROXY`. */
export function chooseProxy(
  server: URL,
  configured: string | null | undefined,
  env: NodeJS.ProcessEnv
): URL | undefined {
  const proxy = configured || proxyInEnvironment(server, env)
  if (!proxy) return undefined
  if (/^(https?|socks5h?):\/\//.test(proxy) && URL.canParse(proxy)) return new URL(proxy)
  // The URL may hold a password, so it is not shown.
  throw new InvalidInputError(
    "InvalidProxy",
    `The proxy in ${configured ? "the kubeconfig" : "the environment"} is not an http, https or socks5 URL.`,
    "Write it as http://HOST:PORT or socks5://HOST:PORT."
  )
}
