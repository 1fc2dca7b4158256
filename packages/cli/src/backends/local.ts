import { createReadStream } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { buffer } from "node:stream/consumers"
import { blockOptionsFromEnvironment, openBlockDevices } from "@volguard/block"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"
import { openLocalStore, type LocalStore } from "@volguard/local"
import { messageOf } from "@volguard/runtime/internal"
import type { Invocation } from "../shell/invocation.js"

const MAX_KEY_BYTES = 65_536

/** Reads a key verbatim. It may come from a pipe, so its size is only known by reading. */
async function readKey(file: string): Promise<Uint8Array> {
  const invalid = (problem: string): InvalidInputError =>
    new InvalidInputError(
      "InvalidKeyFile",
      `The key file ${quoted(file)} ${problem}.`,
      `Give a file of 1 to ${MAX_KEY_BYTES} bytes.`
    )
  const key = await buffer(createReadStream(file, { end: MAX_KEY_BYTES })).catch((error: unknown) => {
    throw invalid(`cannot be read: ${messageOf(error)}`)
  })
  if (key.length === 0 || key.length > MAX_KEY_BYTES) throw invalid(key.length === 0 ? "is empty" : "is too long")
  return key
}

/** Opens the embedded store until the command ends. */
export async function openLocal(
  invocation: Invocation,
  directory: string,
  { keyFile, node }: { readonly keyFile?: string; readonly node?: string } = {}
): Promise<LocalStore> {
  const key = keyFile === undefined ? undefined : await readKey(keyFile)
  const options = { ...blockOptionsFromEnvironment(process.env), directory: join(directory, "volumes") }
  return invocation.use(openLocalStore({ directory, devices: invocation.use(openBlockDevices(options)), key, node }))
}
