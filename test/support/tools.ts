import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

/** Where `scripts/install-test-tools` puts what it installs. */
export const toolsDir = process.env.VOLGUARD_TEST_TOOLS ?? join(homedir(), ".cache/volguard-test-tools")

/** The path of an installed test tool. A missing one fails the test: it is never a skip. */
export function tool(relativePath: string): string {
  const path = join(toolsDir, relativePath)
  if (!existsSync(path)) throw new Error(`${path} is missing. Run scripts/install-test-tools.`)
  return path
}
