// Whole processes of the built package, beside a Node that does nothing.
import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import process from "node:process"
import { repoRoot } from "../test/support/bundle.js"
import { alternate, elapsedMs, PLAIN_ENV, type Row } from "./measure.js"

const ROUNDS = 41

const node = (...args: string[]): unknown =>
  execFileSync(process.execPath, args, { cwd: repoRoot, stdio: "pipe", env: PLAIN_ENV })

async function besideBareNode(work: string, atMost: number, args: string[]): Promise<Row> {
  const times = await alternate(
    ROUNDS,
    () => elapsedMs(() => node(...args)),
    () => elapsedMs(() => node("-e", ""))
  )
  return { work, peer: "a bare Node start", unit: "ms", atMost, ...times }
}

export default async function measure(): Promise<Row[]> {
  node("scripts/build.mjs")
  const store = mkdtempSync(join(tmpdir(), "volguard-bench-"))
  const command = ["dist/cli/main.js", "--store", store]
  try {
    node(...command, "volume", "create", "db", "--size", "1Gi")
    node(...command, "clone", "db", "copy")
    return [
      await besideBareNode("Importing `volguard/core`", 1.5, ["--input-type=module", "-e", 'import "volguard/core"']),
      await besideBareNode("`volguard --help`", 2.5, [...command, "--help"]),
      await besideBareNode("A finished clone, repeated from the command line", 8, [...command, "clone", "db", "copy"])
    ]
  } finally {
    rmSync(store, { recursive: true })
  }
}
