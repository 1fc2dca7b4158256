import { execFile } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import process from "node:process"
import { promisify } from "node:util"
import { afterAll } from "vitest"
import { repoRoot } from "../support/bundle.js"

/** Without what `npm run` adds, so that nothing of the checkout is found by accident. */
const strangersEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$|VITEST)/.test(name))),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":")
}

export async function exec(cwd, program, ...args) {
  try {
    return (await promisify(execFile)(program, args, { cwd, env: strangersEnv, maxBuffer: 1 << 26 })).stdout
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error })
  }
}

/** A project with nothing in it, outside the checkout. */
export function emptyProject() {
  const folder = mkdtempSync(join(tmpdir(), "volguard-project-"))
  afterAll(() => rmSync(folder, { recursive: true, force: true }))
  const write = (name, text) => writeFileSync(join(folder, name), text)
  write("package.json", JSON.stringify({ name: "stranger", private: true, type: "module" }))
  return {
    folder,
    write,
    exec: (program, ...args) => exec(folder, program, ...args),
    install: (...specs) => exec(folder, "npm", "install", "--prefer-offline", ...specs),
    /** Packs the build as it stands into this project, and gives the tarballs' paths. */
    async pack(...args) {
      const names = await exec(repoRoot, "npm", "pack", "--ignore-scripts", "--pack-destination", folder, ...args)
      return names
        .trim()
        .split("\n")
        .map((name) => join(folder, name))
    }
  }
}

export const devTool = (name) => join(repoRoot, "node_modules/.bin", name)
