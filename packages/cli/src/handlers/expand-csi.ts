import { readFileSync, statSync } from "node:fs"
import { InvalidInputError, type CsiVolumeState, type Outcome } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { connectCsi } from "@volguard/csi"
import { expandCsiVolume, type CsiDriver } from "@volguard/runtime"
import { openStore } from "../backends/store.js"
import type { Invocation } from "../shell/invocation.js"
import type { ExpandFlags } from "./expand.js"

const MAX_SECRETS_FILE_BYTES = 256 * 1024

/** The parser's own message is never shown, since it quotes the file. */
function readSecrets(path: string | undefined): Record<string, string> | undefined {
  if (path === undefined) return undefined
  const invalid = (problem: string): InvalidInputError =>
    new InvalidInputError(
      "InvalidSecrets",
      `The secrets file ${quoted(path)} ${problem}.`,
      'Give a file that holds a JSON object of strings, such as {"password": "…"}.'
    )
  let secrets: unknown
  try {
    const file = statSync(path)
    const bounded = (file.isFile() || file.isFIFO()) && file.size <= MAX_SECRETS_FILE_BYTES
    secrets = bounded ? JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, "")) : undefined
  } catch (error) {
    throw invalid(error instanceof SyntaxError ? "is not JSON" : "cannot be read")
  }
  if (typeof secrets === "object" && secrets !== null && !Array.isArray(secrets))
    return secrets as Record<string, string>
  throw invalid(`is not a JSON object of up to ${MAX_SECRETS_FILE_BYTES} bytes`)
}

async function stateOf(invocation: Invocation, csi: CsiDriver, flags: ExpandFlags): Promise<CsiVolumeState> {
  if (flags.state !== undefined) return flags.state
  if (flags.volumePath !== undefined) return "node-published"
  if (flags.stagingPath !== undefined) return "staged"
  // Only under OFFLINE could this guess lead to a call that the specification forbids.
  const { driver, mode } = await invocation.call(csi.getCapabilities(), {})
  if (mode !== "OFFLINE") return "created"
  throw new InvalidInputError(
    "InvalidVolumeState",
    `Driver ${quoted(driver)} grows only detached volumes, and nothing says whether this one is.`,
    "Give --state created if it is detached, or else its state or path."
  )
}

export async function expandCsi(invocation: Invocation, id: string, flags: ExpandFlags): Promise<Outcome> {
  const { endpoint, nodeEndpoint, fs: fsType, accessMode: mode } = flags
  if (endpoint === undefined) {
    throw new InvalidInputError(
      "InvalidEndpoint",
      "A CSI volume needs its driver's socket.",
      "Give it with --endpoint."
    )
  }
  const secrets = { controllerSecrets: readSecrets(flags.secretsFile), nodeSecrets: readSecrets(flags.nodeSecretsFile) }
  const csi = invocation.use(connectCsi({ endpoint, nodeEndpoint, ...secrets, callTimeoutMs: flags.callTimeout }))
  const { journal } = await openStore(invocation)
  if (journal === undefined) {
    throw new InvalidInputError(
      "JournalNeeded",
      "What a CSI volume is still owed is kept in an embedded store, and --store names a controller.",
      "Give a directory with --store."
    )
  }
  const access = (flags.access ?? fsType ?? mode) ? { type: flags.access ?? "mount", fsType, mode } : undefined
  const state = await stateOf(invocation, csi, flags)
  const volume = { state, size: flags.currentSize, path: flags.volumePath, stagingPath: flags.stagingPath }
  return invocation.perform(expandCsiVolume({ id, size: flags.to, limit: flags.limit, access, volume }), {
    csi,
    journal
  })
}
