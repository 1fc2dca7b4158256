// What a command's declaration needs. Loaded for `--help`, so it imports nothing heavy.
import { InvalidArgumentError, type Command } from "commander"
import type { Invocation } from "./invocation.js"

/** The options that every command takes, before or after its name. */
export interface GlobalOptions {
  readonly store?: string
  readonly kubeconfig?: string
  readonly context?: string
  readonly namespace?: string
  readonly output: "text" | "json"
  readonly dryRun?: boolean
  /** In milliseconds. */
  readonly timeout?: number
  readonly yes?: boolean
}

/** Carries a command out. It throws `InvalidInputError` for bad usage, and lets a `PortError` through. */
export type Handler<Args extends readonly unknown[], Flags> = (
  invocation: Invocation,
  args: Args,
  flags: Flags
) => Promise<unknown>

/** Gives a command its examples, and a handler that is loaded only when the command runs. */
export function handledBy<Args extends readonly unknown[], Flags>(
  command: Command,
  examples: readonly [string, ...string[]],
  load: () => Promise<Handler<Args, Flags>>
): Command {
  const heading = examples.length === 1 ? "Example" : "Examples"
  return command
    .addHelpText("after", `\n${heading}:\n${examples.map((line) => `  ${line}`).join("\n")}`)
    .action(async () => {
      const [{ invoke }, handler] = await Promise.all([import("./invoke.js"), load()])
      await invoke(command.optsWithGlobals<GlobalOptions>(), (invocation) =>
        handler(invocation, command.processedArgs as unknown as Args, command.opts() as Flags)
      )
    })
}

/** Parses a flag that may be given several times. */
export const repeated = (value: string, earlier: readonly string[] = []): readonly string[] => [...earlier, value]

/** Parses a flag that takes a whole number. */
export function wholeNumber(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError("Give a whole number, such as 2.")
  return Number(value)
}

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }
/** Node's timers overflow a little after 596 hours. */
const MAX_DURATION_MS = 500 * 3_600_000

/** Parses a flag that takes a duration, such as `90s` or `1h30m`, into milliseconds. */
export function duration(value: string): number {
  if (value.length > 64 || !/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(value)) {
    throw new InvalidArgumentError("Give a duration with its unit, such as 90s, 5m or 1h30m.")
  }
  const parts = [...value.matchAll(/([\d.]+)(ms|s|m|h)/g)]
  const ms = Math.ceil(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0))
  if (ms === 0 || ms > MAX_DURATION_MS) throw new InvalidArgumentError("Give a duration above zero and up to 500h.")
  return ms
}
