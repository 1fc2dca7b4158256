// Builds the root package and each @volguard package, or with `command` only the command line.
import { copyFileSync, cpSync, rmSync } from "node:fs"
import process from "node:process"
import { build } from "tsup"
import { packages, publicEntries, root, rootManifest } from "./build/workspace.mjs"

process.chdir(root)

const ours = /^@volguard\//
const dependencies = Object.keys({ ...rootManifest.dependencies, ...rootManifest.peerDependencies })

const bundle = (options) =>
  build({
    config: false,
    format: "esm",
    target: "node20",
    splitting: true,
    silent: true,
    removeNodeProtocol: false,
    external: dependencies,
    ...options
  })

/** The command holds its own copy of Effect: loading Effect's many files would take most of its start-up. */
async function buildCommand() {
  for (const folder of ["dist/cli", "packages/cli/dist"]) rmSync(folder, { recursive: true, force: true })
  await bundle({
    entry: ["packages/cli/src/main.ts"],
    outDir: "dist/cli",
    noExternal: [ours, /^effect\//],
    minifyWhitespace: true
  })
  cpSync("dist/cli", "packages/cli/dist", { recursive: true })
}

/** One split build, so that the entries share one core and one runtime. */
const buildRootLibrary = () =>
  bundle({
    entry: Object.fromEntries(publicEntries.map(({ output, source }) => [output, source])),
    outDir: "dist",
    noExternal: [ours],
    esbuildOptions: (options) => void (options.chunkNames = "chunks/[name]-[hash]")
  })

const buildPackage = ({ folder, entries }) =>
  bundle({
    entry: Object.fromEntries(entries.map((entry) => [entry, `${folder}/src/${entry}.ts`])),
    outDir: `${folder}/dist`,
    external: [...dependencies, ours]
  })

if (process.argv[2] !== "command") {
  for (const folder of [".", ...packages.map(({ folder }) => folder)]) {
    rmSync(`${folder}/dist`, { recursive: true, force: true })
  }
  for (const { folder } of packages) copyFileSync("LICENSE", `${folder}/LICENSE`)
  await Promise.all([buildRootLibrary(), ...packages.filter(({ entries }) => entries.length > 0).map(buildPackage)])
  const { buildDeclarations } = await import("./build/declarations.mjs")
  buildDeclarations()
}
await buildCommand()
