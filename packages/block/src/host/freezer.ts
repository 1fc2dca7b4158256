import { spawn } from "node:child_process"
import { once } from "node:events"
import process from "node:process"
import { quoted } from "@volguard/core/internal"
import { failure } from "./errors.js"
import { findProgram, toolEnvironment, type CommandContext } from "./tools.js"

/**
 * Freezes, then thaws when its stdin closes, as it does when the parent dies. It exits 0 only if that thaw found the
 * filesystem still frozen. A signal or the time limit thaws early, and exits 3.
 */
const KEEPER = `
const { spawnSync } = require("node:child_process")
const { writeSync } = require("node:fs")
const [fsfreeze, mountPoint, limitMs] = process.argv.slice(1)
const call = (flag) => spawnSync(fsfreeze, [flag, mountPoint], { encoding: "utf8" })
const say = (text) => { try { writeSync(1, text) } catch {} }
const end = (status) => process.exit(call("--unfreeze").status === 0 ? status : 2)
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => end(3))
const frozen = call("--freeze")
if (frozen.status !== 0) { say(frozen.stderr || "fsfreeze did not run"); process.exit(1) }
say("frozen")
setTimeout(() => end(3), Number(limitMs))
process.stdin.on("close", () => end(0)).on("error", () => {}).resume()
`

/** A filesystem that a child process holds frozen. */
export interface Freeze {
  /** Thaws. `lasted`: it was frozen throughout. `lost`: it was thawed early. `orphaned`: it may be frozen still. */
  end(): Promise<"lasted" | "lost" | "orphaned">
}

export async function startFreeze(context: CommandContext, mountPoint: string, limitMs: number): Promise<Freeze> {
  const fsfreeze = findProgram("fsfreeze", context.searchPath)
  // Its own session spares it a kill of our whole process group. It holds the device's lock until it has thawed.
  const keeper = spawn(process.execPath, ["--eval", KEEPER, "--", fsfreeze, mountPoint, String(limitMs)], {
    env: { ...toolEnvironment(context.searchPath), NODE_OPTIONS: "" },
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "ignore", context.lockFd ?? "ignore"]
  })
  keeper.stdin?.on("error", () => undefined)
  const ended = once(keeper, "close").then(([status]: unknown[]) => status)
  const spoke = new Promise<string>((resolve) => keeper.stdout?.setEncoding("utf8").on("data", resolve))
  const said = await Promise.race([spoke, ended.then(() => "its process ended")])
  if (said !== "frozen") {
    await ended
    throw failure({
      code: "FreezeFailed",
      message: `Could not freeze ${quoted(mountPoint)}: ${quoted(said.trim())}.`,
      remedy: "If something else has it frozen, repeat the request once that has thawed it."
    })
  }
  return {
    async end() {
      keeper.stdin?.end()
      const status = await ended
      return status === 0 ? "lasted" : status === null ? "orphaned" : "lost"
    }
  }
}
