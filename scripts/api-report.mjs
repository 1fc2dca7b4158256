// Writes api/*.api.md: every public export, as the build declares it. With --check it fails on any difference,
// since whatever a release has exported must keep working.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import ts from "typescript"
import { publicEntries, root } from "./build/workspace.mjs"

const declarationsOf = ({ output }) => join(root, "dist", `${output}.d.ts`)
const program = ts.createProgram(publicEntries.map(declarationsOf), { module: ts.ModuleKind.NodeNext, types: [] })
const checker = program.getTypeChecker()
const printer = ts.createPrinter({ removeComments: true })

function print(declaration) {
  const text = printer.printNode(ts.EmitHint.Unspecified, declaration, declaration.getSourceFile())
  return ts.isVariableDeclaration(declaration) ? `const ${text};` : text.replace(/^(export )?(declare )?/, "")
}

const exportsOf = (entry) =>
  checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(declarationsOf(entry))))
    .map((symbol) => [symbol.name, symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol])
    .sort(([a], [b]) => a.localeCompare(b, "en"))

/** The first entry that offers a symbol spells it out, and later ones point there. */
const homes = new Map()
function report(entry) {
  const lines = exportsOf(entry).flatMap(([name, symbol]) => {
    if (!symbol.declarations) throw new Error(`${entry.specifier} exports ${name}, which has no declaration.`)
    if (homes.has(symbol)) return `export { ${name} } from "${homes.get(symbol)}";`
    homes.set(symbol, entry.specifier)
    return symbol.declarations.map(print)
  })
  return `# ${entry.specifier}\n\nWritten by \`npm run api\`.\n\n\`\`\`ts\n${lines.join("\n")}\n\`\`\`\n`
}

const INNERMOST_FIRST = [/^volguard\/core/, /^volguard\/runtime/, /^volguard\//, /^volguard$/]
const rank = ({ specifier }) => INNERMOST_FIRST.findIndex((pattern) => pattern.test(specifier))

mkdirSync(join(root, "api"), { recursive: true })
for (const entry of publicEntries.toSorted((a, b) => rank(a) - rank(b))) {
  const file = `api/${entry.specifier.replaceAll("/", "-")}.api.md`
  const path = join(root, file)
  const text = report(entry)
  if (!process.argv.includes("--check")) writeFileSync(path, text)
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${file} is out of date. Run \`npm run api\`, and check that the change breaks no caller.`)
    process.exitCode = 1
  }
}
