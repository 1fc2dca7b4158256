import type { OutgoingHttpHeaders } from "node:http"
import { PortError } from "@volguard/runtime"

/** What proves who we are, for a while. */
export interface Credential {
  readonly headers: OutgoingHttpHeaders
  readonly cert?: string
  readonly key?: string
  /** Epoch milliseconds. */
  readonly expiresAt: number
}

/** Keeps a credential until it expires or is rejected. Requests that find none share one load. */
export interface CredentialCache {
  /** Gives no Promise while the credential is fresh, so that the usual request starts in the same tick. */
  current(): Credential | Promise<Credential>
  reject(credential: Credential): void
}

export const credentialsUnavailable = (message: string, remedy: string): PortError =>
  new PortError({ reason: "Failed", code: "CredentialsUnavailable", message, remedy })

export const bearer = (token: string | null | undefined): OutgoingHttpHeaders =>
  token ? { authorization: `Bearer ${token.trim()}` } : {}

export function cacheCredential(load: () => Promise<Credential>): CredentialCache {
  let held: Credential | undefined
  let loading: Promise<Credential> | undefined
  return {
    current() {
      if (held && Date.now() < held.expiresAt) return held
      return (loading ??= load()
        .then((credential) => (held = credential))
        .finally(() => (loading = undefined)))
    },
    reject(credential) {
      if (held === credential) held = undefined
    }
  }
}
