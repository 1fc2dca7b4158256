import process from "node:process"
import { InvalidInputError } from "@volguard/core"
import { PortError } from "@volguard/runtime"
import { printable } from "./terminal.js"

/** Asks on the terminal, and throws unless the answer is yes. */
export async function askToConfirm(question: string, signal: AbortSignal): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new InvalidInputError("ConfirmationNeeded", `There is no terminal on which to ask: ${question}`, "Add --yes.")
  }
  const { createInterface } = await import("node:readline")
  // Not in terminal mode, so that Ctrl-C stays a signal and reaches the usual handler.
  const lines = createInterface({ input: process.stdin, terminal: false, signal })
  process.stderr.write(`${printable(question)} [y/N] `)
  const answer = await new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve("")))
  lines.close()
  signal.throwIfAborted()
  if (/^y(es)?$/i.test(answer.trim())) return
  throw new PortError({
    reason: "Refused",
    code: "NotConfirmed",
    message: "The answer was not yes, so nothing was changed.",
    remedy: "Answer y, or add --yes."
  })
}
