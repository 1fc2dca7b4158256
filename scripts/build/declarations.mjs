import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import ts from "typescript"
import { packages, publicEntries, root } from "./workspace.mjs"

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

/** The root package holds every package, so there `@volguard/…` becomes a relative path. */
const withRelativeImports = (text, path) =>
  text.replace(/(from |import\()"@?volguard\/([a-z]+)(?:\/([a-z-]+))?"/g, (_match, lead, name, entry = "index") => {
    const target = relative(dirname(path), join(root, "dist", name, `${entry}.js`))
    return `${lead}"${target.startsWith(".") ? target : `./${target}`}"`
  })

/** Compiles the type declarations once, and writes them beside the root's build and each package's own. */
export function buildDeclarations() {
  const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile)
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root)
  const internalEntries = packages
    .filter(({ entries }) => entries.includes("internal"))
    .map(({ folder }) => `${folder}/src/internal.ts`)
  const sources = [...publicEntries.map(({ source }) => source), ...internalEntries].map((path) => join(root, path))
  const program = ts.createProgram(sources, {
    ...options,
    noEmit: false,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true
  })
  const { diagnostics } = program.emit(undefined, (path, text) => {
    const [, name = "", file] = /^(?:packages\/([a-z]+)\/)?src\/(.+)$/.exec(relative(root, path))
    const inRoot = join(root, "dist", name, file)
    write(inRoot, withRelativeImports(text, inRoot))
    if (name) write(join(root, "packages", name, "dist", file), text)
  })
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)))
}
