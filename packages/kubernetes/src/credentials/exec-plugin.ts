import { spawn } from "node:child_process"
import process from "node:process"
import { quoted } from "@volguard/core/internal"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { bearer, credentialsUnavailable, type Credential } from "./credential.js"
import type { ExecPlugin, KubeConfigCluster } from "./kube-config.js"

/** Long enough for a login in a browser. */
const TIMEOUT_MS = 300_000
const MAX_OUTPUT_LENGTH = 1024 * 1024
/** So that a credential does not lapse on its way to the server. */
const EXPIRY_MARGIN_MS = 10_000

export function decodeCredential(output: string): Credential | undefined {
  const text = Schema.optional(Schema.NullOr(Schema.String))
  const status = Schema.Struct({
    token: text,
    clientCertificateData: text,
    clientKeyData: text,
    expirationTimestamp: text
  })
  const given = Option.getOrUndefined(Schema.decodeUnknownOption(Schema.parseJson(Schema.Struct({ status })))(output))
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = given?.status ?? {}
  const expiresAt = expirationTimestamp ? Date.parse(expirationTimestamp) - EXPIRY_MARGIN_MS : Infinity
  if (Number.isNaN(expiresAt) || !(token || (cert && key))) return undefined
  return { headers: bearer(token), ...(cert && key && { cert, key }), expiresAt }
}

function execInfo(plugin: ExecPlugin, cluster: KubeConfigCluster, ca: string | undefined): string {
  const clusterInfo = {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName ?? undefined,
    "insecure-skip-tls-verify": cluster.skipTLSVerify ?? undefined,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster.proxyUrl ?? undefined
  }
  return JSON.stringify({
    apiVersion: plugin.apiVersion ?? "client.authentication.k8s.io/v1",
    kind: "ExecCredential",
    spec: { interactive: false, ...(plugin.provideClusterInfo && { cluster: clusterInfo }) }
  })
}

/** Runs a credential plugin. Its stderr goes to ours, as with kubectl, and none of its output goes into an error. */
export const runExecPlugin = (
  plugin: ExecPlugin,
  cluster: KubeConfigCluster,
  ca: string | undefined,
  signal: AbortSignal
): Promise<Credential> =>
  new Promise((resolve, reject) => {
    const fail = (problem: string, remedy = "Run it by hand to see why, and log in again if it asks."): void =>
      reject(credentialsUnavailable(`The credential plugin ${quoted(plugin.command)} ${problem}.`, remedy))
    const env = {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: execInfo(plugin, cluster, ca)
    }
    const child = spawn(plugin.command, plugin.args ?? [], { env, signal, stdio: ["ignore", "pipe", "inherit"] })
    const giveUp = (problem: string): void => {
      fail(problem)
      child.kill("SIGKILL")
      child.stdout.destroy()
    }
    const timer = setTimeout(() => giveUp(`gave no answer in ${TIMEOUT_MS / 1000} s`), TIMEOUT_MS).unref()
    let output = ""
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      output += chunk
      if (output.length > MAX_OUTPUT_LENGTH) giveUp("printed more than 1 MiB")
    })
    child.on("error", ({ code }: NodeJS.ErrnoException) =>
      fail(`could not be run (${code})`, plugin.installHint ?? "Install it, or correct its path in the kubeconfig.")
    )
    child.on("close", (status, killedBy) => {
      clearTimeout(timer)
      if (status !== 0) return fail(`ended with ${killedBy ?? `status ${status}`}`)
      const credential = decodeCredential(output)
      if (credential) resolve(credential)
      else fail("printed no ExecCredential with a token or a certificate")
    })
  })
