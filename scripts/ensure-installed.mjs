// Installs the dependencies unless they already match the lock file.
import { spawnSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import process from "node:process"

const root = new URL("..", import.meta.url)
const packagesIn = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8")).packages

function isInstalled() {
  const receipt = "node_modules/.package-lock.json"
  if (!existsSync(new URL(receipt, root))) return false
  const installed = packagesIn(receipt)
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, wanted]) => path === "" || wanted.optional || installed[path]?.version === wanted.version
  )
}

if (!isInstalled()) {
  console.error("Installing the dependencies, which happens once…")
  // Every native part ships prebuilt, so no install script is needed. Stdout is kept for the caller's own output.
  const { status } = spawnSync("npm", ["ci", "--ignore-scripts", "--include=dev"], {
    cwd: root,
    stdio: ["ignore", 2, 2]
  })
  if (status !== 0) process.exit(status ?? 1)
}
