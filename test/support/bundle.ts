import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { basename, join } from "node:path"
import process from "node:process"
import { fileURLToPath } from "node:url"
import { buildSync } from "esbuild"

export const repoRoot = fileURLToPath(new URL("../..", import.meta.url))

const bundles = new Map<string, string>()

/** Bundles a source file into a script that a plain `node` starts quickly, for tests that need a real process. */
export function bundle(entry: string): string {
  const known = bundles.get(entry)
  if (known) return known
  // Under node_modules, so that the packages left out of the bundle still resolve.
  const cache = join(repoRoot, "node_modules/.cache/volguard")
  mkdirSync(cache, { recursive: true })
  const outdir = mkdtempSync(join(cache, "bundle-"))
  process.once("exit", () => rmSync(outdir, { recursive: true, force: true }))
  buildSync({
    absWorkingDir: repoRoot,
    entryPoints: [entry],
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    external: ["libsql", "koffi", "undici", "@grpc/*", "@kubernetes/*", "commander", "yaml"],
    logLevel: "error"
  })
  const script = join(outdir, basename(entry).replace(/\.ts$/, ".mjs"))
  bundles.set(entry, script)
  return script
}
