import { createHash, timingSafeEqual } from "node:crypto"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"

/** Who may call the server. */
export interface LinstorAccessOptions {
  /** Every request must carry it as `Authorization: Bearer …`. */
  readonly token?: string
  /** The names and addresses under which clients reach the server. Loopback ones are always allowed. */
  readonly allowedHosts?: readonly string[]
}

const TOKEN = /^[\x21-\x7e]{16,4096}$/

/** Takes a host name as `URL` spells it. */
export const isLoopback = (hostname: string): boolean =>
  hostname === "localhost" || hostname === "[::1]" || /^127(\.\d{1,3}){3}$/.test(hostname)

/** A name or address as `URL` spells it: in lower case, and IPv6 in brackets. */
export function hostnameOf(host: string): string {
  const bracketed = host.includes(":") && !host.startsWith("[") ? `[${host}]` : host
  if (/^([\w.-]{1,255}|\[[\da-f:.]+\])$/i.test(bracketed) && URL.canParse(`http://${bracketed}`)) {
    return new URL(`http://${bracketed}`).hostname
  }
  const remedy = "Give a name or an address with no port, such as storage.example.com."
  throw new InvalidInputError("InvalidHost", `The host ${quoted(host)} is not a name or an address.`, remedy)
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest()

/** Gives a check that throws for a request that a web page could have forged, or that lacks the token. */
export function accessCheck({ token, allowedHosts = [] }: LinstorAccessOptions): (request: Request, url: URL) => void {
  if (token !== undefined && !TOKEN.test(token)) {
    const message = "The token is not 16 to 4096 printable ASCII characters without spaces."
    throw new InvalidInputError("InvalidToken", message, "Make one with `openssl rand -hex 32`.")
  }
  const expected = token === undefined ? undefined : digest(token)
  const hosts = new Set(allowedHosts.map(hostnameOf))

  return ({ headers }, url) => {
    // A page whose own name has been pointed at this machine sends no foreign Origin, only its Host.
    const host = headers.get("host") ?? url.host
    const hostname = URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : host
    if (!isLoopback(hostname) && !hosts.has(hostname)) {
      const remedy = "Call it by a loopback address, or add that name with --allow-host."
      throw new InvalidInputError("ForeignHost", `This server is not known as ${quoted(host)}.`, remedy)
    }
    const origin = headers.get("origin") ?? url.origin
    if (origin !== url.origin || /-site$/.test(headers.get("sec-fetch-site") ?? "")) {
      const remedy = "Call the server from a program, with no Origin header."
      throw new InvalidInputError("ForeignOrigin", "The request comes from another site's web page.", remedy)
    }
    const offered = /^Bearer +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? ""
    if (expected !== undefined && !timingSafeEqual(digest(offered), expected)) {
      const remedy = "Send the server's token as `Authorization: Bearer TOKEN`."
      throw new InvalidInputError("TokenRejected", "The request carries no token, or the wrong one.", remedy)
    }
  }
}
