import { Buffer } from "node:buffer"
import { readFileSync, statSync } from "node:fs"
import process from "node:process"
import { createSecureContext } from "node:tls"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { messageOf } from "@volguard/runtime/internal"
import { parseControllers, type Controller } from "./controllers.js"
import type { LinstorOptions, LinstorTlsOptions } from "./options.js"

/** The options, checked and with their defaults. Credentials are functions, since their files get rotated. */
export interface Settings {
  readonly controllers: readonly Controller[]
  readonly authorization: () => Promise<string | undefined>
  readonly tls: () => LinstorTlsOptions
  readonly readTimeoutMs: number
  readonly writeTimeoutMs: number
  readonly pageSize: number
}

type Env = NonNullable<LinstorOptions["env"]>

const MAX_CREDENTIAL_BYTES = 1024 * 1024
const MAX_TIMER_MS = 2 ** 31 - 1

const badCredentials = (message: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidControllerCredentials", message, remedy)

function readCredential(variable: string, path: string): string {
  try {
    const file = statSync(path)
    if (!file.isFile() || file.size > MAX_CREDENTIAL_BYTES) throw new Error("it is not a file of at most 1 MiB")
    return readFileSync(path, "utf8")
  } catch (cause) {
    throw badCredentials(`Cannot read ${variable}, ${quoted(path)}: ${messageOf(cause)}.`, `Correct ${variable}.`)
  }
}

function pemFrom(env: Env, variable: string): string | undefined {
  const path = env[`${variable}_FILE`]
  return path ? readCredential(`${variable}_FILE`, path) : env[variable] || undefined
}

const tlsFrom = ({ tls = {} }: LinstorOptions, env: Env): LinstorTlsOptions => ({
  ca: tls.ca ?? pemFrom(env, "LS_ROOT_CA"),
  cert: tls.cert ?? pemFrom(env, "LS_USER_CERTIFICATE"),
  key: tls.key ?? pemFrom(env, "LS_USER_KEY")
})

function checkTls(tls: LinstorTlsOptions): void {
  if ((tls.cert === undefined) !== (tls.key === undefined)) {
    throw badCredentials(
      "A client certificate needs its key.",
      "Give both LS_USER_CERTIFICATE and LS_USER_KEY, or none."
    )
  }
  if (tls.ca !== undefined && !tls.ca.includes("-----BEGIN CERTIFICATE-----")) {
    throw badCredentials(
      "The root CA holds no certificate.",
      "Give PEM text in LS_ROOT_CA, or a path in LS_ROOT_CA_FILE."
    )
  }
  try {
    if (tls.cert !== undefined) createSecureContext(tls)
  } catch (cause) {
    throw badCredentials(`The client certificate cannot be used: ${messageOf(cause)}.`, "Give a matching PEM pair.")
  }
}

/** A token file holds the token alone, or JSON with a `token` field. */
function tokenIn(text: string): string {
  try {
    const parsed: unknown = JSON.parse(text)
    const isWrapped = typeof parsed === "object" && parsed !== null && "token" in parsed
    return isWrapped && typeof parsed.token === "string" ? parsed.token : text
  } catch {
    return text
  }
}

function bearer(token: string): string {
  if (/^[\x21-\x7e]{1,16384}$/.test(token.trim())) return `Bearer ${token.trim()}`
  throw badCredentials("The bearer token is empty, too long, or not printable ASCII.", "Give the token alone.")
}

function authorizationFrom({ token }: LinstorOptions, env: Env): Settings["authorization"] {
  if (typeof token === "function") return async () => bearer(await token())
  const { LS_BEARER_TOKEN_FILE: path, LS_USERNAME: user, LS_PASSWORD: password = "" } = env
  const current = (): string | undefined => {
    if (token !== undefined) return bearer(token)
    if (path) return bearer(tokenIn(readCredential("LS_BEARER_TOKEN_FILE", path)))
    return user ? `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` : undefined
  }
  current()
  return async () => current()
}

function whole(name: string, value: number, least: number): number {
  if (Number.isInteger(value) && value >= least && value <= MAX_TIMER_MS) return value
  throw new InvalidInputError(
    "InvalidControllerOption",
    `${name} cannot be ${value}.`,
    `Give a whole number from ${least} to ${MAX_TIMER_MS}.`
  )
}

export function resolveSettings(options: LinstorOptions): Settings {
  const { env = process.env } = options
  const tls = tlsFrom(options, env)
  checkTls(tls)
  return {
    controllers: parseControllers(options.controllers ?? env.LS_CONTROLLERS ?? "", Boolean(tls.ca ?? tls.cert)),
    authorization: authorizationFrom(options, env),
    tls: () => tlsFrom(options, env),
    readTimeoutMs: whole("readTimeoutMs", options.readTimeoutMs ?? 30_000, 1),
    writeTimeoutMs: whole("writeTimeoutMs", options.writeTimeoutMs ?? 600_000, 1),
    pageSize: whole("pageSize", options.pageSize ?? 2000, 2)
  }
}
