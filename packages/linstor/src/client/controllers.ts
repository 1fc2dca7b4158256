import { InvalidInputError } from "@volguard/core"
import { quoted } from "@volguard/core/internal"

/** Where one controller listens. `prefix` is the path that a proxy in front of it adds, or empty. */
export interface Controller {
  readonly origin: string
  readonly prefix: string
}

const MAX_CONTROLLERS = 32
const MAX_URL_LENGTH = 2048
const URL_PARTS = /^(?:([a-z+]+):\/\/)?(\[[0-9a-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?((?:\/[\w.~-]+)*)\/?$/i

const invalid = (message: string): InvalidInputError =>
  new InvalidInputError(
    "InvalidController",
    message,
    "Write it as http://HOST:3370 or https://HOST:3371, with commas between several."
  )

function parseController(text: string, prefersTls: boolean): Controller {
  if (text.length > MAX_URL_LENGTH) throw invalid(`A controller's URL is longer than ${MAX_URL_LENGTH} characters.`)
  const [, scheme = "linstor", host, port, path = ""] = URL_PARTS.exec(text) ?? []
  const isSecure = new Map([
    ["http", false],
    ["https", true],
    ["linstor", prefersTls],
    ["linstor+ssl", true]
  ]).get(scheme.toLowerCase())
  const url = `${isSecure ? "https" : "http"}://${host}:${port ?? (isSecure ? 3371 : 3370)}${path}`
  if (host === undefined || isSecure === undefined || Number(port) === 0 || !URL.canParse(url)) {
    throw invalid(`${quoted(text)} is not the address of a controller.`)
  }
  const { origin, pathname } = new URL(url)
  // People paste the API's root as well as the controller's.
  return { origin, prefix: pathname.replace(/(\/v1)?\/?$/, "") }
}

/** Reads controllers' addresses as golinstor does: with no scheme, or `linstor://`, TLS is used if it is set up. */
export function parseControllers(given: string | readonly string[], prefersTls: boolean): readonly Controller[] {
  const joined = typeof given === "string" ? given : given.join(",")
  if (/[@?]/.test(joined)) {
    throw new InvalidInputError(
      "InvalidController",
      "A controller's URL holds credentials or a query, which would show in logs.",
      "Take them out, and set LS_USERNAME and LS_PASSWORD, or LS_BEARER_TOKEN_FILE."
    )
  }
  const texts = joined.split(",").flatMap((text) => text.trim() || [])
  if (texts.length === 0) {
    throw new InvalidInputError("NoController", "No controller is named.", "Name one, or set LS_CONTROLLERS.")
  }
  if (texts.length > MAX_CONTROLLERS) throw invalid(`More than ${MAX_CONTROLLERS} controllers are named.`)
  return texts.map((text) => parseController(text, prefersTls))
}
