// Writes each `ts` block of the README and the docs to a file of its own, which `tsc` then checks with the sources.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { root } from "./build/workspace.mjs"

const output = join(root, "docs/extracted")
rmSync(output, { recursive: true, force: true })
mkdirSync(output)

const pages = readdirSync(join(root, "docs"), { recursive: true }).filter((file) => file.endsWith(".md"))
for (const page of ["README.md", ...pages.map((file) => `docs/${file}`)]) {
  const text = readFileSync(join(root, page), "utf8")
  for (const block of text.matchAll(/^ *```(?:ts|typescript)\n(.*?)^ *```$/gms)) {
    // Padded, so that an error's line number is the page's own.
    const line = text.slice(0, block.index).split("\n").length
    writeFileSync(join(output, `${page.replaceAll("/", "-")}-${line}.ts`), `${"\n".repeat(line)}${block[1]}export {}\n`)
  }
}
