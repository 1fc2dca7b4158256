import type { ProgressEvent } from "@volguard/runtime"
import { isInteractive, paint, printable } from "./terminal.js"

const BAR_WIDTH = 30
const REDRAW_MS = 100
const CLEAR_LINE = "\r\u001b[K"

const mebibytes = (bytes: bigint): string => String(bytes >> 20n)

function bar(doneBytes: bigint, totalBytes: bigint): string {
  const percent = totalBytes > doneBytes ? Number((doneBytes * 100n) / totalBytes) : 100
  const filled = "#".repeat(Math.floor((percent * BAR_WIDTH) / 100))
  return `  [${filled.padEnd(BAR_WIDTH, "-")}] ${percent}%  ${mebibytes(doneBytes)} of ${mebibytes(totalBytes)} MiB`
}

export interface ProgressPrinter {
  readonly print: (event: ProgressEvent) => void
  /** Wipes the bar, so that the next line starts clean. */
  readonly clear: () => void
}

/** A line per step and, on a terminal, a bar for bytes. */
export function progressPrinter(stream: NodeJS.WriteStream): ProgressPrinter {
  let drawnAt: number | undefined
  const clear = (): void => {
    if (drawnAt !== undefined) stream.write(CLEAR_LINE)
    drawnAt = undefined
  }
  const print = (event: ProgressEvent): void => {
    if (event.type === "Bytes") {
      if (!isInteractive(stream) || performance.now() - (drawnAt ?? -Infinity) < REDRAW_MS) return
      drawnAt = performance.now()
      stream.write(CLEAR_LINE + bar(event.doneBytes, event.totalBytes).slice(0, (stream.columns || 80) - 1))
      return
    }
    clear()
    if (event.type === "StepStarted")
      stream.write(`${paint(stream, "dim", "-")} ${printable(event.step.description)}\n`)
    if (event.type === "Waiting" || event.type === "Retrying") {
      stream.write(`${paint(stream, "yellow", `${event.type}:`)} ${printable(event.message)}\n`)
    }
  }
  return { print, clear }
}
