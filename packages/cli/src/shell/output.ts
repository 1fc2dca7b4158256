import process from "node:process"
import type { Outcome } from "@volguard/core"
import { EXIT_STATUS } from "./exit-status.js"
import { paint, printable, type Colour } from "./terminal.js"

const HEADINGS: Readonly<Record<Outcome["outcome"], readonly [string, Colour]>> = {
  done: ["Done", "green"],
  planned: ["Plan", "bold"],
  refused: ["Refused", "red"],
  waiting: ["Still waiting", "yellow"],
  failed: ["Failed", "red"]
}

export const writeLines = (stream: NodeJS.WriteStream, lines: readonly string[]): void =>
  void stream.write(lines.map((line) => `${line}\n`).join(""))

export const writeJson = (value: unknown): void =>
  writeLines(process.stdout, [
    JSON.stringify(value, (_key, field: unknown) => (typeof field === "bigint" ? String(field) : field), 2)
  ])

const exitStatusOf = (outcome: Outcome): number =>
  outcome.outcome === "refused" && outcome.malformed ? EXIT_STATUS.malformed : EXIT_STATUS[outcome.outcome]

function adviceOn(outcome: Outcome): string[] {
  if ("remedy" in outcome && outcome.remedy) return [`Remedy: ${printable(outcome.remedy)}`]
  return outcome.outcome === "waiting" || outcome.outcome === "failed" ? ["Repeat the same command to resume."] : []
}

/** Prints the command's answer and sets its exit status. */
export function writeOutcome(outcome: Outcome, format: "text" | "json"): void {
  const status = exitStatusOf(outcome)
  process.exitCode = status
  if (format === "json") return writeJson(outcome)
  const stream = status === 0 ? process.stdout : process.stderr
  const [word, colour] = HEADINGS[outcome.outcome]
  const heading = status === 0 ? word : `${status === EXIT_STATUS.malformed ? "Bad input" : word} (${outcome.code})`
  const planned = outcome.outcome === "planned" ? outcome.steps : []
  writeLines(stream, [
    `${paint(stream, colour, `${heading}:`)} ${printable(outcome.message)}`,
    ...planned.map(({ description }, index) => `  ${index + 1}. ${printable(description)}`),
    ...adviceOn(outcome)
  ])
}
