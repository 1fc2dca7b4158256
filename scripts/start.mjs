// `npm start` runs the demonstration, and `npm start -- ARGS` the command line. Both install and build first if need be.
import "./ensure-installed.mjs"
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"

const root = join(import.meta.dirname, "..")
const command = join(root, "dist/cli/main.js")

function isBuilt() {
  if (!existsSync(command)) return false
  const builtAt = statSync(command).mtimeMs
  const sources = readdirSync(join(root, "packages")).flatMap((name) => {
    const folder = join(root, "packages", name, "src")
    return readdirSync(folder, { recursive: true }).map((file) => join(folder, file))
  })
  return [...sources, join(root, "package-lock.json")].every((file) => statSync(file).mtimeMs <= builtAt)
}

if (!isBuilt())
  execFileSync(process.execPath, [join(root, "scripts/build.mjs"), "command"], { stdio: ["ignore", 2, 2] })

// npm runs scripts from the package's folder, but the paths in ARGS mean the folder that the user is in.
process.chdir(process.env.INIT_CWD ?? ".")
await import(process.argv.length > 2 ? "../dist/cli/main.js" : "./demo.mjs")
