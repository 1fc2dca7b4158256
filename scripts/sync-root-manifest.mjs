// Derives the root package's version, exports and dependencies from the packages that it bundles.
// With --check it writes nothing, and fails if package.json is out of step.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { isDeepStrictEqual } from "node:util"
import { packages, publicEntries, root, rootManifest } from "./build/workspace.mjs"

const merged = (field) =>
  Object.fromEntries(
    packages
      .flatMap(({ manifest }) => Object.entries(manifest[field] ?? {}))
      .filter(([name]) => !name.startsWith("@volguard/"))
      .sort(([a], [b]) => a.localeCompare(b, "en"))
  )

const wanted = {
  ...rootManifest,
  version: packages.find(({ name }) => name === "core").manifest.version,
  exports: Object.fromEntries(
    publicEntries.map(({ specifier, output }) => [
      specifier.replace("volguard", "."),
      { types: `./dist/${output}.d.ts`, default: `./dist/${output}.js` }
    ])
  ),
  dependencies: merged("dependencies"),
  peerDependencies: merged("peerDependencies"),
  peerDependenciesMeta: merged("peerDependenciesMeta")
}

if (!process.argv.includes("--check")) {
  writeFileSync(join(root, "package.json"), `${JSON.stringify(wanted, null, 2)}\n`)
} else if (!isDeepStrictEqual(wanted, rootManifest)) {
  console.error("package.json is out of step with the packages. Run: node scripts/sync-root-manifest.mjs")
  process.exit(1)
}
