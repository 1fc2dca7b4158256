import { createReadStream } from "node:fs"
import { buffer } from "node:stream/consumers"
import { InvalidInputError, type Manifest } from "@volguard/core"
import { InvalidRestorePodError, parseRestorePod, quoted } from "@volguard/core/internal"
import { messageOf } from "@volguard/runtime/internal"
import { isNode, LineCounter, parseAllDocuments, type Document } from "yaml"

const MAX_BYTES = 1 << 20

const broken = (place: string, problem: string, remedy: string): InvalidInputError =>
  new InvalidInputError("InvalidRestorePod", `${place}: ${problem}`, remedy)

/** Where the field starts or, if it is missing, the nearest one above it. */
function offsetOf(document: Document.Parsed, path: readonly (string | number)[]): number {
  const node = document.getIn(path, true)
  if (isNode(node) && node.range) return node.range[0]
  return path.length === 0 ? document.range[0] : offsetOf(document, path.slice(0, -1))
}

/** Reads one Pod from YAML or JSON. A fault is reported with `file` and its line. */
export function parsePodFile(text: string, file: string, namespace: string): Manifest {
  const lineCounter = new LineCounter()
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`
  // Kubernetes reads merge keys. Pretty errors would quote the file, which may hold secrets.
  const all = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "silent" })
  const [error] = all.flatMap(({ errors }) => errors)
  if (error) throw broken(at(error.pos[0]), `${error.message}.`, "Correct the YAML or JSON there.")
  const [document, extra] = all.filter(({ contents }) => contents?.range && contents.range[1] > contents.range[0])
  if (!document) throw broken(file, "The file is empty.", "Put one Pod in it.")
  if (extra) throw broken(at(extra.range[0]), "A second document starts here.", "Keep only the Pod in this file.")
  try {
    const manifest = document.toJS() as Manifest
    parseRestorePod(manifest, namespace)
    return manifest
  } catch (cause) {
    if (cause instanceof InvalidRestorePodError)
      throw broken(at(offsetOf(document, cause.path)), cause.message, cause.remedy)
    throw broken(file, `${messageOf(cause)}.`, "Correct its anchors and aliases.")
  }
}

export async function readPodFile(file: string, namespace: string): Promise<Manifest> {
  // One byte past the limit, so that a pipe or a device cannot be read for ever.
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES })).catch((cause: unknown) => {
    throw broken(quoted(file), `The file cannot be read (${messageOf(cause)}).`, "Check the path of --restore-pod.")
  })
  if (bytes.length > MAX_BYTES) throw broken(file, "The file is larger than 1 MiB.", "Keep only the Pod in it.")
  return parsePodFile(decode(bytes, file), file, namespace)
}

function decode(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes)
  } catch {
    throw broken(file, "The file is not UTF-8 text.", "Save it as UTF-8.")
  }
}
