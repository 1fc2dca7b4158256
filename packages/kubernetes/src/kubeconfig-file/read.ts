import { closeSync, existsSync, openSync, readSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"
import process from "node:process"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import type { KubeConfigCluster, KubeConfigLike, KubeConfigUser } from "../credentials/kube-config.js"
import { MAX_KUBECONFIG_BYTES, parseKubeconfig, type KubeconfigFile } from "./parse.js"
import type { ClusterFields, ContextEntry, Kubeconfig, UserFields } from "./schema.js"

/** Options of {@link readKubeconfig}. */
export interface KubeconfigOptions {
  /** The one file to read. By default the files in `KUBECONFIG`, merged, or else `~/.kube/config`. */
  readonly path?: string
  /** By default the `current-context`. */
  readonly context?: string
}

/** Reads to the end and not by the file's size, so that a pipe works too. */
function readBounded(path: string): Uint8Array {
  const unreadable = (problem: string): InvalidInputError =>
    new InvalidInputError("InvalidKubeconfig", `The kubeconfig ${quoted(path)} ${problem}.`, "Check its path.")
  const buffer = Buffer.allocUnsafe(MAX_KUBECONFIG_BYTES + 1)
  let size = 0
  try {
    const descriptor = openSync(path, "r")
    try {
      for (let count = 1; count > 0; size += count)
        count = readSync(descriptor, buffer, size, buffer.length - size, null)
    } finally {
      closeSync(descriptor)
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw unreadable(code === "ENOENT" ? "does not exist" : `cannot be read (${code})`)
  }
  if (size > MAX_KUBECONFIG_BYTES) throw unreadable("is larger than 16 MiB")
  return buffer.subarray(0, size)
}

function defaultPaths(): string[] {
  const listed = (process.env.KUBECONFIG ?? "").split(delimiter).filter(Boolean)
  const candidates = listed.length > 0 ? listed : [join(homedir(), ".kube", "config")]
  const paths = [...new Set(candidates)].filter((path) => existsSync(path))
  if (paths.length > 0) return paths
  throw new InvalidInputError(
    "NoClusterConfigured",
    `No Kubernetes cluster is configured: there is no kubeconfig at ${candidates.map(quoted).join(" or ")}.`,
    "Name a kubeconfig, or set KUBECONFIG."
  )
}

interface Found<Entry> {
  readonly file: KubeconfigFile
  readonly index: number
  readonly entry: Entry
}

/** The first file to have an entry of this name wins, whole. */
function find<Entry extends { readonly name: string }>(
  files: readonly KubeconfigFile[],
  entriesOf: (content: Kubeconfig) => readonly Entry[] | null | undefined,
  name: string
): Found<Entry> | undefined {
  return files.flatMap((file) =>
    (entriesOf(file.content) ?? []).flatMap((entry, index) => (entry.name === name ? [{ file, index, entry }] : []))
  )[0]
}

const beside = (file: KubeconfigFile, path: string | null | undefined): string | undefined =>
  path ? resolve(dirname(file.path), path) : undefined

const clusterOf = (file: KubeconfigFile, server: string, fields: ClusterFields): KubeConfigCluster => ({
  server: server.includes("://") ? server : `https://${server}`,
  caData: fields["certificate-authority-data"],
  caFile: beside(file, fields["certificate-authority"]),
  skipTLSVerify: fields["insecure-skip-tls-verify"],
  tlsServerName: fields["tls-server-name"],
  proxyUrl: fields["proxy-url"]
})

const userOf = (file: KubeconfigFile, { exec, ...fields }: UserFields): KubeConfigUser => ({
  token: fields.token,
  tokenFile: beside(file, fields.tokenFile),
  certData: fields["client-certificate-data"],
  certFile: beside(file, fields["client-certificate"]),
  keyData: fields["client-key-data"],
  keyFile: beside(file, fields["client-key"]),
  username: fields.username,
  password: fields.password,
  // A bare command is looked up in PATH.
  exec: exec && {
    ...exec,
    command: /[\\/]/.test(exec.command) ? resolve(dirname(file.path), exec.command) : exec.command
  },
  authProvider: fields["auth-provider"],
  impersonateUser: fields.as,
  impersonateUid: fields["as-uid"],
  impersonateGroups: fields["as-groups"],
  impersonateExtra: fields["as-user-extra"]
})

/** Auth providers such as OIDC are left to client-node, which is slow to load, so only they pay for it. */
function authProviderOf(cluster: KubeConfigCluster, user: KubeConfigUser): (options: object) => Promise<void> {
  const load = async (): Promise<Required<KubeConfigLike>> => {
    const config = new (await import("@kubernetes/client-node")).KubeConfig()
    config.loadFromClusterAndUser(
      { name: "cluster", server: cluster.server, skipTLSVerify: true },
      { name: "user", authProvider: user.authProvider }
    )
    return config
  }
  let loaded: ReturnType<typeof load> | undefined
  return async (options) => (await (loaded ??= load())).applyToHTTPSOptions(options)
}

function contextOf(files: readonly KubeconfigFile[], asked: string | undefined): Found<ContextEntry> {
  const name = asked ?? files.map(({ content }) => content["current-context"]).find(Boolean)
  const names = files.flatMap(({ content }) => content.contexts ?? []).map((context) => context.name)
  const found = name && find(files, ({ contexts }) => contexts, name)
  if (found) return found
  const where = `The kubeconfig ${files.map(({ path }) => quoted(path)).join(" with ")}`
  if (!name && names.length === 0) {
    throw new InvalidInputError("NoClusterConfigured", `${where} has no context.`, "Name a kubeconfig that has one.")
  }
  throw new InvalidInputError(
    "UnknownContext",
    name ? `${where} has no context ${quoted(name)}.` : `${where} has no current-context.`,
    names.length > 0 ? `Name one of its contexts: ${names.slice(0, 20).map(quoted).join(", ")}.` : "Add the context."
  )
}

/**
 * Reads a kubeconfig as kubectl does, for `connectCluster`. Paths in it are relative to the file that holds them.
 *
 * @throws InvalidInputError if there is none, or it is broken: the message gives the file and line.
 */
export function readKubeconfig(options: KubeconfigOptions = {}): KubeConfigLike {
  const paths = options.path === undefined ? defaultPaths() : [options.path]
  const files = paths.map((path) => parseKubeconfig(path, readBounded(path)))
  const context = contextOf(files, options.context)
  const { name } = context.entry
  const { cluster: clusterName, user: userName, namespace } = context.entry.context
  const dangling = (field: "cluster" | "user", missing: string): InvalidInputError =>
    context.file.errorAt(
      ["contexts", context.index, "context", field],
      `the context ${quoted(name)} needs a ${field} ${quoted(missing)} that is not defined`,
      `Add that ${field}, or correct its name.`
    )

  const foundCluster = find(files, ({ clusters }) => clusters, clusterName ?? "")
  if (!foundCluster) throw dangling("cluster", clusterName ?? "")
  const { server } = foundCluster.entry.cluster
  if (!server) throw foundCluster.file.errorAt(["clusters", foundCluster.index], "the cluster has no server")
  const foundUser = userName ? find(files, ({ users }) => users, userName) : undefined
  if (userName && !foundUser) throw dangling("user", userName)

  const cluster = clusterOf(foundCluster.file, server, foundCluster.entry.cluster)
  const user = foundUser ? userOf(foundUser.file, foundUser.entry.user ?? {}) : {}
  return {
    getCurrentCluster: () => cluster,
    getCurrentUser: () => user,
    getCurrentContext: () => name,
    getContextObject: (asked) => (asked === name ? { namespace: namespace ?? undefined } : null),
    ...(user.authProvider && { applyToHTTPSOptions: authProviderOf(cluster, user) })
  }
}
