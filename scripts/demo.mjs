// Clones and restores real bytes on the embedded store, in a temporary folder, and kills the clone half-way.
// Usage: node scripts/demo.mjs [PATH OF THE COMMAND]
import { Buffer } from "node:buffer"
import { spawn } from "node:child_process"
import { createHash, randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import process from "node:process"
import { clearInterval, setInterval } from "node:timers"

const MIB = 1024 * 1024
const IMAGE_MIB = 256
const DATA_MIB = 96
const KILL_TRIES = 5

const command = resolve(process.argv[2] ?? join(import.meta.dirname, "../dist/cli/main.js"))
const folder = fs.mkdtempSync(join(tmpdir(), "volguard-demo-"))
const pool = join(folder, "store/volumes")
process.once("exit", () => fs.rmSync(folder, { recursive: true, force: true }))
process.once("SIGINT", () => process.exit(130))

const heading = (text) => console.log(`\n== ${text}`)

function start(line, { quiet = false } = {}) {
  if (!quiet) console.log(`\n$ volguard ${line}`)
  const child = spawn(process.execPath, [command, "--store", "store", ...line.split(" ")], { cwd: folder })
  const text = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      text[name] += chunk
      if (!quiet) process.stdout.write(chunk)
    })
  }
  const ended = new Promise((done) => child.once("close", (status, signal) => done({ status, signal, ...text })))
  return { child, ended }
}

async function volguard(line, { status = 0, quiet } = {}) {
  const result = await start(line, { quiet }).ended
  if (result.status === status) return result.stdout
  throw new Error(`volguard ${line} ended with status ${result.status}, not ${status}.\n${result.stderr}`)
}

const show = async (name) => JSON.parse(await volguard(`volume show ${name} -o json`, { quiet: true }))

function writeImage(file) {
  const descriptor = fs.openSync(file, "w")
  fs.ftruncateSync(descriptor, IMAGE_MIB * MIB)
  for (let at = 0; at < DATA_MIB; at++) fs.writeSync(descriptor, randomBytes(MIB), 0, MIB, 2 * at * MIB)
  fs.closeSync(descriptor)
}

async function checksum(file) {
  const hash = createHash("sha256")
  for await (const chunk of fs.createReadStream(file, { highWaterMark: MIB })) hash.update(chunk)
  return hash.digest("hex")
}

async function compare(expected, name) {
  const actual = await checksum((await show(name)).volumes[0].path)
  console.log(`\n${expected}  disk.img\n${actual}  ${name}`)
  if (actual !== expected) throw new Error(`The bytes of ${name} differ from the image's.`)
  console.log("The checksums are equal.")
}

/** Kills the clone once its copy holds some data. Gives false if it was too quick, as where files share extents. */
async function killMidCopy(line) {
  const known = new Set(fs.readdirSync(pool))
  const copiedBytes = () =>
    fs
      .readdirSync(pool)
      .filter((name) => !known.has(name))
      .reduce((sum, name) => sum + 512 * (fs.statSync(join(pool, name), { throwIfNoEntry: false })?.blocks ?? 0), 0)
  const { child, ended } = start(line)
  const watch = setInterval(() => copiedBytes() >= MIB && child.kill("SIGKILL"), 1)
  const { signal } = await ended
  clearInterval(watch)
  if (signal !== "SIGKILL") return false
  const copiedMib = Math.min(Math.round(copiedBytes() / MIB), DATA_MIB)
  console.log(`Killed with SIGKILL, with ${copiedMib} of ${DATA_MIB} MiB copied.`)
  return !(await show("db-copy")).ready
}

heading(`A volume from a ${IMAGE_MIB} MiB sparse image with ${DATA_MIB} MiB of random data`)
writeImage(join(folder, "disk.img"))
const original = await checksum(join(folder, "disk.img"))
await volguard("volume create db --from-file disk.img")

heading("A clone, killed in the middle of its copy")
for (let tries = 1; !(await killMidCopy("clone db db-copy")); tries++) {
  if (tries === KILL_TRIES) throw new Error("The clone kept finishing before it could be killed.")
  console.log("That one finished before the signal came. Once more.")
  await volguard("volume delete db-copy --yes", { quiet: true })
}
await volguard("volume list")

heading("The same command finishes it")
await volguard("clone db db-copy")
await compare(original, "db-copy")

heading("A restore brings back what the volume held before it was overwritten")
await volguard("snapshot create db nightly")
fs.writeFileSync((await show("db")).volumes[0].path, Buffer.alloc(MIB), { flag: "r+" })
console.log("\nThe first MiB of db is now zeros.")
await volguard("restore db@nightly staging")
await compare(original, "staging")

heading("Two requests that would lose data are refused")
await volguard("clone db encrypted --layers LUKS,STORAGE", { status: 3 })
await volguard("clone db staging", { status: 3 })

console.log("\nThe temporary store is removed. Try it yourself: npm start -- --help")
