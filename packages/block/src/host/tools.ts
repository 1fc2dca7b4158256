import { spawn } from "node:child_process"
import { accessSync, closeSync, constants, fstatSync, readSync } from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"
import process from "node:process"
import { quoted } from "@volguard/core/internal"
import type { PortError } from "@volguard/runtime"
import { failure, noSpace, refusal } from "./errors.js"
import { libc } from "./libc.js"

/** How one command is run. */
export interface CommandOptions {
  /** Goes to stdin. This is the only way that a key reaches a tool. */
  readonly input?: string | Uint8Array
  /** The exit statuses that are not failures. Only 0 by default. */
  readonly accept?: readonly number[] | "any"
  /** After this long the tool is killed. Five minutes by default. */
  readonly timeoutMs?: number
}

/** How a command ended. */
export interface CommandResult {
  readonly status: number
  readonly stdout: string
  readonly stderr: string
}

/** Runs a program with no shell. It rejects if the program is missing, times out or fails. */
export type RunCommand = (program: string, args: readonly string[], options?: CommandOptions) => Promise<CommandResult>

/** What the commands of one call share. */
export interface CommandContext {
  readonly searchPath: string
  /** The device's lock. Tools inherit it, so one that outlives us keeps the next runner waiting until it has ended. */
  readonly lockFd?: number
  readonly signal: AbortSignal
}

const DEFAULT_TIMEOUT_MS = 300_000
const MAX_OUTPUT_BYTES = 1024 * 1024

const PACKAGES: readonly (readonly [RegExp, string])[] = [
  [/^cryptsetup$/, "cryptsetup"],
  [/^drbd/, "drbd-utils"],
  [/^lvm$/, "lvm2"],
  [/xfs/, "xfsprogs"],
  [/btrfs/, "btrfs-progs"],
  [/ext4|2fs/, "e2fsprogs"],
  [/^modprobe$/, "kmod"],
  [/^(losetup|u?mount)$/, "mount (util-linux)"],
  [/^(wipefs|fsfreeze|unshare)$/, "util-linux"]
]

/** The sbin folders are not on an ordinary user's PATH, though most of their tools work on that user's files. */
export const defaultSearchPath = (): string =>
  [process.env.PATH ?? "/usr/bin:/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"].join(delimiter)

export function findProgram(program: string, searchPath: string): string {
  for (const folder of searchPath.split(delimiter).filter(isAbsolute)) {
    try {
      accessSync(join(folder, program), constants.X_OK)
      return join(folder, program)
    } catch {
      continue
    }
  }
  const name = PACKAGES.find(([pattern]) => pattern.test(program))?.[1]
  throw refusal({
    code: "ToolMissing",
    message: `The program ${program} is not installed.`,
    remedy: `Install ${name === undefined ? program : `the package ${name}`}.`
  })
}

export const toolEnvironment = (searchPath: string): NodeJS.ProcessEnv => ({
  ...process.env,
  PATH: searchPath,
  LC_ALL: "C",
  LVM_SUPPRESS_FD_WARNINGS: "1"
})

function readBack(fd: number): string {
  const { size } = fstatSync(fd)
  const tail = Buffer.alloc(Math.min(size, MAX_OUTPUT_BYTES))
  return tail.toString("utf8", 0, readSync(fd, tail, 0, tail.length, size - tail.length))
}

export function toolFailed(program: string, { status, stdout, stderr }: CommandResult): PortError {
  const said = quoted((stderr.trim() || stdout.trim()).slice(-280))
  if (/No space left on device/.test(stderr)) return noSpace(`${program} said ${said}`)
  return failure({ code: "ToolFailed", message: `${program} exited with status ${status}: ${said}.`, status })
}

export const commandRunner =
  ({ searchPath, lockFd, signal }: CommandContext): RunCommand =>
  async (program, args, { input, accept = [0], timeoutMs = DEFAULT_TIMEOUT_MS } = {}) => {
    const path = findProgram(program, searchPath)
    const system = await libc()
    signal.throwIfAborted()
    // A tool cut off halfway can ruin a filesystem. So it writes to files, not to pipes that break when we die, and
    // has a session of its own, which Ctrl-C does not reach. LVM closes stray descriptors, but not its stdin.
    const [out, err] = [system.memoryFile(), system.memoryFile()]
    const lock = lockFd ?? "ignore"
    const cleanups: (() => void)[] = [() => closeSync(out), () => closeSync(err)]
    try {
      const child = spawn(path, args, {
        env: toolEnvironment(searchPath),
        detached: true,
        stdio: [input === undefined ? lock : "pipe", out, err, lock]
      })
      // A tool that exits without reading its input is judged by its status.
      child.stdin?.on("error", () => undefined).end(input)
      const status = await new Promise<number>((resolve, reject) => {
        const timer = setTimeout(() => {
          child.kill("SIGKILL")
          child.unref()
          reject(failure({ code: "ToolTimedOut", message: `${program} did not end within ${timeoutMs} ms.` }))
        }, timeoutMs)
        const letGo = (): void => {
          child.unref()
          reject(signal.reason as Error)
        }
        signal.addEventListener("abort", letGo)
        cleanups.push(
          () => clearTimeout(timer),
          () => signal.removeEventListener("abort", letGo)
        )
        child.once("error", reject).once("exit", (code, killedBy) => {
          if (code !== null) resolve(code)
          else reject(failure({ code: "ToolFailed", message: `${program} was ended by ${killedBy}.` }))
        })
      })
      const result = { status, stdout: readBack(out), stderr: readBack(err) }
      if (accept !== "any" && !accept.includes(status)) throw toolFailed(program, result)
      return result
    } finally {
      for (const cleanup of cleanups) cleanup()
    }
  }
