// A process for tests to kill: `child.ts DIRECTORY freeze MOUNTPOINT`, or `child.ts DIRECTORY tool PROGRAM ARG…`.
import process from "node:process"
import { openBlockDevices } from "@volguard/block"
import { promised } from "@volguard/runtime/promise"
import { deviceOf, scriptedLayer } from "./scripted-layer.js"

const [directory = "", mode, first = "", ...args] = process.argv.slice(2)
const layer = scriptedLayer(({ run }) => run(first, args))
const devices = promised(openBlockDevices({ directory, layers: [layer] }))
await devices.tryLock("held")
if (mode === "freeze") {
  await devices.freeze("held", first)
  process.stdout.write("frozen")
} else {
  await devices.perform(deviceOf("held"), { _tag: "Initialise", index: 0, backingBytes: 4096n })
  await devices.perform(deviceOf("held"), { _tag: "Open", index: 1 })
}
process.stdin.resume()
