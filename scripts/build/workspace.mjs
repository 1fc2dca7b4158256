import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

export const root = join(import.meta.dirname, "../..")

const manifestIn = (folder) => JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"))

export const rootManifest = manifestIn(".")

/** Every package. An entry `NAME` is built from `src/NAME.ts`, and the main one is called `index`. */
export const packages = readdirSync(join(root, "packages")).map((name) => {
  const folder = `packages/${name}`
  const manifest = manifestIn(folder)
  const entries = Object.keys(manifest.exports ?? {}).map((path) => (path === "." ? "index" : path.slice(2)))
  return { name, folder, manifest, entries }
})

/** What users may import. The `internal` entries serve our own packages only. */
export const publicEntries = [
  { specifier: "volguard", source: "src/index.ts", output: "index" },
  ...packages.flatMap(({ name, folder, entries }) =>
    entries
      .filter((entry) => entry !== "internal")
      .map((entry) => ({
        specifier: entry === "index" ? `volguard/${name}` : `volguard/${name}/${entry}`,
        source: `${folder}/src/${entry}.ts`,
        output: `${name}/${entry}`
      }))
  )
]
