import { readFileSync } from "node:fs"
import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"

export function readCredentialFile(path: string): string {
  try {
    return readFileSync(path, "utf8")
  } catch (error) {
    throw new InvalidInputError(
      "UnreadableCredentials",
      `Cannot read ${quoted(path)}: ${(error as NodeJS.ErrnoException).code}.`,
      "Correct the path in the kubeconfig, or the file's permissions."
    )
  }
}

/** A kubeconfig gives each certificate or key either in place, in base64, or as a file. */
export function pemOf(field: string, data?: string | null, file?: string | null): string | undefined {
  const pem = data ? Buffer.from(data, "base64").toString() : file ? readCredentialFile(file) : undefined
  if (pem === undefined || pem.includes("-----BEGIN ")) return pem
  throw new InvalidInputError(
    "UnreadableCredentials",
    data ? `The kubeconfig's ${field}-data is not base64 of PEM.` : `The ${field} ${quoted(file ?? "")} is not PEM.`,
    "Get the kubeconfig afresh from the cluster's administrator."
  )
}
