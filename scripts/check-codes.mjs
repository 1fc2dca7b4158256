// Fails unless the tables in docs/codes list exactly the refusal, wait, failure and input codes that the source gives.
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import process from "node:process"
import { packages, root } from "./build/workspace.mjs"

const textsIn = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((file) => file.endsWith(ending))
    .map((file) => readFileSync(join(root, folder, file), "utf8"))

const matchesIn = (texts, pattern) => texts.flatMap((text) => [...text.matchAll(pattern)])

const sourcesOf = (some) => some.flatMap(({ folder }) => textsIn(`${folder}/src`, ".ts"))
// The test kit's simulators also give codes that no real backend does.
const sources = sourcesOf(packages.filter(({ name }) => name !== "testkit"))
const given = new Set(
  matchesIn(sources, /(?:\b(?:refuse|wait|InvalidInputError)\(\s*|\bcode: )"([A-Z][a-z]\w*)"/g).map(([, code]) => code)
)
given.delete("Planned")
const mentioned = new Set(matchesIn(sourcesOf(packages), /"([A-Z]\w*)"/g).map(([, word]) => word))

const rows = matchesIn(textsIn("docs/codes", ".md"), /^\| `(\w+)` +\|(.*)\|$/gm)
const documented = new Set(rows.map(([, code]) => code))

const problems = [
  ...[...given].filter((code) => !documented.has(code)).map((code) => `${code} is in the source but not in docs/codes`),
  ...[...documented]
    .filter((code) => !mentioned.has(code))
    .map((code) => `${code} is in docs/codes but not in the source`),
  ...rows.filter(([, , cells]) => !cells.split("|")[2]?.trim()).map(([, code]) => `${code} has no remedy in docs/codes`)
]
for (const problem of problems) console.error(problem)
if (problems.length > 0) process.exit(1)
console.log(`docs/codes lists all ${documented.size} codes.`)
