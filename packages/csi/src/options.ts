import { Buffer } from "node:buffer"
import { resolve } from "node:path"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"

/** How to reach a CSI driver. */
export interface CsiOptions {
  /** The driver's Unix socket, as a path or as `unix:///path`. */
  readonly endpoint: string
  /** The node plugin's socket, if that is a process of its own. */
  readonly nodeEndpoint?: string
  /** Sent with ControllerExpandVolume, and with nothing else. */
  readonly controllerSecrets?: Readonly<Record<string, string>>
  /** Sent with NodeExpandVolume, and with nothing else. */
  readonly nodeSecrets?: Readonly<Record<string, string>>
  /** Each call's deadline. Two minutes by default. */
  readonly callTimeoutMs?: number
}

/** What `sockaddr_un` holds on Linux. */
const MAX_SOCKET_PATH_BYTES = 107
/** The specification says 4 KiB, but a cloud's key file alone comes near that. */
const MAX_SECRETS_BYTES = 64 * 1024
const MAX_TIMEOUT_MS = 24 * 3_600_000

/** The absolute path of an endpoint's socket. CSI allows no other transport. */
export function socketPathOf(endpoint: string): string {
  const path = typeof endpoint === "string" ? endpoint.replace(/^unix:(\/\/)?/i, "") : ""
  const isPath = path !== "" && !/^[a-z][a-z0-9+.-]*:|^[^/]*:\d+$|\p{Cc}/iu.test(path)
  if (isPath && Buffer.byteLength(resolve(path)) <= MAX_SOCKET_PATH_BYTES) return resolve(path)
  throw new InvalidInputError(
    "InvalidEndpoint",
    `The CSI endpoint ${quoted(String(endpoint))} is not a Unix socket with a path of up to ${MAX_SOCKET_PATH_BYTES} bytes.`,
    "Give the driver's socket, such as unix:///var/lib/kubelet/plugins/DRIVER/csi.sock."
  )
}

/** Checks secrets without ever showing one, or a key that may be one in the wrong place. */
export function checkSecrets(secrets: Readonly<Record<string, string>> = {}): void {
  const entries = Object.entries(secrets)
  const wellFormed = entries.every(([key, value]) => /^[\w.-]+$/.test(key) && typeof value === "string")
  if (wellFormed && Buffer.byteLength(entries.flat().join("")) <= MAX_SECRETS_BYTES) return
  throw new InvalidInputError(
    "InvalidSecrets",
    `The CSI secrets are not up to ${MAX_SECRETS_BYTES} bytes of text under well-formed keys.`,
    "Use keys of letters, digits, hyphens, underscores and dots, each with a string."
  )
}

export function callTimeoutOf({ callTimeoutMs = 120_000 }: CsiOptions): number {
  if (callTimeoutMs > 0 && callTimeoutMs <= MAX_TIMEOUT_MS) return callTimeoutMs
  throw new InvalidInputError(
    "InvalidCallTimeout",
    `The CSI call timeout of ${callTimeoutMs} ms is out of range.`,
    "Give a timeout above zero and up to 24 hours."
  )
}
