import type { OutgoingHttpHeaders } from "node:http"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { bearer, credentialsUnavailable, type Credential } from "./credential.js"
import { runExecPlugin } from "./exec-plugin.js"
import type { KubeConfigCluster, KubeConfigLike, KubeConfigUser } from "./kube-config.js"
import { pemOf, readCredentialFile } from "./pem.js"

const REREAD_AFTER_MS = 60_000

function impersonation(user: KubeConfigUser): OutgoingHttpHeaders {
  const extras = Object.entries(user.impersonateExtra ?? {})
  return {
    ...(user.impersonateUser && { "impersonate-user": user.impersonateUser }),
    ...(user.impersonateUid && { "impersonate-uid": user.impersonateUid }),
    ...(user.impersonateGroups && { "impersonate-group": [...user.impersonateGroups] }),
    ...Object.fromEntries(extras.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, [...values]]))
  }
}

/** What the user's entry holds, in place or in files. */
function storedCredential(user: KubeConfigUser): Credential {
  const tokenFile = user.tokenFile ?? user.authProvider?.config?.tokenFile
  const basic = Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64")
  const cert = pemOf("client-certificate", user.certData, user.certFile)
  const key = pemOf("client-key", user.keyData, user.keyFile)
  if ((cert === undefined) !== (key === undefined)) {
    throw new InvalidInputError(
      "UnreadableCredentials",
      "The kubeconfig's user has only one of a client certificate and its key.",
      "Give both client-certificate and client-key."
    )
  }
  return {
    headers: {
      ...impersonation(user),
      ...(user.username && { authorization: `Basic ${basic}` }),
      ...bearer(tokenFile ? readCredentialFile(tokenFile) : user.token)
    },
    ...(cert && { cert, key }),
    expiresAt: Date.now() + REREAD_AFTER_MS
  }
}

async function delegatedCredential(config: KubeConfigLike, provider: string): Promise<Partial<Credential>> {
  const options: { headers: OutgoingHttpHeaders; cert?: string | Buffer; key?: string | Buffer } = { headers: {} }
  try {
    await config.applyToHTTPSOptions?.(options)
  } catch {
    // Its error may quote a token endpoint's reply.
    throw credentialsUnavailable(`The auth provider ${quoted(provider)} gave no credential.`, "Log in again.")
  }
  const headers = Object.fromEntries(
    Object.entries(options.headers).map(([name, value]) => [name.toLowerCase(), value])
  )
  return { headers, ...(options.cert && { cert: options.cert.toString(), key: options.key?.toString() }) }
}

/**
 * Gives a function that fetches the current user's credential afresh.
 *
 * @throws InvalidInputError if a file that the user names cannot be read now.
 */
export function credentialLoader(
  config: KubeConfigLike,
  cluster: KubeConfigCluster,
  ca: string | undefined,
  closed: AbortSignal
): () => Promise<Credential> {
  const user = config.getCurrentUser() ?? {}
  // A copy, so that a later `setCurrentContext` cannot send another cluster's token to this one.
  const pinned = Object.assign(Object.create(Object.getPrototypeOf(config) as object) as KubeConfigLike, config)
  const first = storedCredential(user)
  const plugin = user.exec ?? user.authProvider?.config?.exec
  const hasToken = first.headers.authorization !== undefined
  const mayBeCustom = first.cert === undefined && cluster.server.startsWith("https:")

  return async () => {
    const stored = storedCredential(user)
    if (hasToken) return stored
    const fetched = plugin
      ? await runExecPlugin(plugin, cluster, ca, closed)
      : user.authProvider || mayBeCustom
        ? await delegatedCredential(pinned, user.authProvider?.name ?? "custom")
        : {}
    return { ...stored, ...fetched, headers: { ...stored.headers, ...fetched.headers } }
  }
}
