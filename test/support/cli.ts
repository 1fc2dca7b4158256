import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process"
import process from "node:process"
import { bundle } from "./bundle.js"

export interface CliResult {
  readonly status: number | null
  readonly signal: NodeJS.Signals | null
  readonly stdout: string
  readonly stderr: string
}

export interface CliOptions {
  readonly env?: Record<string, string>
  readonly cwd?: string
}

export const cliScript = (): string => bundle("packages/cli/src/main.ts")

/** Starts the command in a real process, for a test that signals it or reads it as it runs. */
export function startCli(
  args: readonly string[],
  options: CliOptions = {}
): { child: ChildProcessWithoutNullStreams; ended: Promise<CliResult> } {
  const child = spawn(process.execPath, [cliScript(), ...args], {
    cwd: options.cwd,
    env: { ...process.env, ...options.env }
  })
  const text = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk: string) => (text[name] += chunk))
  }
  const ended = new Promise<CliResult>((resolve, reject) => {
    child.once("error", reject).once("close", (status, signal) => resolve({ status, signal, ...text }))
  })
  return { child, ended }
}

export const cli = (args: readonly string[], options?: CliOptions): Promise<CliResult> => startCli(args, options).ended

/** Runs the command with `-o json`, and parses its stdout. */
export async function cliJson(args: readonly string[], options?: CliOptions) {
  const result = await cli([...args, "-o", "json"], options)
  try {
    return { ...result, json: JSON.parse(result.stdout) }
  } catch (cause) {
    throw new Error(`volguard ${args.join(" ")} printed no JSON:\n${result.stdout}${result.stderr}`, { cause })
  }
}
