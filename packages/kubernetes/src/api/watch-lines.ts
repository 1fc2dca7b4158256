import type { Kind } from "@volguard/core"
import type { PortError, WatchEvent } from "@volguard/runtime"
import { decodeObject, malformedReply, parseJson, recordOf, textOf } from "./decode.js"
import { decodeFailure, errorOf } from "./status.js"

const MAX_LINE_LENGTH = 16 * 1024 * 1024
const CHANGES = new Map<unknown, "Added" | "Modified" | "Deleted">([
  ["ADDED", "Added"],
  ["MODIFIED", "Modified"],
  ["DELETED", "Deleted"]
])

/**
 * Turns the text of a watch, cut anywhere, into events. Gives an error at the first line that is not one.
 * A last line with no end is dropped: the next watch begins before it.
 */
export function watchReader(
  kind: Kind,
  purpose: string,
  onEvent: (event: WatchEvent) => void
): (text: string) => PortError | undefined {
  let unfinished = ""

  const readLine = (line: string): PortError | undefined => {
    const { type, object: given } = recordOf(parseJson(line))
    if (type === "ERROR") return errorOf(decodeFailure(Number(recordOf(given).code) || 500, given), purpose)
    const change = CHANGES.get(type)
    const object = change && decodeObject(kind, given)
    const resourceVersion = textOf(recordOf(recordOf(given).metadata).resourceVersion)
    if (change && object) onEvent({ type: change, object })
    else if (type === "BOOKMARK" && resourceVersion) onEvent({ type: "Bookmark", resourceVersion })
    else return malformedReply(purpose, "a line of the reply is not a watch event")
    return undefined
  }

  return (text) => {
    const pieces = text.split("\n")
    for (const [index, piece] of pieces.entries()) {
      unfinished += piece
      if (unfinished.length > MAX_LINE_LENGTH) return malformedReply(purpose, "an event is larger than 16 MiB")
      if (index === pieces.length - 1) break
      const line = unfinished
      unfinished = ""
      const error = line.trim() === "" ? undefined : readLine(line)
      if (error) return error
    }
    return undefined
  }
}
