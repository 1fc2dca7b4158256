import { once } from "node:events"
import { createReadStream } from "node:fs"
import { text } from "node:stream/consumers"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { serveLinstor, type LinstorServerTls } from "@volguard/linstor/server"
import { messageOf } from "@volguard/runtime/internal"
import { openLocal } from "../backends/local.js"
import { isControllerUrl, storeLocation } from "../backends/store.js"
import type { Handler } from "../shell/declare.js"

interface ServeFlags {
  readonly listen: string
  readonly node?: string
  readonly keyFile?: string
  readonly tokenFile?: string
  readonly tlsCert?: string
  readonly tlsKey?: string
  readonly tlsClientCa?: string
  readonly allowHost?: readonly string[]
  readonly drainTimeout?: number
}

const MAX_FILE_BYTES = 1024 * 1024

async function readSmallFile(file: string): Promise<string> {
  const invalid = (problem: string): InvalidInputError =>
    new InvalidInputError(
      "InvalidServerFile",
      `The file ${quoted(file)} ${problem}.`,
      "Give a text file of up to 1 MiB."
    )
  const content = await text(createReadStream(file, { end: MAX_FILE_BYTES })).catch((error: unknown) => {
    throw invalid(`cannot be read: ${messageOf(error)}`)
  })
  if (Buffer.byteLength(content) > MAX_FILE_BYTES) throw invalid("is too long")
  return content
}

async function readTls({ tlsCert, tlsKey, tlsClientCa }: ServeFlags): Promise<LinstorServerTls | undefined> {
  if ((tlsCert ?? tlsKey ?? tlsClientCa) === undefined) return undefined
  if (tlsCert === undefined || tlsKey === undefined) {
    throw new InvalidInputError(
      "InvalidServerTls",
      "TLS needs a certificate and its key.",
      "Give --tls-cert and --tls-key."
    )
  }
  const clientCa = tlsClientCa === undefined ? undefined : await readSmallFile(tlsClientCa)
  return { cert: await readSmallFile(tlsCert), key: await readSmallFile(tlsKey), clientCa }
}

export const serveCommand: Handler<[], ServeFlags> = async (invocation, _args, flags) => {
  const directory = storeLocation(invocation)
  if (isControllerUrl(directory)) {
    throw new InvalidInputError("FlagNotApplicable", "Only the embedded store can be served.", "Give --store DIR.")
  }
  if (invocation.globals.dryRun) {
    throw new InvalidInputError("FlagNotApplicable", "A server has no plan to print.", "Leave --dry-run out.")
  }
  const token = flags.tokenFile === undefined ? undefined : (await readSmallFile(flags.tokenFile)).trim()
  const tls = await readTls(flags)
  const store = await openLocal(invocation, directory, flags)
  // A catalog that is damaged or too new is refused now, and not at every request.
  await invocation.call(store.listGroups({ limit: 1 }), {})
  const { url } = invocation.use(
    await serveLinstor({
      store,
      storeAdmin: store.admin,
      listen: flags.listen,
      token,
      tls,
      allowedHosts: flags.allowHost,
      drainMs: flags.drainTimeout,
      log: (line) => invocation.note(line)
    })
  )
  invocation.show({ url }, [[url]])
  if (!invocation.signal.aborted) await once(invocation.signal, "abort")
}
