// npm run bench [AREA...]: runs bench/AREA.bench.ts, or all of them, and prints one table.
import { readdirSync } from "node:fs"
import { availableParallelism, cpus } from "node:os"
import process from "node:process"
import type { Row } from "./measure.js"

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? [])
const areas = process.argv.length > 2 ? process.argv.slice(2) : all
const unknown = areas.filter((area) => !all.includes(area))
if (unknown.length > 0) {
  console.error(`No benchmark is called ${unknown.join(" or ")}. Choose from: ${all.join(", ")}.`)
  process.exit(2)
}

const rows: Row[] = []
for (const area of areas) {
  console.error(`bench: ${area}`)
  try {
    const { default: measure } = (await import(`./${area}.bench.js`)) as { default: () => Promise<Row[]> }
    rows.push(...(await measure()))
  } catch (error) {
    console.error(error)
    process.exitCode = 1
  }
}

const figure = (value: number): string => (value >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3))))

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model ?? "an unknown CPU"}\n`)
console.log("| Work | volguard | Peer | Peer's figure | Ratio | Goal |\n|---|---|---|---|---|---|")
for (const { work, peer, unit, productValue, peerValue, atMost } of rows) {
  const ratio = productValue / peerValue
  const goal = atMost === undefined ? "" : `at most ${atMost}: ${ratio <= atMost ? "met" : "**missed**"}`
  const cells = [work, `${figure(productValue)} ${unit}`, peer, `${figure(peerValue)} ${unit}`, figure(ratio), goal]
  console.log(`| ${cells.join(" | ")} |`)
}
