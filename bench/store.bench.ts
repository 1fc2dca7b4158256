import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { closeSync, fsyncSync, ftruncateSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import process from "node:process"
import { openBlockDevices } from "@volguard/block"
import { openLocalStore } from "@volguard/local"
import {
  cloneVolume,
  createSnapshot,
  createVolume,
  deleteVolume,
  restoreVolume,
  type Operation,
  type Store
} from "@volguard/runtime"
import { promised, run } from "@volguard/runtime/promise"
import { bundle } from "../test/support/bundle.js"
import { cliScript } from "../test/support/cli.js"
import { alternate, elapsedMs, type Row } from "./measure.js"

const MIB = 1024 * 1024
const ROUNDS = 5

function openStore(directory: string) {
  const devices = openBlockDevices({ directory: join(directory, "volumes") })
  const store = openLocalStore({ directory, devices })
  async function finish(operation: Operation<Store>): Promise<void> {
    const { outcome, message } = await run(operation, { store })
    if (outcome !== "done") throw new Error(message)
  }
  return {
    reads: promised<Store>(store),
    finish,
    /** Times an operation that makes `copy`, and then deletes that. */
    async timeCopy(operation: Operation<Store>): Promise<number> {
      const ms = await elapsedMs(() => finish(operation))
      await finish(deleteVolume({ name: "copy" }))
      return ms
    },
    close: () => store.close().then(() => devices.close())
  }
}

/** Spreads `dataMiB` of random data evenly over the file, a mebibyte at a time. */
function writeData(file: string, sizeMiB: number, dataMiB: number): void {
  const descriptor = openSync(file, "r+")
  ftruncateSync(descriptor, sizeMiB * MIB)
  const data = randomBytes(MIB)
  for (let at = 0; at < sizeMiB; at += sizeMiB / dataMiB) writeSync(descriptor, data, 0, MIB, at * MIB)
  fsyncSync(descriptor)
  closeSync(descriptor)
}

function peakMiB(directory: string, source: string): number {
  const args = [
    "--import",
    bundle("bench/report-peak.ts"),
    cliScript(),
    "--store",
    directory,
    "clone",
    source,
    `${source}-copy`
  ]
  const lines = execFileSync(process.execPath, args, { encoding: "utf8", stdio: "pipe" }).trim().split("\n")
  return Number(lines.at(-1))
}

async function againstCp(folder: string): Promise<Row[]> {
  const directory = join(folder, "images")
  const opened = openStore(directory)
  const fill = async (name: string, sizeMiB: number, dataMiB: number): Promise<string> => {
    await opened.finish(createVolume({ name, size: `${sizeMiB}Mi` }))
    const path = (await opened.reads.getDefinition(name))?.volumes[0]?.path ?? ""
    writeData(path, sizeMiB, dataMiB)
    return path
  }
  const rows: Row[] = []
  for (const [source, sizeMiB, dataMiB, work] of [
    ["sparse", 4096, 256, "Clone a 4 GiB image with 256 MiB of data"],
    ["dense", 1024, 1024, "Clone a dense 1 GiB image"]
  ] as const) {
    const [path, copy] = [await fill(source, sizeMiB, dataMiB), join(folder, "cp.img")]
    // Each side starts on a settled filesystem, and so does not pay for the removal of the other's copy.
    const settle = (): unknown => execFileSync("sync", ["--file-system", folder])
    const figures = await alternate(
      ROUNDS,
      () => opened.timeCopy(cloneVolume({ source, target: "copy" })).finally(settle),
      () =>
        elapsedMs(() => {
          execFileSync("cp", ["--sparse=always", path, copy])
          execFileSync("sync", [copy])
        }).finally(() => {
          rmSync(copy)
          settle()
        })
    )
    rows.push({ work, peer: "cp --sparse=always, then sync", unit: "ms", ...figures, atMost: 1.25 })
  }
  await fill("small", 16, 16)
  await opened.close()
  const peaks = { productValue: peakMiB(directory, "dense"), peerValue: peakMiB(directory, "small") }
  return [
    ...rows,
    { work: "Peak memory of a 1 GiB clone", peer: "of a 16 MiB clone", unit: "MiB", ...peaks, atMost: 1.25 }
  ]
}

async function populated(folder: string, count: number) {
  const opened = openStore(join(folder, `with-${count}`))
  await opened.finish(createVolume({ name: "db", size: "1Mi" }))
  await opened.finish(createSnapshot({ source: "db", name: "snap" }))
  for (let at = 1; at < count; at++) {
    await opened.reads.createDefinition({
      name: `other-${at}`,
      group: "DfltRscGrp",
      properties: { "Aux/team": "shop" }
    })
  }
  return opened
}

async function againstSize(folder: string): Promise<Row[]> {
  const [large, small] = [await populated(folder, 10_000), await populated(folder, 1000)]
  const rows: Row[] = []
  for (const operation of [
    cloneVolume({ source: "db", target: "copy" }),
    restoreVolume({ source: "db", snapshot: "snap", target: "copy" })
  ]) {
    const figures = await alternate(
      21,
      () => large.timeCopy(operation),
      () => small.timeCopy(operation)
    )
    rows.push({
      work: `A ${operation.name} among 10,000 definitions`,
      peer: "among 1,000",
      unit: "ms",
      ...figures,
      atMost: 1.5
    })
  }
  await Promise.all([large.close(), small.close()])
  return rows
}

export default async function measure(): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), "volguard-bench-"))
  try {
    return [...(await againstCp(folder)), ...(await againstSize(folder))]
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
