// Runs inside scripts/kernel-vm.sh, as `guest.ts calm` or `guest.ts killed`. It prints what it finds as FACT lines.
import { execFileSync, spawnSync } from "node:child_process"
import { createHash, randomBytes } from "node:crypto"
import { existsSync, readFileSync, statfsSync, truncateSync, writeFileSync } from "node:fs"
import process from "node:process"
import { openBlockDevices } from "@volguard/block"
import type { Outcome } from "@volguard/core"
import { attachVolume, detachVolume, openLocalStore } from "@volguard/local"
import { cloneVolume, createSnapshot, createVolume, deleteSnapshot, deleteVolume } from "@volguard/runtime"
import { expandVolume, exportVolume, restoreVolume } from "@volguard/runtime"
import type { BlockDevices, Operation, Store } from "@volguard/runtime"
import { run } from "@volguard/runtime/promise"
import * as Effect from "effect/Effect"
import { KILL_POINTS } from "./kill-points.js"

const mode = process.argv[2] ?? ""
const directory = `/tmp/${mode}`
const pool = "group/thin"
const key = "correct horse"
const mountOf = (name: string): string => `/mnt/${mode}/${name}`

const fact = (name: string, value: unknown): void => console.log(`FACT ${mode}.${name} ${JSON.stringify(value)}`)
const sh = (line: string): string => execFileSync("sh", ["-c", line], { encoding: "utf8" }).trim()
const sha256 = (path: string): string => createHash("sha256").update(readFileSync(path)).digest("hex")
const mibOf = (path: string): number => Math.round((statfsSync(path).blocks * statfsSync(path).bsize) / 2 ** 20)

/** Dies once at each point: after the write, and before it is recorded. */
const dieAt = (point: string): Effect.Effect<void> =>
  Effect.sync(() => {
    if (mode !== "killed" || !KILL_POINTS.includes(point) || existsSync(`/tmp/died at ${point}`)) return
    writeFileSync(`/tmp/died at ${point}`, "")
    fact(`died at ${point}`, true)
    process.kill(process.pid, "SIGKILL")
  })

const real = openBlockDevices({ directory: `${directory}/volumes`, luks: { pbkdf2Iterations: 1000 } })
const devices: BlockDevices = {
  ...real,
  perform: (record, action, key) =>
    Effect.zipRight(real.perform(record, action, key), dieAt(`${action._tag} ${record.layers[action.index]?.kind}`)),
  freeze: (...args) => Effect.zipRight(real.freeze(...args), dieAt("freeze")),
  copy: (source, target, how, report) =>
    Effect.zipRight(real.copy(source, target, how, report), dieAt(how.handOver ? "fill" : "snapshot"))
}
const store = openLocalStore({ directory, devices, key })

async function must(operation: Operation<Store>): Promise<Outcome> {
  const outcome = await run(operation, { store })
  if (outcome.outcome !== "done") throw new Error(JSON.stringify(outcome))
  if (outcome.steps.length > 0) console.log(`${process.uptime().toFixed(0)} s: ${outcome.message}`)
  return outcome
}

async function attach(name: string, mountPoint?: string): Promise<string> {
  const { details } = await must(attachVolume({ name, mountPoint }))
  return (details?.volumes as { devicePath: string }[])[0]?.devicePath ?? ""
}

async function cloneAndGrow(): Promise<void> {
  const layers = ["DRBD", "LUKS", "STORAGE"]
  await must(createVolume({ name: "db", size: "64Mi", layers, filesystem: "ext4", pool }))
  const sourceDevice = await attach("db", mountOf("db"))
  // Never synced: only the freeze gets it onto the device.
  if (!existsSync(`${mountOf("db")}/ledger`)) writeFileSync(`${mountOf("db")}/ledger`, randomBytes(2 * 2 ** 20))
  await must(cloneVolume({ source: "db", target: "copy" }))
  const copyDevice = await attach("copy", mountOf("copy"))
  await must(expandVolume({ name: "copy", size: "160Mi" }))
  const both = ["db", "copy"].map(mountOf)
  fact(
    "checksums",
    both.map((path) => sha256(`${path}/ledger`))
  )
  fact("filesystemMib", both.map(mibOf))
  fact("deviceBytes", sh(`blockdev --getsize64 ${sourceDevice} ${copyDevice}`).split("\n").map(Number))
  fact("uuids", sh(`blkid -p -s UUID -o value ${sourceDevice} ${copyDevice}`).split("\n"))
  fact("stack", sh(`lsblk --inverse --raw --noheadings --output TYPE ${copyDevice}`).split("\n").slice(0, 3))
  fact("frozen", spawnSync("fsfreeze", ["--unfreeze", mountOf("db")]).status === 0)
}

/** The snapshot's metadata is unclean, and is moved inside LUKS while detached. The kernel must then accept it. */
async function restoreLarger(): Promise<void> {
  await must(createSnapshot({ source: "db", name: "nightly" }))
  await must(restoreVolume({ source: "db", snapshot: "nightly", target: "restored", size: "200Mi" }))
  const wrongKey = openLocalStore({ directory, devices, key: "another" })
  fact("wrongKey", (await run(attachVolume({ name: "restored" }), { store: wrongKey })).code)
  const device = await attach("restored")
  // As a crash between DRBD's attach and its promotion leaves it.
  sh(`drbdsetup secondary ${device}`)
  await attach("restored", mountOf("restored"))
  fact("restored", { checksum: sha256(`${mountOf("restored")}/ledger`), mib: mibOf(mountOf("restored")) })
}

async function imageThroughLuks(): Promise<void> {
  writeFileSync("/tmp/image", randomBytes(2 ** 20))
  truncateSync("/tmp/image", 3 * 2 ** 20 + 1)
  await must(createVolume({ name: "vm", image: "/tmp/image", layers: ["LUKS", "STORAGE"] }))
  await must(exportVolume({ name: "vm", path: "/tmp/exported" }))
  fact("image", ["/tmp/image", "/tmp/exported"].map(sha256))
}

async function removeAll(): Promise<void> {
  for (const name of ["db", "copy", "restored"]) await must(detachVolume({ name }))
  await must(deleteSnapshot({ source: "db", name: "nightly" }))
  for (const name of ["db", "copy", "restored", "vm"]) await must(deleteVolume({ name }))
  fact("left", sh("ls /dev/mapper | grep volguard; ls /sys/block | grep drbd; losetup --all"))
}

await cloneAndGrow()
if (mode === "calm") for (const part of [restoreLarger, imageThroughLuks, removeAll]) await part()
else fact("logicalVolumes", sh("ls /dev/group | grep -c volguard"))
